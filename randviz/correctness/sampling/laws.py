"""Asks an operation for its law."""

from typing import Any

import torch

from randviz.correctness.candidate import Candidate
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.reading import Distribution, one_law, read_distribution
from randviz.correctness.sampling.settings import Settings
from randviz.errors import users_code
from randviz.operations.bare_laws import is_distribution
from randviz.operations.calling import asked_for
from randviz.operations.dtypes import DType
from randviz.operations.ranges import IntegerRange, RealRange
from randviz.timing.buffers import Operands, arguments


def distribution_of(
    candidate: Candidate, operands: Operands
) -> Distribution | RealRange | IntegerRange:
    """`operands` holds the inputs by position, and values that replace parameters by name."""
    operation = candidate.operation
    is_family = getattr(operation.law, "numargs", 0) > 0  # such as scipy.stats.gamma
    if (is_distribution(operation.law) and not is_family) or not callable(operation.law):
        return read_distribution(operation.law)
    positional, named = arguments(operands)
    inputs = [] if operation.fills else map(_on_the_host, positional)
    params = {**candidate.case.params, **{name: _on_the_host(v) for name, v in named.items()}}
    wanted = asked_for(operation.law, params, dtype=getattr(torch, candidate.dtype.name))
    with users_code(f"{operation.name}'s law raised"):
        given = operation.law(*inputs, **wanted)
    return read_distribution(given)


def _on_the_host(value: Any) -> Any:
    """SciPy can then read it, and the law's own arithmetic loses nothing."""
    if not isinstance(value, torch.Tensor):
        return value
    tensor = value.detach().cpu()
    return tensor.to(torch.float64 if tensor.is_floating_point() else tensor.dtype, copy=True)


def varies(distribution: object) -> bool:
    """Whether each element has a law of its own."""
    return isinstance(distribution, Distribution) and bool(
        distribution.shape or distribution.categories
    )


def laws_by_setting(candidate: Candidate, settings: Settings, dtype: DType) -> dict[str, Law]:
    """For an operation without inputs. Empty if its law has arrays for arguments."""
    found = {
        label: distribution_of(candidate, {**own}) for label, own in settings.labelled().items()
    }
    if any(map(varies, found.values())):
        return {}
    return {label: one_law(distribution, dtype) for label, distribution in found.items()}
