"""Launching the reductions on CUDA: the shape of a tile, and how many chunks an output is cut into."""

import math
import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ..dtypes import dtype_name
from ..formulas import moments
from ..reducing import Problem
from . import reduce_kernels
from .launch import Program
from .sample import NARROW
from .source import function, of_formula, triton_type

WARPS = 4
UNROLL = 4
# Enough to fill any GPU several times over. It also bounds the memory for summaries of chunks.
PROGRAMS = 4096
# Below this many loads per thread, a second launch costs more than cutting an output saves.
LEAST_TURNS = 16
LONG_TURNS = 32
FEW_PROGRAMS = 1024


def launcher(problem: Problem) -> Callable[[Tensor, int, int], None]:
    (k0, k1, k2), (r0, r1, r2) = problem.kept, problem.reduced
    outputs, count, size = problem.outputs, problem.count, problem.dtype.itemsize
    across = k2.size > 1 and (r2.size == 1 or k2.strides[0] < r2.strides[0])
    kept, reduced = _tile(problem, across)
    unroll = min(UNROLL, -(-count // reduced))
    tiles, turns = -(-outputs // kept), -(-count // reduced)
    # Long chunks spread the cost of adding across threads, so they are short only to fill the GPU.
    wanted = max(turns // LONG_TURNS, min(turns // UNROLL, FEW_PROGRAMS // tiles))
    splits = max(1, min(PROGRAMS // tiles, wanted)) if turns > LEAST_TURNS else 1
    chunk = -(-turns // (splits * unroll)) * unroll * reduced
    splits = -(-count // chunk)

    (divisor,) = struct.unpack("Q", struct.pack("d", problem.divisor))
    numbers = {"outputs": outputs, "count": count, "chunk": chunk, "splits": splits}
    numbers |= {"k1": k1.size, "k2": k2.size, "r1": r1.size, "r2": r2.size}
    for i, (k, r) in enumerate(zip(problem.kept, problem.reduced, strict=True)):
        numbers |= {f"ks{i}": k.strides[0], f"os{i}": k.strides[1], f"rs{i}": r.strides[0]}
    reach = sum(axis.size * axis.strides[0] for axis in (*problem.kept, *problem.reduced))
    integer = "tl.int64" if max(reach, outputs, count + chunk) > NARROW else "tl.int32"
    # Telling the compiler what divides each number is what lets it load vectors.
    vector = 16 // size
    known = {
        name: "1"
        if n == 1 and name in ("ks2", "rs2", "os2")
        else f"{name}.to({integer})"
        + (
            f" // {factor} * {factor}"
            if (factor := math.gcd(n, vector)) > 1 and name not in ("splits", "k1", "r1")
            else ""
        )
        for name, n in numbers.items()
    }
    constants = {
        "AS_PIVOT": "as_pivot",
        "FINISH": "results",
        "WITH_MEAN": problem.op.endswith("_mean"),
        "RESULT_DTYPE": triton_type(problem.result_dtype),
        "KEPT_RANK": 1 + (k1.size > 1) + (k0.size > 1),
    }
    rank = 1 + (r1.size > 1) + (r0.size > 1)
    ragged = any(n % vector for n in (count, *(k.strides[0] for k in problem.kept)))
    can_peel = rank == 1 and r2.strides[0] == 1 and not across and count >= 32 * vector
    name = f"randviz_{problem.op}_{dtype_name(problem.dtype)}"

    @cache
    def summarise(aligned: bool) -> Program:
        peel = can_peel and (ragged or not aligned)
        source = f"source.to(tl.pointer_type({triton_type(problem.dtype)}))"
        arguments = {
            "source": f"tl.multiple_of({source}, 16)" if aligned else source,
            "ACCUMULATE": "accumulate" if problem.spread else None,
            "SCALE_FOR": "scale_for",
            "DTYPE": triton_type(problem.dtype),
            "RANK": rank,
            "KEPT": kept,
            "REDUCED": reduced,
            "UNROLL": unroll,
            "PEEL": vector if peel else 1,
            "SPLIT": splits > 1,
        }
        return _entry(name, problem.op, "summarise", WARPS, known | constants | arguments)

    width = _power_of_two(splits)
    merged = max(1, 512 // width)
    merging = {
        "MOVE": "move" if problem.spread else None,
        "GUARDED": problem.spread and problem.dtype == torch.float64,
        "KEPT": merged,
        "SPLITS": width,
    }
    merge = _entry(
        f"{name}_merge", problem.op, "merge", max(4, width // 256), known | constants | merging
    )
    rest = divisor, *numbers.values()

    def launch(x: Tensor, result: int, mean: int) -> None:
        device, source = x.get_device(), x.data_ptr()
        if splits == 1:
            summarise(not source % 16).launch(device, tiles, source, result, mean, 0, *rest)
            return
        partials = torch.empty(4 * outputs * splits, dtype=torch.float64, device=x.device)
        arguments = source, result, mean, partials.data_ptr(), *rest
        summarise(not source % 16).launch(device, tiles * splits, *arguments)
        merge.launch(device, -(-outputs // merged), *arguments)

    return launch


def _tile(problem: Problem, across: bool) -> tuple[int, int]:
    """A tile's outputs and inputs per output: a vector for each thread, laid along memory."""
    vector = 16 // problem.dtype.itemsize
    if across and problem.spread:  # each output's pivot and sums take six registers
        vector = min(vector, 4)
    elements, inputs = 32 * WARPS * vector, _power_of_two(problem.count)
    # Adding across threads costs more than along one, so an output gets few threads where there
    # are outputs enough to fill the GPU, or where it has few inputs.
    outputs, plenty = _power_of_two(problem.outputs), problem.outputs // FEW_PROGRAMS
    if across:
        kept = max(16 * vector, elements * 4 * UNROLL // inputs, _power_of_two(plenty + 1))
        kept = min(kept, elements, outputs)
        return kept, min(elements // kept, inputs)
    most = (
        min(elements, max(32 * vector, inputs // LONG_TURNS * 2)) if plenty >= WARPS else elements
    )
    reduced = min(most, inputs, max(2 * vector, inputs // UNROLL))
    return min(elements // reduced, outputs), reduced


def _power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _entry(name: str, op: str, callee: str, warps: int, given: dict[str, Any]) -> Program:
    """A kernel that calls one of `reduce_kernels`. Both take the same run-time arguments."""
    given = given | {"partials": "partials.to(tl.pointer_type(tl.float64))"}
    names = ["source", "result", "mean", "partials", "divisor", *(n for n in given if n.islower())]
    target = getattr(reduce_kernels, callee)
    call = ", ".join(str(given.get(parameter, parameter)) for parameter in target.arg_names)
    return _program(
        name, op, function(name, list(dict.fromkeys(names)), [f"{callee}({call})"]), warps
    )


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
