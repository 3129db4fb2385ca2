"""Launching the reductions on CUDA, through entry points that fix the kernels' constants."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ..dtypes import dtype_name
from ..formulas import moments
from ..plans import Problem
from . import reduce_kernels
from .launch import Program
from .sample import NARROW
from .source import function, of_formula, triton_type
from .tiling import WARPS, Tiling, power_of_two, tiling

# A summary is a total, squares, a pivot and a scale.
PARTIAL_WORDS = 4
# The summaries that one program of the merge reads, if each output has fewer.
MERGE_TILE = 512


def launcher(problem: Problem) -> Callable[[Tensor, int, int], None]:
    cut = tiling(problem)
    numbers = _numbers(problem, cut)
    common = _as_known(numbers, problem) | {
        "partials": "partials.to(tl.pointer_type(tl.float64))",
        "AS_PIVOT": "as_pivot",
        "FINISH": "results",
        "WITH_MEAN": problem.op.endswith("_mean"),
        "RESULT_DTYPE": triton_type(problem.result_dtype),
        "KEPT_RANK": max(1, sum(axis.size > 1 for axis in problem.kept)),
    }
    summarise = [_summarise(problem, cut, common, aligned) for aligned in (False, True)]
    merge, merged = _merge(problem, cut, common)
    outputs, rest = problem.outputs, (problem.divisor_bits, *numbers.values())

    def launch(x: Tensor, result: int, mean: int) -> None:
        device, source = x.get_device(), x.data_ptr()
        first = summarise[source % 16 == 0]
        if cut.splits == 1:
            first.launch(device, cut.tiles, source, result, mean, 0, *rest)
            return
        partials = torch.empty(
            PARTIAL_WORDS * outputs * cut.splits, dtype=torch.float64, device=x.device
        )
        arguments = source, result, mean, partials.data_ptr(), *rest
        first.launch(device, cut.tiles * cut.splits, *arguments)
        merge.launch(device, -(-outputs // merged), *arguments)

    return launch


def _numbers(problem: Problem, cut: Tiling) -> dict[str, int]:
    """The kernels' integer arguments, by name."""
    numbers = {
        "outputs": problem.outputs,
        "count": problem.count,
        "chunk": cut.chunk,
        "splits": cut.splits,
    }
    for i, (k, r) in enumerate(zip(problem.kept, problem.reduced, strict=True)):
        numbers |= {f"k{i}": k.size, f"r{i}": r.size} if i else {}
        numbers |= {f"ks{i}": k.strides[0], f"os{i}": k.strides[1], f"rs{i}": r.strides[0]}
    return numbers


def _as_known(numbers: dict[str, int], problem: Problem) -> dict[str, Any]:
    """Each number in a form that shows the compiler what divides it, so that it loads vectors."""
    reach = sum(axis.size * axis.strides[0] for axis in (*problem.kept, *problem.reduced))
    wide = max(reach, problem.outputs, problem.count + numbers["chunk"]) > NARROW
    known = {}
    for name, n in numbers.items():
        factor = 1 if name in ("splits", "k1", "r1") else math.gcd(n, 16 // problem.dtype.itemsize)
        expression = f"{name}.to(tl.int{64 if wide else 32}) // {factor} * {factor}"
        known[name] = "1" if n == 1 and name in ("ks2", "rs2", "os2") else expression
    return known


def _summarise(problem: Problem, cut: Tiling, common: dict[str, Any], aligned: bool) -> Program:
    vector, rank = 16 // problem.dtype.itemsize, sum(axis.size > 1 for axis in problem.reduced)
    long_rows = (
        not cut.across
        and rank == problem.reduced[-1].strides[0] == 1
        and problem.count >= 32 * vector
    )
    ragged = any(n % vector for n in (problem.count, *(k.strides[0] for k in problem.kept)))
    source = f"source.to(tl.pointer_type({triton_type(problem.dtype)}))"
    arguments = {
        "source": f"tl.multiple_of({source}, 16)" if aligned else source,
        "ACCUMULATE": "accumulate" if problem.spread else None,
        "SCALE_FOR": "scale_for",
        "DTYPE": triton_type(problem.dtype),
        "RANK": max(1, rank),
        "KEPT": cut.kept,
        "REDUCED": cut.reduced,
        "UNROLL": cut.unroll,
        "PEEL": vector if long_rows and (ragged or not aligned) else 1,
        "SPLIT": cut.splits > 1,
    }
    return _entry(problem, "", "summarise", WARPS, common | arguments)


def _merge(problem: Problem, cut: Tiling, common: dict[str, Any]) -> tuple[Program, int]:
    """The kernel, and how many outputs each of its programs finishes."""
    width = power_of_two(cut.splits)
    kept = max(1, MERGE_TILE // width)
    arguments = {
        "MOVE": "move" if problem.spread else None,
        "GUARDED": problem.spread and problem.dtype == torch.float64,
        "KEPT": kept,
        "SPLITS": width,
    }
    return _entry(problem, "_merge", "merge", max(WARPS, width // 256), common | arguments), kept


def _entry(
    problem: Problem, suffix: str, callee: str, warps: int, given: dict[str, Any]
) -> Program:
    """A kernel that calls one of `reduce_kernels`. Both take the same run-time arguments."""
    name = f"randviz_{problem.op}_{dtype_name(problem.dtype)}{suffix}"
    names = dict.fromkeys(
        ["source", "result", "mean", "partials", "divisor", *filter(str.islower, given)]
    )
    parameters = getattr(reduce_kernels, callee).arg_names
    call = ", ".join(str(given.get(parameter, parameter)) for parameter in parameters)
    return _program(name, problem.op, function(name, list(names), [f"{callee}({call})"]), warps)


@cache
def _program(name: str, op: str, entry: str, warps: int) -> Program:
    text = (
        of_formula("accumulate", moments.accumulate, 4)
        + of_formula("as_pivot", moments.as_pivot, 1)
        + of_formula("scale_for", moments.scale_for, 2)
        + of_formula("move", moments.move, 6)
        + of_formula("results", partial(moments.finish, op), 6)
    )
    scope = {"summarise": reduce_kernels.summarise, "merge": reduce_kernels.merge}
    return Program(name, text + entry, warps, scope)
