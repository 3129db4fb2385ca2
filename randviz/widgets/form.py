"""The controls that choose what to run. They always stand for one Selection."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, product
from typing import Any

import ipywidgets as widgets

from randviz.errors import InputError
from randviz.operations.catalogue import is_builtin
from randviz.operations.dtypes import DTYPES
from randviz.operations.studies import STUDIES
from randviz.plan.case import LAYOUTS
from randviz.plan.devices import available_devices
from randviz.plan.grid import DEFAULT_SIZES
from randviz.plan.limits import core_count
from randviz.plan.selection import Selection
from randviz.sources.libraries.registry import DEFAULT_LIBRARIES
from randviz.sources.trusted import TrustedSource
from randviz.sweeping.watching import Code
from randviz.widgets import offers
from randviz.widgets.code_fields import Implementations, Operations
from randviz.widgets.fields import Parameters, Sizes
from randviz.widgets.parts import Chips, Message, box, field, show, unseen_label
from randviz.widgets.present_code import ReadOperation, ReadSource

_CACHES = {"cold": "Calls find none of their data in a cache", "warm": "Calls reuse one buffer"}
_METRICS = {"latency": "Device time on a GPU", "wall": "The larger of device time and host cost"}


def _chips(label: str, options: Iterable[str], **traits: Any) -> Chips:
    hints = options if isinstance(options, dict) else {}
    return Chips(label=label, options=list(options), hints=hints, **traits)


class Form:
    def __init__(
        self, own: Mapping[str, ReadSource], own_ops: Sequence[ReadOperation] = ()
    ) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._settling = True
        self._given = list(own)
        self._meant_for: set[str] = set()  # the operations last chosen beside those functions
        self._preset: dict[Chips, list[str]] = {}
        self._default_sizes = ""
        self.study = widgets.Dropdown(options={"Your own selection": ""} | {n: n for n in STUDIES})
        self.question = Message()
        self.operations = Operations(own_ops)
        self.ops = self.operations.chips
        self.dtypes = _chips("Dtypes", list(DTYPES))
        devices = dict.fromkeys(["cpu", "cuda", *available_devices()], "")
        self.devices = _chips("Device", devices, reasons=offers.device_reasons())
        self.threads = _chips("Threads", map(str, offers.thread_counts()))
        self.layouts = _chips("Layout", LAYOUTS)
        self.cache = _chips("Cache", _CACHES, multiple=False)
        self.metric = _chips("Compare", _METRICS, multiple=False)
        self.fit = widgets.Checkbox(True, description="Check the output", indent=False)
        self.sizes, self.params = Sizes(self._settle), Parameters(self._settle)
        self.impls = Implementations(own)

        def titled(chips: Chips) -> Any:
            return field(chips.label, chips)

        self._ops_field = self.operations.view
        self.view = box(
            "stack",
            field("Study", unseen_label(self.study, "Study"), self.question, name="study"),
            *(self._ops_field, self.params.view, titled(self.dtypes), self.sizes.view),
            box("pair", titled(self.devices), titled(self.threads), across=True),
            *(self.impls.view, titled(self.layouts)),
            box("pair", titled(self.cache), titled(self.metric), across=True),
            self.fit,
        )
        self._apply_study()
        self.study.observe(lambda _: self._apply_study(), "value")
        for control in (*self._preset, self.fit):
            control.observe(lambda _: self._settle(), "value")

    @property
    def selection(self) -> Selection:
        """What is left as the study or the default has it stays out, so the command is short."""
        study = self.study.value or None

        def choice(chips: Chips, always: bool = False) -> list[str] | None:
            preset = self._preset[chips]
            if set(chips.value) == set(preset) and not always:
                return None
            if not chips.chosen:
                raise InputError(f"nothing is chosen under {chips.label}")
            # In the preset's order, whatever the order of the clicks: the first is the baseline.
            return sorted(chips.chosen, key=[*preset, *chips.options].index)

        ops = choice(self.ops, always=not study)
        joined = {*self._given, *self.impls.own} & {*self._preset[self.impls.chips]}
        is_usual = not joined and all(map(is_builtin, self.operations.chosen))
        impls = choice(self.impls.chips, always=not is_usual)
        if impls:  # a trusted function is the baseline
            impls.sort(key=lambda label: not isinstance(self.impls.sources[label], TrustedSource))
        return Selection(
            ops=ops and [self.operations.known[name] for name in ops],
            study=study,
            dtypes=choice(self.dtypes, always=not study),
            sizes=self.sizes.text.value.strip() or None,
            device=choice(self.devices, always=not study),
            threads=None if self.threads.reasons else choice(self.threads),
            params=None if study else self.params.values,
            layouts=choice(self.layouts),
            impls=impls and {label: self.impls.sources[label] for label in impls},
            fit=self.fit.value,
            cache=self.cache.value[0] if choice(self.cache) else None,
            metric=self.metric.value[0] if choice(self.metric) else None,
        )

    @property
    def in_use(self) -> list[str]:
        """The chosen implementations and operations, under the names that `own_code` gives."""
        return [*self.impls.chips.chosen, *(f"operation {name}" for name in self.ops.chosen)]

    def own_code(self) -> dict[str, Callable[[], Code]]:
        """A way to the present code of each of the user's own, under a Run's name for it."""
        return {**self.impls.own, **self.operations.own_code()}

    def read_code_again(self) -> None:
        if self.own_code():
            with self._together():
                self.operations.read_again()
                self.impls.read_again()
            self._settle()

    @contextmanager
    def _together(self) -> Iterator[None]:
        self._settling = True
        try:
            yield
        finally:
            self._settling = False

    def _apply_study(self) -> None:
        study = STUDIES.get(self.study.value)
        best, cores = available_devices()[0], core_count()

        def union(axis: str, default: Iterable[str]) -> list[str]:
            blocks = [getattr(block, axis) for block in study.blocks] if study else [default]
            return list(dict.fromkeys(name for block in blocks for name in block))

        threads = sorted({min(count, cores) for count in (study and study.threads) or [cores]})
        ops = union("ops", ["normal"])
        labels = dict.fromkeys([*self._given, *self.impls.own])
        own = [label for label in labels if label in self.impls.sources]
        # A function for one operation would stop a study of others, or fail its checks.
        left_out = own if study and self._meant_for.isdisjoint(ops) else []
        own = [label for label in own if label not in left_out]
        impls = union("impls", [library.name for library in DEFAULT_LIBRARIES][: 2 - len(own[:2])])
        self._preset = {
            self.ops: ops,
            self.dtypes: union("dtypes", ["float32"]),
            self.devices: sorted({best, "cpu"}) if study and study.both_devices else [best],
            self.threads: list(map(str, threads)),
            self.impls.chips: list(dict.fromkeys(impls + own)),
            self.layouts: ["contiguous"],
            self.cache: [study.cache if study else "cold"],
            self.metric: [study.metric if study else "latency"],
        }
        with self._together():
            for chips, value in self._preset.items():
                chips.value = value
            self.sizes.text.value = self._default_sizes = ""
            self.sizes.text.placeholder = "the study's own" if study else "the default"
            hint = f" To include {', '.join(left_out)}, choose it under Implementations."
            self.question.say(study.question + hint * bool(left_out) if study else "")
            show(self._ops_field, not study)
        self._settle()

    def _settle(self) -> None:
        """Greys what no longer fits, then reports the change once."""
        if self._settling:
            return
        with self._together():
            ops, devices = self.operations.chosen, self.devices.chosen
            if not self.study.value:
                self._meant_for = {op.name for op in ops}
            self.impls.follow(ops)
            self.dtypes.reasons = offers.dtype_reasons(ops)
            if self.dtypes.value and not self.dtypes.chosen:
                self.dtypes.value = [*self.dtypes.value, ops[0].default_dtype.name]
            if not self.study.value and self.sizes.text.value == self._default_sizes and devices:
                kind = "cpu" if "cpu" in devices else "cuda"
                self.sizes.text.value = self._default_sizes = DEFAULT_SIZES[kind]
            threads = self.threads.options * ("cpu" not in devices)
            self.threads.reasons = dict.fromkeys(threads, "threads apply to the CPU only")
            self.layouts.reasons = offers.layout_reasons(self.sizes.text.value.strip())
            self.params.offer([] if self.study.value else ops, self.dtypes.chosen)
            axes = self.params.values
            params = [dict(zip(axes, v, strict=True)) for v in islice(product(*axes.values()), 16)]
            self.impls.chips.reasons = offers.impl_reasons(
                self.impls.sources, ops, self.dtypes.chosen, devices, params, self.layouts.chosen
            )
            self.impls.paint()
        self.on_change()
