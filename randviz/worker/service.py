"""The worker's answers to the requests in protocol.py."""

import contextlib
import os
import platform
import sys
import time
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING

import torch

from randviz.plan.case import Case
from randviz.sources.native.plain import PlainFunction
from randviz.timing import cores, ranges
from randviz.timing.ceilings import measure_ceilings
from randviz.timing.fingerprint import stream_digest
from randviz.timing.sample import Rates, Sample
from randviz.worker.bench import Bench
from randviz.worker.exchange import Receiver
from randviz.worker.protocol import Assignment, FitJson, GpuFacts, Prepared

if TYPE_CHECKING:
    from randviz.worker.checking import SeriesCheck

_STARTED = time.time()
_LIBRARIES = ("randviz", "triton", "numba", "numpy")
_IDLE = Assignment({}, {}, cold=False, gpu=0)


class WorkerService:
    def __init__(self) -> None:
        self._bench, self._receiver = Bench(_IDLE), Receiver()
        self._check: SeriesCheck | None = None
        self.shares_core = False  # with the worker that takes the next sample

    def versions(self) -> dict[str, str]:
        return _library_versions()

    def stale(self) -> bool:
        for module in list(sys.modules.values()):
            with contextlib.suppress(OSError, TypeError):
                if os.stat(vars(module).get("__file__")).st_mtime > _STARTED:  # type: ignore[arg-type]  # noqa: PTH116
                    return True
        return False

    def begin(self, assignment: Assignment) -> None:
        self._bench = Bench(assignment)
        torch.manual_seed(0)
        ranges.push(ranges.SWEEP)

    def end(self) -> None:
        ranges.pop()
        self._forget_check()
        self._bench = Bench(_IDLE)
        torch.cuda.empty_cache()

    def load(self, case: Case) -> None:
        self._bench.keywords(case)
        if isinstance(function := self._bench.function(case), PlainFunction):
            function.refuse_mismatch(case.dtype, case.params)

    def gpu(self, case: Case) -> GpuFacts:
        self._bench.enter(case)
        facts = torch.cuda.get_device_properties(case.device)
        return GpuFacts(
            case.device, facts.name, str(facts.uuid), facts.total_memory, facts.L2_cache_size
        )

    def prepare(self, case: Case, free_host_bytes: int) -> Prepared:
        self._forget_check()
        return self._bench.prepare(case, free_host_bytes)

    def core(self) -> int | None:
        return cores.current_core()

    def sample(self, impl: str, count: int, core: int | None = None) -> Sample:
        self.shares_core = core is not None
        if core is not None:
            cores.move_to(core)
        return self._bench.sample(impl, count)

    def ceilings(self, case: Case) -> Rates:
        self._bench.enter(case)
        self._bench.release()
        with ranges.nested("ceilings"):
            return measure_ceilings(case.device, case.threads)

    def stream(self, case: Case) -> str | None:
        bench = self._bench
        with ranges.nested(case.title, ranges.CHECK):
            function, params = bench.function(case), bench.keywords(case)
            return stream_digest(bench.operation(case), case, function, params)

    def check(self, timed: list[Case], samples: int | None) -> FitJson:
        from randviz.worker.checking import SeriesCheck  # needs more than torch

        self._forget_check()
        self._check = SeriesCheck(self._bench, timed)
        return self._check.check(samples).model_dump_json()

    def verify(self, case: Case) -> FitJson:
        assert self._check
        return self._check.verify(case).model_dump_json()

    def apply(self, case: Case, exchange: str) -> None:
        bench = self._bench
        function, fills = bench.function(case), bench.operation(case).fills
        self._receiver.apply(function, bench.keywords(case), fills, exchange)

    def _forget_check(self) -> None:
        if self._check:
            self._check.close()
            self._check = None


@cache
def _library_versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "torch": str(torch.__version__)}
    found |= {"torch commit": torch.version.git_version[:10], "CUDA": torch.version.cuda or ""}
    for name in _LIBRARIES:
        found[name] = next((d.version for d in metadata.distributions(name=name)), "")
    return {name: version for name, version in found.items() if version}
