"""The form's compound controls: operations, sizes, parameters and implementations."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets

from randviz.operations.catalogue import is_builtin
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation
from randviz.operations.parameters import show as typed
from randviz.sources.labels import read_impls
from randviz.sources.libraries.registry import LIBRARIES
from randviz.sources.operations import Chosen, read_operations
from randviz.sources.source import Source
from randviz.sources.trusted import TrustedSource
from randviz.views import units
from randviz.views.colours import colours_of
from randviz.widgets.parts import Chips, Message, button, field, row, show

_POWERS = re.compile(r"2(?:\*\*|\^)(\d\d?)\.\.2(?:\*\*|\^)(\d\d?)(:\d+|)")
_VALUES = re.compile(r"(?:\([^)]*\)|\[[^]]*\]|[^,;])+")


class Sizes:
    """The text is what counts. The slider, in powers of two, is a quick way to write it."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.text = widgets.Text(tooltip="2**10..2**24, 2**10..2**24:4 by fours, 1M or 200x300")
        self.slider = widgets.IntRangeSlider(min=3, max=32, readout=False)
        self.view = field("Sizes", self.slider, self.text, name="sizes")
        self._typing = False
        self.slider.observe(self._slid, "value")
        self.text.observe(self._typed, "value")
        self.text.observe(lambda _: changed(), "value")

    def _slid(self, _: object) -> None:
        if not self._typing:
            found = _POWERS.fullmatch(self.text.value)
            first, last = self.slider.value
            self.text.value = f"2**{first}..2**{last}{found[3] if found else ''}"

    def _typed(self, _: object) -> None:
        if found := _POWERS.fullmatch(self.text.value):
            self._typing = True
            ends = (
                min(max(int(end), self.slider.min), self.slider.max) for end in found.group(1, 2)
            )
            self.slider.value = sorted(ends)
            self._typing = False


class Operations:
    """The built-in ones and the user's own, with a box to add another."""

    def __init__(self, own: Sequence[Chosen]) -> None:
        self.known = {one.operation.name: one for one in read_operations("all")}
        self.chips = Chips(label="Operations")
        self.text = widgets.Text(placeholder="ops.py:name", tooltip="Or a SciPy law: gamma(2)")
        self.signatures, self.message = Message(), Message()
        adder = button("Add operation", self.add, "Add your own operation, or a SciPy law")
        parts = self.chips, self.signatures, row(self.text, adder), self.message
        self.view = field("Operations", *parts, name="ops")
        self._offer(own)

    @property
    def chosen(self) -> list[Operation]:
        return [self.known[name].operation for name in self.chips.chosen]

    def add(self) -> None:
        self.message.say()
        with self.message.catching():
            added = read_operations(self.text.value)
            self._offer(added)
            self.chips.value = []  # so that an operation that has been read again counts as new
            self.chips.value = [one.operation.name for one in added]
            self.text.value = ""

    def show_signatures(self) -> None:
        signatures = (f"{op.name}: {op.signature}" for op in self.chosen)
        self.signatures.say(units.some_of(signatures))

    def _offer(self, chosen: Sequence[Chosen]) -> None:
        self.known |= {one.operation.name: one for one in chosen}
        with self.chips.hold_sync():
            self.chips.options = list(self.known)
            self.chips.hints = {name: one.operation.summary for name, one in self.known.items()}


class Parameters:
    """A box for each parameter of the chosen operations. Several values make an axis."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.boxes: dict[str, Any] = {}
        self._row, self._changed = row(), changed
        self.view = field("Parameters", self._row, name="params")

    def offer(self, ops: Sequence[Operation], dtypes: Sequence[str]) -> None:
        names = list(dict.fromkeys(name for op in ops for name in op.params))
        for name in names:
            if name not in self.boxes:
                self.boxes[name] = widgets.Text(description=name)
                self.boxes[name].observe(lambda _: self._changed(), "value")
            alike = [op.params[name] for op in ops if name in op.params]
            defaults = (typed(p.default_for(DTYPES[dtype])) for p in alike for dtype in dtypes)
            forms = ', "tensor" or "expanded"' * any(p.tensor_range for p in alike)
            self.boxes[name].placeholder = units.some_of(defaults, separator=" or ")
            self.boxes[name].tooltip = f"One value or several, with commas{forms}"
        self._row.children = [self.boxes[name] for name in names]
        show(self.view, names)

    @property
    def values(self) -> dict[str, list[str]]:
        return {
            box.description: values
            for box in self._row.children
            if (values := [text.strip() for text in _VALUES.findall(box.value) if text.strip()])
        }


class Implementations:
    """The built-in ones and the user's own, with a box to add another."""

    def __init__(self, own: Mapping[str, Source]) -> None:
        self.sources = read_impls([*LIBRARIES, "reference", "like"])
        self.chips = Chips(label="Implementations")
        self.text = widgets.Text(placeholder="file.py:function, or a Python")
        self.message = Message()
        adder = button("Add", self.add, "Add your own function, or another build of torch")
        self.view = field("Implementations", self.chips, row(self.text, adder), self.message)
        self._hidden = {"reference", "like"} - own.keys()
        self._offer(own)

    def follow(self, ops: Sequence[Operation]) -> None:
        """A user's `like` or `reference` is offered, and chosen, along with its operation."""
        wanted = {op.oracle for op in ops if op.trusted and not is_builtin(op)}
        trusted = {label for label, s in self.sources.items() if isinstance(s, TrustedSource)}
        if (hidden := trusted - wanted) != self._hidden:
            appeared, self._hidden = sorted(self._hidden - hidden), hidden
            self._offer({})
            self.chips.value = list(dict.fromkeys([*appeared, *self.chips.value]))

    def add(self) -> None:
        self.message.say()
        with self.message.catching():
            added = read_impls(self.text.value)
            # A new function never takes the label of an old one.
            new = [(label, s) for label, s in added.items() if self.sources.get(label) != s]
            for label, source in new:
                del added[label]
                while label in self.sources:
                    label += "'"
                added[label] = source
            self._offer(added)
            self.chips.value = list(dict.fromkeys([*self.chips.value, *added]))
            self.text.value = ""

    def _offer(self, sources: Mapping[str, Source]) -> None:
        self.sources |= sources
        with self.chips.hold_sync():
            self.chips.options = [label for label in self.sources if label not in self._hidden]
            self.chips.hints = {label: source.describe() for label, source in self.sources.items()}

    def paint(self) -> None:
        """The chosen ones show the colours that their curves will have."""
        self.chips.colours = colours_of(self.chips.chosen)
