"""The operators that return new random tensors. `torch.distributions` uses most of them."""

import math
from typing import Any

import torch
from torch import Generator, Tensor

from ..choice.job import MOST_IN_TURN
from ..choice.multinomial import multinomial
from ..dtypes import FLOATS, INTEGERS, largest, least_positive, whole_numbers, working
from ..language.lanes import Lanes, floor, where
from ..language.rng import Rng
from ..language.rules import Rule
from ..runtime import guards, internals
from ..runtime.filling import fill
from ..runtime.sampler import Sampler
from ..samplers import binomial, gamma, poisson, randperm
from ..samplers.counting import LARGEST
from ..samplers.dirichlet import dirichlet
from ..samplers.dropout import dropout
from ..samplers.normal import normal_
from .fills import LEAST
from .route import REFUSED, SLOWER, Route, as_torch_checks, plain

# torch's kernels for these laws are slow, so ours gain at smaller sizes.
_LEAST_LOOPED = {"cpu": 2**10, "cuda": 2**18}
_MOST_CATEGORIES = 2**24  # torch refuses more


# torch takes a few values at the edges that the kernels refuse. These laws treat them as it does.
def _gamma_from_zero(rng: Rng, rate: Lanes, concentration: Lanes, low: bool, high: bool) -> Any:
    return gamma.law.formula(rng, rate, concentration.at_least(least_positive(rng.real)), low, high)


def _poisson_to_infinity(rng: Rng, rate: Lanes, methods: Any) -> Any:
    return poisson.law.formula(rng, rate.at_most(min(LARGEST, largest(rate.dtype))), methods)


def _binomial_clamped(rng: Rng, count: Lanes, prob: Lanes, methods: Any) -> Any:
    held = floor(count).at_least(0).at_most(LARGEST), prob.at_least(0).at_most(1)
    return where(
        count.equals(count) & prob.equals(prob), binomial.law.formula(rng, *held, methods), math.nan
    )


_GAMMA = Sampler(
    _gamma_from_zero,
    name="gamma",
    prepare=gamma.law.prepare,
    rules=[
        Rule(
            "concentration",
            "finite",
            lambda concentration: (concentration >= 0) & (concentration < math.inf),
        )
    ],
)
_POISSON = Sampler(
    _poisson_to_infinity,
    name="poisson",
    prepare=poisson.law.prepare,
    rules=[Rule("rate", "at least 0", lambda rate: rate >= 0)],
)
_BINOMIAL = Sampler(_binomial_clamped, name="binomial", prepare=binomial.law.prepare)


def _new(x: Tensor) -> Tensor:
    return x.new_empty(x.shape)


def _gamma(concentration: Tensor, generator: Generator | None = None) -> Tensor:
    """On a GPU torch checks nothing, so a bad concentration just gives NaN."""
    params = plain(concentration), 1
    return fill(_GAMMA, _new(concentration), params, generator, None, concentration.is_cpu).data


def _poisson(rate: Tensor, generator: Generator | None = None) -> Tensor:
    return fill(_POISSON, _new(rate), (plain(rate),), generator, None, as_torch_checks(rate)).data


def _binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    return fill(_BINOMIAL, _new(count), (plain(count), plain(prob)), generator, None).data


def _dirichlet(concentration: Tensor, generator: Generator | None = None) -> Tensor:
    x = plain(concentration)
    x = x.clamp(min=least_positive(x.dtype)) if x.is_cuda else x
    return dirichlet(x, generator=generator, validate=x.is_cpu).data


def _alike(*args: Any, **_: Any) -> str:
    """With one dtype and one device, nothing is promoted or moved."""
    tensors = [x for x in args if isinstance(x, Tensor)]
    return "" if len({(x.dtype, x.device) for x in tensors}) == 1 else REFUSED


def _torch_has(x: Tensor, *args: Any, **_: Any) -> str:
    """On a CPU it has these laws in float32 and float64 alone."""
    return REFUSED if x.is_cpu and x.dtype != working(x.dtype) else _alike(x, *args)


def _normal(mean: Any, std: Any = 1.0, generator: Generator | None = None) -> Tensor:
    """torch too waits for the GPU, to check a std that is a tensor."""
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    out = tensors[0].new_empty(torch.broadcast_shapes(*(x.shape for x in tensors)))
    return normal_(out, plain(mean), plain(std), generator=generator).data


def _largest(*args: Any, **_: Any) -> int:
    return max(x.numel() for x in args if isinstance(x, Tensor))


def _randperm(n: int, generator: Generator | None, out: Tensor) -> Tensor:
    fill(randperm.law, out.data, (n,), generator, None)
    return out


def _randperm_objection(n: int, generator: Generator | None, out: Tensor) -> str:
    fits = out.shape == (n,) and n <= whole_numbers(out.dtype)[1] and not guards.is_locked(out)
    return "" if fits else REFUSED


def _multinomial(
    weights: Tensor, draws: int, replacement: bool = False, generator: Generator | None = None
) -> Tensor:
    validate = as_torch_checks(weights)
    return multinomial(
        plain(weights), draws, replacement, generator=generator, validate=validate
    ).data


def _multinomial_objection(weights: Tensor, draws: int, replacement: bool = False, **_: Any) -> str:
    count = weights.shape[-1]
    if weights.dim() > 2 or draws < 1 or count > _MOST_CATEGORIES:
        return REFUSED
    if weights.is_cuda and draws > 1 and not replacement:
        return "torch draws weights of 0 when it runs out of others"
    is_sparse = replacement and MOST_IN_TURN < draws < count // 8  # preparing the row costs most
    return SLOWER if is_sparse or (weights.is_cuda and count < 256 and draws > 1) else ""


def _dropout_objection(x: Tensor, p: float, train: bool) -> str:
    if not (train and 0 < p < 1):
        return "it draws nothing"
    is_plain = type(x) in guards.PLAIN and x.layout == torch.strided and not x.is_nested
    takes = internals.is_plainly_eager() and (is_plain or internals.is_sharded(x))
    return "" if takes else "it is being traced or transformed"


def _dropout_size(x: Tensor, p: float, train: bool) -> int:
    """torch's dropout of a sharded CUDA tensor depends on the mesh, so ours takes any size."""
    if type(x) in guards.PLAIN:
        return x.numel()
    return 2**62 if x.is_cuda or not internals.is_sharded(x) else x.numel()


DRAWS = (
    Route("_standard_gamma", _gamma, _LEAST_LOOPED, _torch_has),
    Route("_sample_dirichlet", _dirichlet, {"cpu": 2**12, "cuda": 2**23}, _torch_has),
    Route("poisson", _poisson, _LEAST_LOOPED),
    Route("binomial", _binomial, _LEAST_LOOPED, _torch_has),
    *(
        Route(f"normal.{form}", _normal, LEAST, _alike, size=_largest)
        for form in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
    ),
    Route(
        "randperm.generator_out",
        _randperm,
        {"cpu": 2**15, "cuda": 2**12},
        _randperm_objection,
        FLOATS[2:] + INTEGERS,
        size=lambda n, **_: n,
    ),
    Route("multinomial", _multinomial, {"cpu": 2**10, "cuda": 2**8}, _multinomial_objection),
    # A backward pass through Python costs the host about 50 us.
    Route(
        "dropout",
        dropout,
        {"cpu": 2**15, "cuda": 2**24},
        _dropout_objection,
        size=_dropout_size,
        is_composite=True,
    ),
)
