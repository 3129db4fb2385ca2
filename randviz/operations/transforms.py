"""The built-in random operations whose values depend on an input, or on one another."""

import math
from typing import Any

from randviz.operations import observers
from randviz.operations.dtypes import FLOAT8, FLOATS
from randviz.operations.operation import Operation
from randviz.operations.parameters import Parameter, Rule
from randviz.operations.samplers import probability, real, scipy_law

_NARROW = ("bfloat16", "float16", *FLOAT8)
_FLAT_ROW = 8  # concentrations


def _uniform() -> Any:
    return scipy_law("uniform")


def _activations(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    """None is near 0, where a kept value would look dropped."""
    import torch

    x = torch.randn(shape, dtype=torch.promote_types(dtype, torch.float32), device=device)
    return x.add_(x.new_tensor(2.0**-6).copysign(x)).to(dtype)


def _many_sizes(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    """From among the subnormals of float16 and float8 to near the top of float8_e4m3fn."""
    import torch

    x = torch.empty(shape, dtype=torch.promote_types(dtype, torch.float32), device=device)
    return torch.empty_like(x).uniform_(-1, 1).mul_(x.uniform_(-22, 8).exp2_()).to(dtype)


def _concentrations(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    """The last dimension holds a row. A long flat size is cut into short rows, if it can be."""
    import torch

    if len(shape) == 1 and (row := math.gcd(shape[0], _FLAT_ROW)) > 1:
        shape = (shape[0] // row, row)
    return torch.empty(shape, device=device).uniform_(0.1, 5).to(dtype)


TRANSFORMS = (
    Operation(
        "dirichlet",
        summary="A Dirichlet draw for each row of concentrations",
        dtypes=FLOATS,
        inputs=_concentrations,
        observe=observers.dirichlet_ranks,
        law=lambda concentration: _uniform(),
    ),
    Operation(
        "dropout",
        summary="Each element zeroed with probability p, or else divided by 1 - p",
        dtypes=FLOATS,
        params={"p": real(0.1)},
        rules=[probability("p")],
        inputs=_activations,
        observe=observers.gain,
        law=lambda x, p: scipy_law("bernoulli", 1 - p),
    ),
    Operation(
        "stochastic_round",
        summary="One of each element's two neighbours in a narrower dtype, without bias",
        dtypes=FLOATS,
        params={"to": Parameter("bfloat16", "dtype")},
        rules=[Rule(("to",), lambda dtype, to: to in _NARROW, f"to in {', '.join(_NARROW)}")],
        inputs=_many_sizes,
        observe=observers.rounding_rank,
        law=lambda x: _uniform(),
    ),
    Operation(
        "randperm",
        summary="The integers below the size, in random order",
        dtypes=("int64", "int32"),
        observe=observers.order_ranks,
        law=_uniform,
    ),
)
