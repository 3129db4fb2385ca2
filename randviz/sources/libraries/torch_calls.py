"""torch's own calls."""

import math
from functools import partial
from typing import Any

from randviz.operations.dtypes import FLOATS, WIDE_FLOATS
from randviz.operations.observers import neighbours
from randviz.operations.operation import Function
from randviz.sources.libraries.library import Library, Routine


def _method(name: str) -> Function:
    import torch

    method = getattr(torch.Tensor, name)
    return lambda tensor, **params: method(tensor, **params)  # a signature that takes them all


def _uniform(out: Any, low: float, high: float) -> Any:
    return out.uniform_(low, high)


def _randint(out: Any, low: int, high: int) -> Any:
    return out.random_(low, high if high < 2**63 else None)


def _load_normal() -> Function:
    import torch

    def normal(out: torch.Tensor, mean: Any, std: Any) -> torch.Tensor:
        if not hasattr(mean, "shape") and not hasattr(std, "shape"):
            return out.normal_(mean, std)
        return torch.normal(mean, std, out=out)

    return normal


def _load_make_tensor() -> Function:
    from torch.testing import make_tensor

    return lambda out, low, high: make_tensor(
        out.shape, dtype=out.dtype, device=out.device, low=low, high=high
    )


def _load_trunc_normal() -> Function:
    from torch.nn.init import trunc_normal_

    return trunc_normal_


def _load_distribution(name: str) -> Function:
    """As `torch.distributions` draws: from tensors of the result's shape, into a new tensor."""
    import torch

    def tensors(out: torch.Tensor, *params: Any) -> Any:
        return [p if torch.is_tensor(p) else out.new_full((), p).expand_as(out) for p in params]

    def gamma(out: torch.Tensor, concentration: Any, rate: Any) -> torch.Tensor:
        standard = torch._standard_gamma(*tensors(out, concentration))
        return standard.div_(rate) if torch.is_tensor(rate) or rate != 1 else standard

    def beta(out: torch.Tensor, concentration1: Any, concentration0: Any) -> Any:
        first, second = tensors(out, concentration1, concentration0)
        return torch.distributions.Beta(first, second, validate_args=False).sample()

    draws: dict[str, Function] = {
        "gamma": gamma,
        "beta": beta,
        "poisson": lambda out, rate: torch.poisson(*tensors(out, rate)),
        "binomial": lambda out, count, prob: torch.binomial(*tensors(out, count, prob)),
        "dirichlet": lambda concentration: torch._sample_dirichlet(concentration),
        "dropout": lambda x, p: torch.nn.functional.dropout(x, p),
        "randperm": lambda out: torch.randperm(
            out.numel(), dtype=out.dtype, device=out.device
        ).view(out.shape),
    }
    return draws[name]


def _load_stochastic_round() -> Function:
    """torch has no call for it, so these are the usual recipes."""
    import torch

    def rounded(x: torch.Tensor, to: str) -> Any:
        if (x.dtype, to) == (torch.float32, "bfloat16"):  # add 16 random bits, and cut them off
            bits = x.view(torch.int32)
            return (torch.randint_like(bits, 2**16) + bits & -(2**16)).view(x.dtype).bfloat16()
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        below, gap = neighbours(wide, to)
        return (below + gap * (torch.rand_like(wide) * gap < wide - below)).to(getattr(torch, to))

    return rounded


def _sample_logits(logits: Any, temperature: float, top_k: int, top_p: float, min_p: float) -> Any:
    """torch has no call for it, so this is the usual recipe, in float32 or wider."""
    if not temperature:
        return logits.argmax(-1)
    x = logits.float() if logits.itemsize < 4 else logits
    x = x if temperature == 1 else x / temperature
    if 0 < top_k < x.shape[-1]:
        x = x.masked_fill(x < x.topk(top_k).values[..., -1:], -math.inf)
    if top_p < 1:
        ordered, order = x.sort(descending=True)
        outside = (ordered.softmax(-1).cumsum(-1) >= top_p).roll(1, -1)
        outside[..., 0] = False
        x = x.masked_fill(outside.scatter(-1, order, outside), -math.inf)
    probs = x.softmax(-1)
    if min_p:
        probs.masked_fill_(probs < min_p * probs.amax(-1, keepdim=True), 0)
    return _multinomial(probs, 1, False)[..., 0]


def _multinomial(weights: Any, num_samples: int, replacement: bool) -> Any:
    rows = weights.reshape(-1, weights.shape[-1])
    return rows.multinomial(num_samples, replacement).view(*weights.shape[:-1], num_samples)


def _load_norm() -> Function:
    import torch

    return lambda x, dim, ord, keepdim: torch.linalg.vector_norm(x, ord, dim, keepdim)


def _logsumexp(x: Any, dim: Any, keepdim: bool) -> Any:
    return x.logsumexp(tuple(range(x.dim())) if dim is None else dim, keepdim)


def _distribution(name: str, **limits: Any) -> Routine:
    return Routine(partial(_load_distribution, name), **limits)


_IN_PLACE = ("log_normal", "exponential", "cauchy", "geometric", "bernoulli")

TORCH = Library(
    "torch",
    "PyTorch's own call",
    {
        "uniform": Routine(lambda: _uniform),
        "normal": Routine(_load_normal),
        **{name: Routine(partial(_method, f"{name}_")) for name in _IN_PLACE},
        "randint": Routine(lambda: _randint),
        "make_tensor": Routine(_load_make_tensor),
        "trunc_normal": Routine(_load_trunc_normal, scalars_only=True),
        **{
            name: _distribution(name, dtypes=FLOATS, cpu_dtypes=WIDE_FLOATS)
            for name in ("gamma", "beta", "binomial", "dirichlet")
        },
        "poisson": _distribution("poisson", dtypes=FLOATS),
        **{name: _distribution(name) for name in ("dropout", "randperm")},
        "stochastic_round": Routine(_load_stochastic_round),
        **{name: Routine(partial(_method, name)) for name in ("var", "std", "sum", "mean")},
        "multinomial": Routine(lambda: _multinomial),
        "sample_logits": Routine(lambda: _sample_logits),
        "norm": Routine(_load_norm),
        "logsumexp": Routine(lambda: _logsumexp),
    },
)
