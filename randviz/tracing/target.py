"""The program that Nsight watches: a few plain calls of each case, once all have compiled."""

import pickle
from pathlib import Path

import torch

from randviz.plan.case import Case
from randviz.timing import ranges
from randviz.timing.timer import run_batch
from randviz.worker.bench import Bench


def main(order: str) -> None:
    assignment, cases, count = pickle.loads(Path(order).read_bytes())
    bench = Bench(assignment)
    for case in cases:  # the capture has not begun
        _call(bench, case, ranges.WARM_UP, 1)
    with ranges.nested(ranges.SWEEP):
        for case in cases:
            with ranges.nested(case.title):
                _call(bench, case, ranges.WARM_UP, 2)
                _call(bench, case, ranges.MEASURE, count)


def _call(bench: Bench, case: Case, phase: str, count: int) -> None:
    calls = bench.calls(case, count)
    with ranges.nested(phase):
        for call in calls:
            run_batch([call])
        if case.on_gpu:
            torch.cuda.synchronize()
