"""`rk.sample_logits`."""

import math
from typing import Any, NoReturn

import torch
from torch import Generator, Tensor
from torch.compiler import is_compiling

from ..dtypes import FLOATS, INTEGERS, require_dtype
from ..runtime import compiling, guards, keys, layout, parameters
from . import drawing
from .filters import RULES

# An operator takes no None among its numbers, so this stands for a filter that is not given.
_OFF = -1


def sample_logits(
    logits: Tensor,
    temperature: float | Tensor = 1,
    top_k: int | Tensor | None = None,
    top_p: float | Tensor | None = None,
    min_p: float | Tensor | None = None,
    *,
    generator: Generator | None = None,
    seed: int | None = None,
    validate: bool = True,
) -> Tensor:
    """One index for each row of logits, drawn from the softmax of those that the filters keep.

    The temperature applies first, and 0 takes the first of the largest logits. Then come top-k,
    top-p and min-p, each on what the one before kept. Equal logits are kept or dropped together.
    Each setting may be a tensor with a value for each row.
    """
    given = temperature, top_k, top_p, min_p
    call, plan = drawing.recall(logits, *given)
    if plan:
        result, is_valid = plan.run(logits, keys.draw(logits, generator, seed), validate)
        return result if is_valid else _refuse(logits, result, {})

    drawing.require_rows("logits", logits)
    if temperature is None:
        raise TypeError("temperature must be a number or a tensor, not None; 1 changes nothing")
    values = [_read(name, value, logits) for name, value in zip(RULES, given, strict=True)]
    if not is_compiling() and type(logits) in guards.PLAIN:
        return _run(logits, values, generator, seed, validate, call=call)
    if generator is not None:
        return torch.compiler.disable(_run)(logits, values, generator, seed, validate)  # type: ignore[no-any-return]
    settings = compiling.apart([_OFF if v is None else v for v in values])
    randomness = compiling.seed_or_key(seed, logits.device)
    return torch.ops.randviz.sample_logits(logits.detach(), *settings, *randomness, validate)  # type: ignore[no-any-return]


def _read(name: str, value: Any, logits: Tensor) -> Any:
    """None, a number that keeps its rule, or a tensor that expands to one value for each row."""
    if value is None:
        return None
    if not isinstance(value, Tensor) or (not value.dim() and value.is_cpu and not logits.is_cpu):
        number = parameters.number(name, value)
        if not RULES[name].holds({name: number}):
            raise RULES[name].error({name: number})
        if name == "top_k" and number < logits.shape[-1] and number % 1:
            raise ValueError(f"top_k must be a whole number, not {number}")
        return min(number, logits.shape[-1]) if name == "top_k" else number
    guards.require_tensor(name, value)
    require_dtype(name, value.dtype, INTEGERS if name == "top_k" else FLOATS + INTEGERS)
    if value.device != logits.device:
        raise ValueError(f"{name} is on {value.device}; move it to the logits' {logits.device}")
    each = value.squeeze(-1) if value.dim() == logits.dim() else value
    if not layout.expands(each.shape, logits.shape[:-1]):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; it must have one value for each row, as in "
            f"{tuple(logits.shape[:-1])}"
        )
    return each


def _run(
    logits: Tensor,
    values: list[Any],
    generator: Generator | None,
    seed: int | None,
    validate: bool,
    key: Tensor | None = None,
    call: Any = None,
) -> Tensor:
    size = tuple(logits.shape[:-1])
    if logits.is_meta or not logits.numel():
        return _empty(logits)
    rows, options = drawing.as_rows("logits", logits), {}
    for name, value in zip(RULES, values, strict=True):
        if isinstance(value, Tensor):
            guards.require_memory(name, value)
            options[name] = value.detach().resolve_neg().expand(size).reshape(-1)
        elif name == "temperature" or _filters(name, value, rows.shape[1]):
            options[name] = value
    plan = drawing.plan_for("logits", rows, size, options)
    drawing.remember(call, logits, rows, plan)
    drawn = keys.draw(logits, generator, seed) if key is None else key
    result, is_valid = plan.run(rows, drawn, validate, options)
    return result if is_valid else _refuse(logits, result, options)


def _filters(name: str, value: float | None, count: int) -> bool:
    """Whether that number could drop a token."""
    if value is None or value < 0:
        return False
    return {"top_k": 0 < value < count, "top_p": value < 1, "min_p": value > 0}[name]


def _refuse(logits: Tensor, result: Tensor, options: drawing.Options) -> NoReturn:
    number, index = drawing.first_bad_row(logits, result)
    for name, value in options.items():
        if isinstance(value, Tensor) and not RULES[name].holds(own := {name: value[number].item()}):
            raise ValueError(f"{RULES[name].error(own)} (for logits{index})")
    row = logits.detach().reshape(-1, logits.shape[-1])[number]
    if row.max() == -math.inf:
        raise ValueError(f"logits{index} is all -inf, so there is nothing to draw")
    raise ValueError(f"logits{index} holds {row.max().item()}; a logit must be finite or -inf")


def _operator(
    logits: Tensor,
    numbers: list[float],
    tensors: list[Tensor | None],
    seed: int | None,
    key: Tensor | None,
    validate: bool,
) -> Tensor:
    return _run(logits, compiling.together(numbers, tensors), None, seed, validate, key)


def _empty(logits: Tensor, *_: Any) -> Tensor:
    return logits.new_empty(logits.shape[:-1], dtype=torch.int64)


torch.library.define(
    "randviz::sample_logits",
    "(Tensor logits, Scalar[] numbers, Tensor?[] tensors, SymInt? seed, Tensor? key, "
    "bool validate) -> Tensor",
)
torch.library.impl("randviz::sample_logits", ("cpu", "cuda"), _operator)
torch.library.register_fake("randviz::sample_logits", _empty)
