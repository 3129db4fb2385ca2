"""Holds the functions, tensors and timers of one process. It needs only torch."""

from functools import partial
from typing import Any

import torch

from randviz.operations.calling import keywords
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Function, Operation
from randviz.plan.case import Case
from randviz.timing import ranges, recompiling
from randviz.timing.buffers import Buffers, Operands, arguments
from randviz.timing.device_timer import DeviceTimer
from randviz.timing.first_calls import first_calls
from randviz.timing.host_timer import HostTimer
from randviz.timing.operands import operands_of
from randviz.timing.sample import Sample
from randviz.timing.timer import Call, Timer
from randviz.worker.protocol import Assignment, Prepared


class TooLargeError(Exception):
    pass


class Bench:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.buffers = Buffers(assignment.cold)
        self._operations: dict[tuple[str, bool], Operation] = {}
        self._functions: dict[tuple[str, str], Function] = {}
        self._timers: dict[str, tuple[Case, Timer]] = {}
        self._placed: tuple[object, Operands] | None = None  # the last workload's

    def enter(self, case: Case) -> None:
        if case.on_gpu:
            torch.cuda.set_device(int(case.device.partition(":")[2] or self.assignment.gpu))
        if torch.get_num_threads() != case.threads:
            torch.set_num_threads(case.threads)

    def operation(self, case: Case, for_timing: bool = True) -> Operation:
        """For timing, it may come without its law, which another interpreter could not load."""
        key = case.op, for_timing
        if key not in self._operations:
            self._operations[key] = self.assignment.operations[case.op].load(for_timing)
        return self._operations[key]

    def function(self, case: Case) -> Function:
        self.enter(case)
        source = self.assignment.sources[case.impl]
        # A user's function is one object for all operations, as it is for the caller.
        key = case.impl, case.op if source.per_operation else ""
        if key not in self._functions:
            self._functions[key] = source.load(self.operation(case))
        recompiling.lift_limits()
        return self._functions[key]

    def keywords(self, case: Case) -> dict[str, Any]:
        return keywords(self.function(case), self.operation(case), case.params, DTYPES[case.dtype])

    def release(self, keep_small: bool = True) -> None:
        self._placed, self._timers = None, {}
        self.buffers.release(keep_small)

    def calls(self, case: Case, count: int) -> list[Call]:
        function, params = self.function(case), self.keywords(case)
        return self._calls(function, self._place(case, None), params, count)

    def prepare(self, case: Case, free_host_bytes: int) -> Prepared:
        with ranges.nested(case.title, ranges.WARM_UP):
            function, params = self.function(case), self.keywords(case)
            placed, fills = self._place(case, free_host_bytes), self.operation(case).fills
            try:
                first = first_calls(function, self.buffers, placed, params, fills)
                self.buffers.refuse_if_overwritten(placed)
            except BaseException:
                self._placed = None  # its inputs may be spoilt
                raise
            make_calls = partial(self._calls, first.function, placed, params)
            timer: Timer = (DeviceTimer if case.on_gpu else HostTimer)(make_calls, first.second_s)
            self._timers[case.impl] = case, timer
            return Prepared(timer.calls, first.footprint)

    def sample(self, impl: str, count: int) -> Sample:
        case, timer = self._timers[impl]
        self.enter(case)
        with ranges.nested(case.title, ranges.MEASURE):
            return timer.sample(count)

    def _calls(
        self, function: Function, placed: Operands, params: dict[str, Any], count: int
    ) -> list[Call]:
        """Each is bound to tensors of its own."""
        slots = (arguments(self.buffers.next_slot(placed)) for _ in range(count))
        return [
            partial(function, *operands, **{k: tensors.get(k, v) for k, v in params.items()})
            for operands, tensors in slots
        ]

    def _place(self, case: Case, free_host_bytes: int | None) -> Operands:
        """The implementations of a workload share their operands."""
        if self._placed is None or self._placed[0] != case.workload:
            self._placed, self._timers = None, {}  # frees the last workload's memory first
            operands = operands_of(self.operation(case), case, case.shape)
            if free_host_bytes is not None:
                self._refuse_if_too_large(case, operands, free_host_bytes)
            self._placed = case.workload, self.buffers.place(operands, case.device)
        return self._placed[1]

    def _refuse_if_too_large(self, case: Case, operands: Operands, free_bytes: int) -> None:
        needed, held = self.buffers.needed_bytes(operands, case.device), self.buffers.held_bytes()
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
