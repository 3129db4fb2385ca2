"""Launching the reductions on CUDA, through entry points that fix the kernels' constants."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...dtypes import dtype_name
from ...reducers.problem import Problem
from ...runtime import internals, layout
from ...runtime.layout import Axis
from . import arrivals, reduce_kernels
from .addressing import NARROW
from .launch import Program
from .reduce_formulas import FUNCTIONS, formulas
from .source import function, triton_type
from .tiling import WARPS, Tiling, power_of_two, tiling

# A summary is a state of up to two values, a pivot and a scale.
PARTIAL_WORDS = 4
# The summaries that one program of a separate merge reads, if each output has fewer.
MERGE_TILE = 512
# Any one of so few inputs is near enough to their mean for a pivot: it costs at most two bits.
FEW_INPUTS = 4


def allocator(size: tuple[int, ...], dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """A function that makes a new tensor on its argument's device."""
    strides = layout.dense_strides(size)

    def new(x: Tensor) -> Tensor:
        if x.is_cuda and x.get_device() == internals.current_gpu():
            return internals.empty_strided_cuda(size, strides, dtype)
        return x.new_empty(size, dtype=dtype)

    return new


def launcher(problem: Problem) -> Callable[[Tensor, int, int], None]:
    cut = tiling(problem)
    numbers = _numbers(problem, cut)
    common = _as_known(numbers, problem) | _constants(problem, cut)
    first = [
        _entry(problem, "", WARPS, cut.registers, common | _source(problem, cut, a))
        for a in (False, True)
    ]
    merge, merge_programs = (None, 0) if cut.fused else _merge(problem, common)
    words = PARTIAL_WORDS * problem.outputs * cut.splits
    new_partials = allocator((words,), torch.float64) if cut.splits > 1 else None
    counted = cut.tiles if cut.fused and cut.splits > 1 else 0
    programs, rest = cut.tiles * cut.splits, (problem.divisor_bits, *numbers.values())

    def launch(x: Tensor, result: int, mean: int) -> None:
        device, source = x.get_device(), x.data_ptr()
        partials = new_partials(x) if new_partials else None
        scratch = 0 if partials is None else partials.data_ptr()
        counters = arrivals.counters(device, counted) if counted else 0
        arguments = source, result, mean, scratch, counters, *rest
        first[source % 16 == 0].launch(device, programs, arguments)
        if merge:
            merge.launch(device, merge_programs, arguments)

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


def _constants(problem: Problem, cut: Tiling) -> dict[str, Any]:
    reduction = problem.reduction
    return {
        "partials": "partials.to(tl.pointer_type(tl.float64))",
        **{name.upper(): name for name in FUNCTIONS},
        "CENTRED": reduction.centred,
        "GUARDED": reduction.is_guarded(problem.dtype),
        "PAIR": len(reduction.start(problem.dtype)) == 2,
        "WITH_MEAN": reduction.results == 2,
        "DTYPE": triton_type(problem.result_dtype),
        "KEPT_RANK": max(1, sum(axis.size > 1 for axis in problem.kept)),
        "RANK": max(1, sum(axis.size > 1 for axis in problem.reduced)),
        "KEPT": cut.kept,
        "REDUCED": cut.reduced,
        "UNROLL": cut.unroll,
        "SHARING": cut.sharing,
        "PEEL": 1,
        "TRIAL": problem.count > FEW_INPUTS,
        "SPLITS": power_of_two(cut.splits),
        "SUMMARISES": True,
        "FINISHES": cut.fused,
    }


def _source(problem: Problem, cut: Tiling, aligned: bool) -> dict[str, Any]:
    """How to read an input whose address is or is not a multiple of 16."""
    vector, run = 16 // problem.dtype.itemsize, problem.reduced[-1]
    long_rows = not cut.across and run == Axis(problem.count, (1,)) and run.size >= 32 * vector
    ragged = any(n % vector for n in (problem.count, *(k.strides[0] for k in problem.kept)))
    source = f"source.to(tl.pointer_type({triton_type(problem.dtype)}))"
    return {
        "source": f"tl.multiple_of({source}, 16)" if aligned else source,
        "PEEL": vector if long_rows and (ragged or not aligned) else 1,
    }


def _merge(problem: Problem, common: dict[str, Any]) -> tuple[Program, int]:
    """A kernel that only finishes, and how many programs it needs."""
    kept, warps = max(1, MERGE_TILE // common["SPLITS"]), max(WARPS, common["SPLITS"] // 256)
    given = common | {"KEPT": kept, "SUMMARISES": False, "FINISHES": True}
    return _entry(problem, "_merge", warps, None, given), -(-problem.outputs // kept)


def _entry(
    problem: Problem, suffix: str, warps: int, registers: int | None, given: dict[str, Any]
) -> Program:
    """A kernel that calls `reduce_kernels.reduce`."""
    name = f"randviz_{problem.op}_{dtype_name(problem.dtype)}{suffix}"
    names = dict.fromkeys(
        ["source", "result", "mean", "partials", "counters", "divisor", *filter(str.islower, given)]
    )
    call = ", ".join(str(given.get(name, name)) for name in reduce_kernels.reduce.arg_names)
    text = formulas(problem.op, problem.dtype, given["SHARING"])
    text += function(name, list(names), [f"reduce({call})"])
    return Program(name, text, warps, {"reduce": reduce_kernels.reduce}, registers)
