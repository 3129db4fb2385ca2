"""Runs a reduction on each kind of input, at three sizes, beside a higher-precision reference."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from randviz.correctness.accuracy.ulps import Input, inputs_for, measure_error, wide_type
from randviz.correctness.candidate import accepted, call
from randviz.correctness.fit import ReductionError
from randviz.correctness.formats import Format
from randviz.correctness.subject import Subject
from randviz.errors import InputError
from randviz.operations.operation import reduced_dims
from randviz.operations.parameters import Params
from randviz.plan.sizes import MAX_DIMS
from randviz.sources.loading import Function

MOST_ELEMENTS = 2**22  # the reference is computed on the host, in up to 32 bytes an element
_SHORT, _MEDIUM = 7, 1021  # terms. In a short sum a wrong divisor shows in any dtype


def reduction_errors(
    function: Function, subject: Subject, device: torch.device, elements: int, seed: int
) -> list[ReductionError]:
    shapes = list(_shapes(subject.params, elements))
    parts = 2 if subject.dtype.kind == "complex" else 1
    noise = np.random.default_rng(seed).standard_normal(parts * max(map(math.prod, shapes)))
    errors = []
    for kind in inputs_for(Format.of(subject.dtype)):
        found = [_error(function, subject, device, kind, shape, noise) for shape in shapes]
        errors.append(max(found, key=lambda error: (error.ulps > error.fail_ulps, error.ulps)))
    return errors


def _shapes(params: Params, elements: int) -> Iterator[tuple[int, ...]]:
    """Few terms for each of many results, through to many terms for each of a few."""
    dim = params["dim"]
    named = () if dim is None else dim if isinstance(dim, tuple) else (dim,)
    needed = max((d + 1 if d >= 0 else -d for d in named), default=1)
    mixed = len({d < 0 for d in named}) > 1
    rank = min(max(needed, len(named) + 1) + mixed * (needed - 1), MAX_DIMS)
    dims = reduced_dims(params, rank)
    kept = [d for d in range(rank) if d not in dims]
    fewest = _SHORT + max(0, math.ceil(params.get("correction", 0)))
    if fewest > MOST_ELEMENTS // 8:
        raise InputError(f"correction={params['correction']} is too large to check; try 0 or 1")
    minor = 2 ** (rank - 1 - bool(kept))  # the dimensions other than the two long ones
    most = elements // minor // (5 if kept else 1)
    for terms in sorted({max(fewest, min(most, t)) for t in (0, _MEDIUM, most - 1 + most % 2)}):
        shape = [2] * rank
        shape[dims[0]] = terms
        if kept:
            shape[kept[-1]] = max(2, min(elements // minor // terms, 4099))
        yield tuple(shape)


def _error(
    function: Function,
    subject: Subject,
    device: torch.device,
    kind: Input,
    shape: tuple[int, ...],
    noise: Any,
) -> ReductionError:
    operation, params, format = subject.operation, subject.params, Format.of(subject.dtype)
    assert operation and operation.reference
    dims = reduced_dims(params, len(shape))
    terms = math.prod(shape[d] for d in dims)
    is_complex = subject.dtype.kind == "complex"
    values = kind.make(noise[: math.prod(shape) * (1 + is_complex)])
    if kind.extreme and operation.typical:  # partial sums may overflow by right
        values = values / terms
    values = values.view(np.complex128) if is_complex else values
    x = torch.from_numpy(values.reshape(shape)).to(getattr(torch, subject.dtype.name), copy=True)
    wide = _widened(x, format)

    others = {name: value for name, value in params.items() if name not in ("dim", "keepdim")}
    expected = np.asarray(operation.reference(wide, dims, **others))
    typical = np.zeros(())
    if operation.typical:
        typical = operation.typical(np.sqrt(np.mean(np.abs(wide) ** 2, dims)), terms)
    if params["keepdim"]:
        expected = np.expand_dims(expected, dims)
        typical = np.reshape(typical, expected.shape if typical.ndim else ())

    returned = call(function, x.to(device), accepted(function, subject))
    if not isinstance(returned, torch.Tensor | np.ndarray | np.number | float | int | complex):
        raise InputError(f"the function returned a {type(returned).__name__}; return one tensor")
    result = (
        returned if isinstance(returned, torch.Tensor) else torch.from_numpy(np.array(returned))
    )
    return measure_error(kind, format, shape, terms, _widened(result, format), expected, typical)


def _widened(tensor: torch.Tensor, format: Format) -> Any:
    exact = tensor.detach().cpu().to(torch.complex128 if tensor.is_complex() else torch.float64)
    array = exact.resolve_conj().numpy()
    return array.astype(np.result_type(array, wide_type(format)))
