"""A sweep's fit check, run inside the worker on the very function that was timed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from randviz.correctness.api import check
from randviz.correctness.candidate import output
from randviz.correctness.fit import Fit
from randviz.plan.case import Case
from randviz.sources.loading import Function
from randviz.sweeping.spots import choose_spots, spot_findings
from randviz.timing import ranges
from randviz.timing.layouts import lay_out, span
from randviz.worker.bench import Bench
from randviz.worker.process import Worker

REMOTE_SAMPLES = 2**26  # samples from another interpreter pass through a file


def check_series(bench: Bench, timed: list[Case], samples: int | None) -> Fit:
    """The full check at the last case's thread count, then a look at the timed calls themselves."""
    case = timed[-1]
    bench.enter(case)
    bench.operands.release(keep_small=True)
    device = f"cuda:{torch.cuda.current_device()}" if case.on_gpu else "cpu"
    if bench.sources[case.impl].interpreter and case.operation.kind == "sampler":
        samples = samples or REMOTE_SAMPLES
    with ranges.nested(case.title, ranges.CHECK), _caller(bench, case) as call:
        torch.manual_seed(0)
        function = partial(call, case)
        fit = check(
            function if case.layout == "contiguous" else _in_layout(function, case),
            case.op,
            params=case.params,
            dtype=case.dtype,
            device=device,
            samples=samples,
            label=case.impl,
        )
        spots = [] if fit.verdict == "fail" else choose_spots(timed, case, fit.samples)
        faults = [fault for spot in spots for fault in spot_findings(spot, partial(call, spot))]
    failed = {"verdict": "fail", "findings": (*faults, *fit.findings)}
    return fit.model_copy(update=failed) if faults else fit


@contextmanager
def _caller(bench: Bench, first: Case) -> Iterator[Function]:
    """Gives `call(case, tensor, **params)`, which runs the function on that case's threads."""
    source = bench.sources[first.impl]
    if not source.interpreter:
        function, accepted = bench.bind(first)

        def local(case: Case, tensor: torch.Tensor, **params: Any) -> Any:
            bench.enter(case)
            return function(tensor, **{name: params[name] for name in accepted})

        yield local
        return
    worker = Worker(source.interpreter)
    try:
        with tempfile.TemporaryDirectory() as folder:
            exchange = Path(folder, "tensors.pt")
            gpu = torch.cuda.current_device() if first.on_gpu else 0
            worker.ask("begin", {first.impl: source}, False, gpu)

            def remote(case: Case, tensor: torch.Tensor, **params: Any) -> Any:
                torch.save((_compact(tensor), params), exchange)
                worker.ask("apply", case, str(exchange))
                return torch.load(exchange, weights_only=True)

            yield remote
    finally:
        worker.kill()


def _compact(tensor: torch.Tensor) -> torch.Tensor:
    """torch.save writes a view's whole storage, which may be a far larger buffer."""
    return tensor if tensor.untyped_storage().nbytes() <= 3 * tensor.nbytes else tensor.clone()


def _in_layout(function: Function, case: Case) -> Function:
    """A kernel may be right on dense memory alone: check it in the layout it was timed in."""
    sampler = case.operation.kind == "sampler"

    def laid_out(tensor: torch.Tensor, **params: Any) -> Any:
        shape = tuple(tensor.shape)
        flat = tensor.new_empty(span(shape, case.layout))
        view = lay_out(flat, 0, shape, case.layout).copy_(tensor)
        returned = function(view, **params)
        return tensor.copy_(output(view, returned).reshape(shape)) if sampler else returned

    return laid_out
