"""The operators that fill a tensor in place. `randn`, `rand_like`, `nn.init` and more use them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Generator, Tensor

from ..dtypes import COMPLEX, FLOATS, INTEGERS, REALS
from ..runtime import guards
from ..runtime.internals import is_sharded
from ..samplers.bernoulli import bernoulli_
from ..samplers.cauchy import cauchy_
from ..samplers.exponential import exponential_
from ..samplers.geometric import geometric_
from ..samplers.log_normal import log_normal_
from ..samplers.normal import normal_
from ..samplers.randint import random_
from ..samplers.trunc_normal import trunc_normal_
from ..samplers.uniform import uniform_
from . import originals
from .route import REFUSED, Route, as_torch_checks, plain

# On a GPU a call of ours costs the host about 5 us more, which so many elements win back.
LEAST = {"cpu": 2**12, "cuda": 2**22}


def _filling(sampler: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def take(x: Tensor, *params: Any, generator: Generator | None = None) -> Tensor:
        sampler(x.detach() if is_sharded(x) else x.data, *params, generator=generator)
        return x

    return take


def _route(op: str, sampler: Callable[..., Tensor], dtypes: tuple[torch.dtype, ...]) -> Route:
    def objection(x: Tensor, *params: Any, generator: Generator | None = None) -> str:
        return "" if _torch_takes(op, x.dtype, params) and not guards.is_locked(x) else REFUSED

    return Route(op, _filling(sampler), LEAST, objection, dtypes)


@lru_cache(maxsize=1024)
def _torch_takes(op: str, dtype: torch.dtype, params: tuple[Any, ...]) -> bool:
    """The kernels take some numbers that torch refuses, so it is asked, with one element."""
    try:
        x = torch.empty(1, dtype=dtype, device="cpu")
        originals.call_on_cpu(op, x, *params, generator=Generator("cpu"))
    except RuntimeError:
        return False
    return True


def _bernoulli(x: Tensor, p: Tensor, generator: Generator | None = None) -> Tensor:
    bernoulli_(x.data, plain(p), generator=generator, validate=as_torch_checks(x))
    return x


def _trunc_normal_objection(x: Tensor, mean: Any, std: Any, a: Any, b: Any, **_: Any) -> str:
    """Far from its bounds, torch warns."""
    are_numbers = all(isinstance(value, (int, float)) for value in (mean, std, a, b))
    return (
        ""
        if are_numbers and a - 2 * std <= mean <= b + 2 * std and not guards.is_locked(x)
        else REFUSED
    )


WITH_NUMBERS = (
    _route("uniform_", uniform_, FLOATS + COMPLEX[1:]),
    _route("normal_", normal_, FLOATS + COMPLEX[1:]),
    _route("log_normal_", log_normal_, FLOATS),
    _route("exponential_", exponential_, FLOATS),
    _route("cauchy_", cauchy_, FLOATS),
    _route("geometric_", geometric_, FLOATS + INTEGERS),
    _route("bernoulli_.float", bernoulli_, REALS),
    # `random_()` without bounds is left alone: it is how the kernels draw their keys.
    _route("random_.from", random_, REALS),
    _route("random_.to", random_, REALS),
)
FILLS = (
    *WITH_NUMBERS,
    Route(
        "bernoulli_.Tensor",
        _bernoulli,
        LEAST,
        lambda x, p, **_: "" if p.dtype in FLOATS and not guards.is_locked(x) else REFUSED,
        REALS,
    ),
)
# A Python function, and no operator. torch's takes several passes, so ours gains sooner.
TRUNC_NORMAL = Route(
    "trunc_normal_", _filling(trunc_normal_), {"cpu": 2**12, "cuda": 1}, _trunc_normal_objection
)
