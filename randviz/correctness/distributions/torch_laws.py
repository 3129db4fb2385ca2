"""`torch.distributions` as laws. Most have no CDF, or one in float32, so SciPy's twins stand in."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import stats

from randviz.correctness.counting.counts import Floats
from randviz.errors import InputError


class _InDouble:
    """A distribution's parameters as float64 arrays."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution

    def __getattr__(self, name: str) -> Floats:
        given = vars(self._distribution)
        if name == "probs" and given.get("_param") is given.get("logits", ()):
            return np.asarray(1 / (1 + np.exp(-self.logits)))
        return np.asarray(
            torch.as_tensor(getattr(self._distribution, name)).detach().cpu().double()
        )


_TWINS: dict[str, Callable[[_InDouble], Any]] = {
    "Bernoulli": lambda d: stats.bernoulli(d.probs),
    "Beta": lambda d: stats.beta(d.concentration1, d.concentration0),
    "Binomial": lambda d: stats.binom(d.total_count, d.probs),
    "Cauchy": lambda d: stats.cauchy(d.loc, d.scale),
    "Chi2": lambda d: stats.chi2(d.df),
    "Exponential": lambda d: stats.expon(scale=1 / d.rate),
    "FisherSnedecor": lambda d: stats.f(d.df1, d.df2),
    "Gamma": lambda d: stats.gamma(d.concentration, scale=1 / d.rate),
    "Geometric": lambda d: stats.geom(d.probs, loc=-1),  # torch counts the failures
    "Gumbel": lambda d: stats.gumbel_r(d.loc, d.scale),
    "HalfCauchy": lambda d: stats.halfcauchy(scale=d.scale),
    "HalfNormal": lambda d: stats.halfnorm(scale=d.scale),
    "InverseGamma": lambda d: stats.invgamma(d.concentration, scale=d.rate),
    "Laplace": lambda d: stats.laplace(d.loc, d.scale),
    "LogNormal": lambda d: stats.lognorm(d.scale, scale=np.exp(d.loc)),
    "NegativeBinomial": lambda d: stats.nbinom(d.total_count, 1 - d.probs),
    "Normal": lambda d: stats.norm(d.loc, d.scale),
    "Pareto": lambda d: stats.pareto(d.alpha, scale=d.scale),
    "Poisson": lambda d: stats.poisson(d.rate),
    "StudentT": lambda d: stats.t(d.df, d.loc, d.scale),
    "Uniform": lambda d: stats.uniform(d.low, d.high - d.low),
    "Weibull": lambda d: stats.weibull_min(d.concentration, scale=d.scale),
}


def scipy_twin(distribution: Any) -> Any:
    name = type(distribution).__name__
    if name in _TWINS and type(distribution) is getattr(torch.distributions, name):
        return _TWINS[name](_InDouble(distribution))
    return None


class TorchMethods:
    """A continuous distribution that SciPy lacks, through its own cdf and icdf."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution
        try:
            self._ends = self.ppf(np.float64(0)), self.ppf(np.float64(1))
            self.cdf(self.ppf(np.float64(0.5)))
        except NotImplementedError:
            raise InputError(
                f"{type(distribution).__name__} has no cdf and icdf; give SciPy's distribution, or "
                "use like= with its sampler"
            ) from None

    def support(self) -> tuple[Floats, Floats]:
        low, high = self._ends
        return np.where(np.isnan(low), -math.inf, low), np.where(np.isnan(high), math.inf, high)

    def cdf(self, x: Any) -> Floats:
        low, high = self.support()
        inside = (x > low) & (x < high)  # torch refuses a value outside the support
        found = self._distribution.cdf(torch.as_tensor(np.where(inside, x, self.ppf(0.5))))
        return np.asarray(np.where(inside, found.detach().numpy(), x >= high))

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def ppf(self, tails: Any) -> Floats:
        shape = np.broadcast_shapes(np.shape(tails), self._distribution.batch_shape)
        wanted = torch.tensor(np.broadcast_to(tails, shape), dtype=torch.float64)
        return np.asarray(self._distribution.icdf(wanted).detach().double())

    def isf(self, tails: Any) -> Floats:
        return self.ppf(1 - tails)
