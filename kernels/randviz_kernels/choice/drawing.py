"""From a tensor of rows to a kernel launch."""

import math
import struct
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.compiler import is_compiling

from ..dtypes import FLOATS, require_dtype
from ..runtime import guards, repeats, targets
from ..runtime.guards import Validate
from ..runtime.keys import Key
from ..runtime.plans import PLAIN, PLANS
from .job import Job, Option, Shape, Variant

# Indices within a row are 32 bits wide.
LONGEST_ROW = 2**31 - 2**20
# Each is a number, or a vector with a value for each row.
Options = Mapping[str, float | Tensor]
_PLAIN = PLAIN | {bool}


class Plan(NamedTuple):
    """`words` has two for each option, with 0 in place of a tensor's address."""

    launch: Callable[..., bool]
    new_result: Callable[[Tensor], Tensor]
    words: tuple[int, ...]

    def run(
        self, rows: Tensor, key: Key, validate: Validate, options: Options | None = None
    ) -> tuple[Tensor, bool]:
        """The result, and False if `validate` found a bad row. Tensor options must be given."""
        words = list(self.words)
        for place, value in enumerate(options.values() if options else ()):
            if isinstance(value, Tensor):
                words[2 * place] = value.data_ptr()
        result = self.new_result(rows)
        return result, self.launch(rows, result.data_ptr(), key, words, validate)


def require_rows(name: str, x: Tensor) -> None:
    guards.require_tensor(name, x)
    require_dtype(name, x.dtype, FLOATS)
    if not x.dim() or not 0 < x.shape[-1] <= LONGEST_ROW:
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}; its last dimension must have from 1 to "
            f"{LONGEST_ROW:,} elements"
        )


def as_rows(name: str, x: Tensor) -> Tensor:
    """With two dimensions, and each row's elements side by side. It is a view where it can be."""
    guards.require_memory(name, x)
    rows = x.detach().resolve_neg().reshape(-1, x.shape[-1])
    return rows if rows.stride(1) == 1 or rows.shape[1] == 1 else rows.contiguous()


def plan_for(job: Job, rows: Tensor, size: tuple[int, ...], options: Options) -> Plan:
    """For rows like these, and a result of this size."""
    facts = [(v.dtype, v.stride()) if isinstance(v, Tensor) else v for v in options.values()]
    call = job, rows.is_cuda, rows.dtype, rows.shape, rows.stride(0), size, *options, *facts
    return PLANS.get(call) or PLANS.keep(call, _plan(job, rows, size, options))


def remember(call: Hashable, x: Tensor, rows: Tensor, plan: Plan) -> None:
    """A repeat of this call can go straight to its plan, unless the rows are a copy."""
    if call and rows.data_ptr() == x.data_ptr():
        repeats.remember(call, (x,), plan)


def recall(x: Tensor, *numbers: Any) -> tuple[Hashable, Plan | None]:
    """A call's key for `remember`, if it can have one, and its plan if that is known."""
    kinds = tuple(map(type, numbers))
    if is_compiling() or type(x) is not Tensor or not _PLAIN.issuperset(kinds):
        return None, None
    call = "choice", x.numel(), numbers, kinds
    return call, repeats.recall(call, (x,))


def first_bad_row(x: Tensor, result: Tensor) -> tuple[int, str]:
    """Of those with a result past the end: its number among x's rows, and its index as text."""
    last_draws = result.view(x.numel() // x.shape[-1], -1)[:, -1]
    number = int((last_draws == x.shape[-1]).byte().argmax())
    index = torch.unravel_index(torch.tensor(number, device="cpu"), x.shape[:-1] or (1,))
    return number, str([int(i) for i in index]) if x.dim() > 1 else ""


def _plan(job: Job, rows: Tensor, size: tuple[int, ...], options: Options) -> Plan:
    target, count = targets.load(rows.is_cuda, "choose"), rows.shape[1]
    kinds = tuple(Option(n, v.dtype if isinstance(v, Tensor) else None) for n, v in options.items())
    temperature = options.get("temperature", 1)
    may_be_greedy = isinstance(temperature, Tensor) or temperature == 0
    variant = Variant(job, rows.dtype, target.block_size(count, rows.dtype), kinds, may_be_greedy)
    pitch = rows.stride(0) * rows.element_size() if len(rows) > 1 else 0
    shape = Shape(len(rows), pitch, count, math.prod(size) // len(rows))
    words = [word for value in options.values() for word in _words(value)]
    dtype = torch.float64 if job == "totals" else torch.int64
    new_result = targets.load(rows.is_cuda, "reduce").allocator(size, dtype)
    return Plan(target.launcher(variant, shape), new_result, tuple(words))


def _words(value: float | Tensor) -> tuple[int, int]:
    if isinstance(value, Tensor):
        return 0, value.stride(0) * value.element_size()
    return struct.unpack("Q", struct.pack("d", value))[0], 0
