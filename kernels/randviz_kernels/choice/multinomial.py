"""`rk.multinomial`."""

import math
import operator
from typing import Any, NoReturn

import torch
from torch import Generator, Tensor
from torch.compiler import is_compiling

from ..runtime import compiling, guards, internals, keys
from ..runtime.guards import Validate
from . import drawing, races, tables
from .job import MOST_IN_TURN, Job


def multinomial(
    weights: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """`num_samples` indices for each row, in the order drawn. The weights need not add up to 1."""
    call, plan = drawing.recall(weights, num_samples, replacement)
    if plan:
        result, is_valid = plan.run(weights, keys.draw(weights, generator, seed), validate)
        return result if is_valid else _refuse(weights, result)

    drawing.require_rows("weights", weights)
    if type(num_samples) is not int:
        if isinstance(num_samples, bool) or not hasattr(num_samples, "__index__"):
            raise TypeError(f"num_samples must be an integer, not {num_samples!r}")
        num_samples = operator.index(num_samples)
    if replacement not in (False, True):
        raise TypeError(f"replacement must be True or False, not {replacement!r}")
    if num_samples < 0:
        raise ValueError(f"num_samples must be at least 0, not {num_samples}")
    if num_samples > weights.shape[-1] and not replacement:
        raise ValueError(
            f"num_samples is {num_samples}, but a row has {weights.shape[-1]} weights; "
            "draw fewer, or pass replacement=True"
        )
    given = weights.detach(), num_samples, bool(replacement)
    if not is_compiling() and type(weights) in guards.PLAIN:
        return _run(*given, seed, None, validate, generator, call)
    if generator is not None:
        return torch.compiler.disable(_run)(*given, seed, None, validate, generator)  # type: ignore[no-any-return]
    randomness = compiling.seed_or_key(seed, weights.device)
    return torch.ops.randviz.multinomial(*given, *randomness, validate)  # type: ignore[no-any-return]


def _run(
    weights: Tensor,
    draws: int,
    replacement: bool,
    seed: int | None,
    key: Tensor | None,
    validate: Validate,
    generator: Generator | None = None,
    call: Any = None,
) -> Tensor:
    if weights.is_meta or not (weights.numel() and draws):
        return _empty(weights, draws)
    rows, size = drawing.as_rows("weights", weights), (*weights.shape[:-1], draws)
    drawn = keys.draw(weights, generator, seed) if key is None else key
    # A CPU thread makes many draws in the time that it would take to prepare a long row.
    more = min(rows.shape[1] // 32, 256) if replacement and rows.is_cpu else 0
    if draws <= max(MOST_IN_TURN, more):
        job: Job = "draws" if replacement or draws == 1 else "distinct draws"
        plan = drawing.plan_for(job, rows, size, {})
        drawing.remember(call, weights, rows, plan)
        result, is_valid = plan.run(rows, drawn, validate)
    else:
        result = (tables if replacement else races).draw(rows, draws, drawn)
        if validate == guards.ON_DEVICE:
            internals.assert_async(result[:, -1].max() < rows.shape[1], "a weight is out of range")
            validate = False
        can_wait = validate and not (rows.is_cuda and keys.capturing(rows.get_device()))
        is_valid = not can_wait or int(result[:, -1].max()) < rows.shape[1]
        result = result.view(size)
    return result if is_valid else _refuse(weights, result)


def _refuse(weights: Tensor, result: Tensor) -> NoReturn:
    number, index = drawing.first_bad_row(weights, result)
    row = weights.detach().reshape(-1, weights.shape[-1])[number]
    if len(bad := row[~((row >= 0) & (row < math.inf))]):
        raise ValueError(
            f"weights{index} holds {bad[0].item()}; a weight must be finite and at least 0"
        )
    if not (positive := int(row.count_nonzero())):
        raise ValueError(f"weights{index} is all 0, so there is nothing to draw")
    raise ValueError(
        f"num_samples is {result.shape[-1]}, but weights{index} has only {positive} above 0; "
        "draw fewer, or pass replacement=True"
    )


def _empty(weights: Tensor, draws: int, *_: Any) -> Tensor:
    return weights.new_empty((*weights.shape[:-1], draws), dtype=torch.int64)


torch.library.define(
    "randviz::multinomial",
    "(Tensor weights, SymInt draws, bool replacement, SymInt? seed, Tensor? key, bool validate) "
    "-> Tensor",
)
torch.library.impl("randviz::multinomial", ("cpu", "cuda"), _run)
torch.library.register_fake("randviz::multinomial", _empty)
