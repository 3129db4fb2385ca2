"""Looks at the output of the very calls that were timed.

The main check draws flat tensors of its own sizes on one thread count. A kernel can be right there
and wrong on the shape, layout, size or thread count that earned its speedup.
"""

from collections.abc import Iterator
from typing import Any

import torch

from randviz.correctness.api import check
from randviz.correctness.candidate import output
from randviz.correctness.distributions.verdict import FALSE_ALARM_RATE
from randviz.correctness.sampling.schedule import largest_call
from randviz.operations.dtypes import DTYPES
from randviz.plan.case import Case
from randviz.plan.sizes import show_shape
from randviz.sources.libraries import torch_calls
from randviz.sources.loading import Function
from randviz.timing.buffers import Operands

MOST_SPOTS = 12
WINDOWS, WINDOW = 8, 2**15  # of a sampler's output: its start, its end and six stretches between
MOST_REFERENCE = 2**28  # elements; the reference copies its input to double precision
# A reduction is wrong here only if it is this far off, relative to the typical result.
GROSS = {2: 0.05, 4: 1e-3, 8: 1e-3, 16: 1e-3}  # by item size


def choose_spots(timed: list[Case], checked: Case, samples: int) -> list[Case]:
    """For each thread count, the shapes of several dimensions and the largest flat size."""
    covered = 0
    if checked.operation.kind == "sampler" and checked.layout != "transposed":
        covered = min(samples // 4, largest_call(DTYPES[checked.dtype], checked.on_gpu, True))
    else:
        timed = [case for case in timed if case.size <= MOST_REFERENCE]
    timed = sorted(timed, key=lambda case: case.size)
    flat = {case.threads: case for case in timed if len(case.shape) == 1}.values()
    spots = [case for case in flat if case.threads != checked.threads or case.size > covered]
    return (spots + [case for case in reversed(timed) if len(case.shape) > 1])[:MOST_SPOTS]


def spot_findings(case: Case, function: Function) -> Iterator[str]:
    operands = Operands(cold=False)
    operands.reserve(case)
    (call,) = operands.calls(case, function, case.params, 1)
    examine = _sampler_faults if case.operation.kind == "sampler" else _reduction_faults
    threads = "" if case.on_gpu else f" on {case.threads} thread{'s' * (case.threads > 1)}"
    for fault in examine(case, call.args[-1], call.keywords, function):
        yield f"At size {show_shape(case.shape)}{threads}: {fault}"


def _sampler_faults(case: Case, out: torch.Tensor, params: Any, function: Function) -> list[str]:
    values = output(out, function(out, **params))
    places = torch.arange(min(case.size, WINDOWS * WINDOW), device=values.device)
    places += places // WINDOW * (case.size - len(places)) // (WINDOWS - 1)
    params = {k: v.take(places) if isinstance(v, torch.Tensor) else v for k, v in params.items()}
    rate = FALSE_ALARM_RATE / (10 * MOST_SPOTS)
    fit = check(values.take(places).cpu(), case.op, _on_host(params), false_alarm_rate=rate)
    return list(fit.findings[:1]) if fit.verdict == "fail" else []


def _on_host(params: dict[str, Any]) -> dict[str, Any]:
    return {k: v.cpu() if isinstance(v, torch.Tensor) else v for k, v in params.items()}


def _reduction_faults(case: Case, x: torch.Tensor, params: Any, function: Function) -> list[str]:
    wide = x.to(torch.promote_types(x.dtype, torch.float64), copy=True)
    expected = torch_calls.find(case.operation)(wide, **params)
    result = torch.as_tensor(function(x, **params), device=x.device)
    if result.numel() != expected.numel():
        return [f"the result has shape {tuple(result.shape)}; expected {tuple(expected.shape)}."]
    # Where terms cancel, the reduction of their magnitudes says how large the rounding may be.
    bulk = torch_calls.find(case.operation)(wide.abs(), **params).abs()
    terms = case.size // expected.numel()
    allowed = GROSS[x.itemsize] * (expected.abs() + bulk / terms**0.5)
    result = result.reshape(expected.shape)
    wrong = ~((result - expected).abs() <= allowed) & expected.to(result.dtype).isfinite()
    if not wrong.any():
        return []
    got, wanted = result[wrong][0].item(), expected[wrong][0].item()
    return [
        f"{int(wrong.sum()):,} of {wrong.numel():,} results are wrong; "
        f"one is {got:.6g}, expected {wanted:.6g}."
    ]
