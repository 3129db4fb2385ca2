"""The built-in reductions.

Their references take `compute_dtype`, so they get the input as it is and widen it piece by piece.
An input that fills the device can then still be checked.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

from randviz.operations.dims import reduced_dims
from randviz.operations.dtypes import COMPLEX, FLOATS
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Rule

_CPU_PIECE, _GPU_PIECE = 2**17, 2**25  # elements; on a CPU the temporaries stay in the cache
_SPLIT = 2.0**32  # adding and subtracting this rounds a value below 4 to a multiple of 2^-20


class _Terms:
    """An input whose longest dimension is reduced. Its pieces come in double precision.

    float64 has no wider type, so it is scaled by a power of two, which keeps its squares in range,
    and each term is split into a head, whose sums are exact, and a small remainder.
    """

    def __init__(self, x: Any, dims: tuple[int, ...], pieces: tuple[Any, ...]) -> None:
        self._pieces, self._dims = pieces, dims
        self.count = math.prod(x.shape[dim] for dim in dims)
        self._is_double, self.scale = x.real.itemsize == 8, 1.0
        if self._is_double and x.numel():
            largest = max(float(piece.abs().nan_to_num_(0, 0).max()) for piece in pieces)
            self.scale = 2.0 ** min(max(math.frexp(largest)[1], -1000), 1023)

    def total(self, term: Callable[[Any], Any] = lambda values: values) -> Any:
        heads, remainders = 0, 0
        for piece in self._pieces:
            values = piece.cdouble() if piece.is_complex() else piece.double()
            terms = term(values / self.scale if self._is_double else values)
            if self._is_double:
                split = _SPLIT * (1 + 1j) if terms.is_complex() else _SPLIT
                head = (terms + split).sub_(split)
                remainders += (terms - head).nan_to_num_().sum(self._dims, keepdim=True)
                terms = head
            heads += terms.sum(self._dims, keepdim=True)
        return heads + remainders

    def sum(self) -> Any:
        return self.total() * self.scale

    def mean(self) -> Any:
        return self.total() / self.count * self.scale

    def var(self, correction: float) -> Any:
        return self._scaled_variance(correction) * self.scale * self.scale

    def std(self, correction: float) -> Any:
        return self._scaled_variance(correction).sqrt() * self.scale

    def norm(self, ord: float) -> Any:
        if ord == math.inf:
            return self._largest(abs, 0)
        return self.total(lambda values: values.abs() ** ord) ** (1 / ord) * self.scale

    def logsumexp(self) -> Any:
        shift = self._largest(lambda values: values, -math.inf).nan_to_num(0, 0, 0)
        terms = ((piece.double() - shift).exp_() for piece in self._pieces)
        return reduce(add, (term.sum(self._dims, keepdim=True) for term in terms)).log() + shift

    def _largest(self, term: Callable[[Any], Any], of_nothing: float) -> Any:
        if not self.count:
            return self.total() + of_nothing
        tops = (term(piece).amax(self._dims, keepdim=True).double() for piece in self._pieces)
        return reduce(lambda a, b: a.maximum(b), tops)

    def _scaled_variance(self, correction: float) -> Any:
        mean = self.total() / self.count
        squares = self.total(lambda values: _squared(values - mean))
        if self._is_double:  # takes out what the rounding of the mean put in
            squares -= _squared(self.total(lambda values: values - mean)) / self.count
        return squares.clamp(min=0) / max(self.count - correction, 0)


def _squared(values: Any) -> Any:
    return values.abs().square_() if values.is_complex() else values.square_()


def _reduce(
    finish: Callable[..., Any],
    x: Any,
    dim: Any,
    keepdim: bool,
    compute_dtype: Any = None,
    **params: Any,
) -> Any:
    import torch

    dims = reduced_dims({"dim": dim}, x.dim())
    most = _GPU_PIECE if x.is_cuda else _CPU_PIECE
    longest = max(range(x.dim()), key=x.size)
    pieces = x.chunk(max(1, math.ceil(x.numel() / most)), longest)
    if longest in dims:
        result = finish(_Terms(x, dims, pieces), **params)
    else:
        result = torch.cat([finish(_Terms(p, dims, (p,)), **params) for p in pieces], longest)
    result = result if keepdim else result.squeeze(dims)
    if compute_dtype is None:
        return result.to(x.dtype if result.is_complex() else x.real.dtype)
    return result


def _reduction(
    name: str,
    summary: str,
    dtypes: tuple[str, ...] = FLOATS + COMPLEX,
    rules: tuple[Rule, ...] = (),
    **params: Parameter,
) -> Operation:
    return Operation(
        name,
        summary=summary,
        dtypes=dtypes,
        rules=rules,
        params={"dim": Parameter(None, "dims"), **params, "keepdim": Parameter(False, "flag")},
        reference=partial(_reduce, getattr(_Terms, name)),
    )


REDUCTIONS = (
    _reduction("var", "Variance", correction=Parameter(1.0, "real")),
    _reduction("std", "Standard deviation", correction=Parameter(1.0, "real")),
    _reduction("sum", "Sum"),
    _reduction("mean", "Mean"),
    _reduction(
        "norm",
        "Vector norm of order 1, 2 or inf",
        FLOATS,
        (Rule(("ord",), lambda dtype, ord: ord in (1, 2, math.inf), "ord is 1, 2 or inf"),),
        ord=Parameter(2.0, "bound"),
    ),
    _reduction("logsumexp", "Logarithm of the sum of exponentials", FLOATS),
)
