"""Holds the functions, tensors and timers of one process. It needs only torch."""

import platform
from functools import cache, partial
from importlib import metadata
from typing import Any

import torch

from randviz.operations.dtypes import DTYPES
from randviz.plan.case import Case
from randviz.sources.loading import Function, keywords, load_function
from randviz.sources.source import Source
from randviz.timing import ranges, recompiling
from randviz.timing.buffers import Call, Operands
from randviz.timing.ceilings import measure_ceilings
from randviz.timing.device_timer import DeviceTimer
from randviz.timing.fingerprint import stream_digest
from randviz.timing.host_timer import HostTimer
from randviz.timing.timer import Timer

_LIBRARIES = ("randviz", "triton", "numba", "numpy")


class TooLargeError(Exception):
    pass


class Bench:
    def __init__(self, sources: dict[str, Source], cold: bool, gpu: int) -> None:
        """`gpu` is the index of the device that a plain "cuda" means."""
        self.sources, self._gpu = sources, gpu
        self.operands = Operands(cold)
        self._loaded: dict[tuple[str, str], Function] = {}
        self._timers: dict[str, tuple[Case, Timer]] = {}

    def enter(self, case: Case) -> None:
        if case.on_gpu:
            torch.cuda.set_device(int(case.device.partition(":")[2] or self._gpu))
        if torch.get_num_threads() != case.threads:
            torch.set_num_threads(case.threads)

    def bind(self, case: Case) -> tuple[Function, dict[str, Any]]:
        """The case's function, and the keywords that it is called with."""
        source, operation = self.sources[case.impl], case.operation
        key = case.impl, case.op if source.builtin else ""
        self.enter(case)
        if key not in self._loaded:
            self._loaded[key] = load_function(source, operation)
        recompiling.lift_limits()
        function = self._loaded[key]
        return function, keywords(function, operation, case.params, DTYPES[case.dtype])

    def load(self, case: Case) -> None:
        self.bind(case)

    def calls(self, case: Case, count: int) -> list[Call]:
        bound = self.bind(case)
        self.operands.reserve(case)
        return self.operands.calls(case, *bound, count)

    def prepare(self, case: Case, free_host_bytes: int) -> int:
        """Allocates, compiles and warms up. Returns how many calls would make a good sample."""
        with ranges.nested(case.title, ranges.WARM_UP):
            bound = self.bind(case)
            self._refuse_if_too_large(case, free_host_bytes)
            self.operands.reserve(case)
            make_calls = partial(self.operands.calls, case, *bound)
            timer: Timer = DeviceTimer(make_calls) if case.on_gpu else HostTimer(make_calls)
            self.operands.refuse_if_overwritten()
            self._timers[case.impl] = case, timer
            return timer.calls

    def sample(self, impl: str, count: int) -> tuple[Any, ...]:
        """A Sample as a plain tuple: unpickling its class would import torch in the caller."""
        case, timer = self._timers[impl]
        self.enter(case)
        with ranges.nested(case.title, ranges.MEASURE):
            return tuple(timer.sample(count))

    def ceilings(self, case: Case) -> tuple[float, float, float]:
        self.enter(case)
        self.operands.release(keep_small=True)
        with ranges.nested("ceilings"):
            return measure_ceilings(case.device)

    def stream(self, case: Case) -> str | None:
        with ranges.nested(case.title, ranges.CHECK):
            return stream_digest(case, *self.bind(case))

    def gpu(self, case: Case) -> dict[str, Any]:
        self.enter(case)
        facts = torch.cuda.get_device_properties(case.device)
        sizes = {"memory_bytes": facts.total_memory, "l2_bytes": facts.L2_cache_size}
        return {"device": case.device, "name": facts.name, "uuid": str(facts.uuid), **sizes}

    def _refuse_if_too_large(self, case: Case, free_bytes: int) -> None:
        needed, held = self.operands.needed_bytes(case), self.operands.held_bytes()
        if needed <= held:
            return
        if case.on_gpu:
            cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
            free_bytes = torch.cuda.mem_get_info()[0] + cached
        if needed > 0.95 * (free_bytes + held):
            raise TooLargeError(
                f"it needs {needed / 1e9:,.1f} GB, and {case.device} has "
                f"{(free_bytes + held) / 1e9:,.1f} GB free"
            )


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "torch": str(torch.__version__)}
    found |= {"torch commit": torch.version.git_version[:10], "CUDA": torch.version.cuda or ""}
    for name in _LIBRARIES:
        found[name] = next((d.version for d in metadata.distributions(name=name)), "")
    return {name: version for name, version in found.items() if version}
