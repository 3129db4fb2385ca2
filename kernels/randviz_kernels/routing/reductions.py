"""The reductions, where ours are faster. Their gradients stay torch's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from ..reducers import reductions
from .route import REFUSED, SLOWER, Route, plain

_LEAST = {"cpu": 2**12, "cuda": 2**22}


def _moments(
    reduce: Callable[..., Any],
    x: Tensor,
    dim: Any = None,
    correction: Any = None,
    keepdim: bool = False,
) -> Any:
    return reduce(plain(x), dim, correction, keepdim)


def _moments_objection(x: Tensor, dim: Any = None, correction: Any = None, **_: Any) -> str:
    """With no degrees of freedom, torch warns."""
    if not all(-x.dim() <= d < x.dim() for d in dim or ()):
        return REFUSED
    count = math.prod(x.shape[d] for d in dim) if dim else x.numel()
    return "" if count > (1 if correction is None else correction) else REFUSED


def _logsumexp(x: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    return reductions.logsumexp(plain(x), dim, keepdim)


def _norm(x: Tensor, ord: float, dim: Any = None, keepdim: bool = False, **_: Any) -> Tensor:
    return reductions.norm(plain(x), ord, dim, keepdim)


def _norm_objection(x: Tensor, ord: Any = 2, *_: Any, dtype: Any = None) -> str:
    return REFUSED if dtype else SLOWER if ord == 2 else ""


REDUCTIONS = (
    *(
        Route(
            f"{name}.correction",
            partial(_moments, getattr(reductions, name)),
            _LEAST,
            _moments_objection,
        )
        for name in ("var", "std", "var_mean", "std_mean")
    ),
    Route(
        "logsumexp",
        _logsumexp,
        {"cpu": 2**12, "cuda": 2**12},
        lambda x, dim, *_: "" if dim else REFUSED,
    ),
    Route("linalg_vector_norm", _norm, {"cpu": 2**14}, _norm_objection),
    # These gain nowhere. They are here for a watcher to see.
    Route("sum.dim_IntList", reductions.sum, {}),
    Route("mean.dim", reductions.mean, {}),
)
