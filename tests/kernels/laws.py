"""The awkward parameters of each law that needs a loop, with SciPy's distribution for them."""

import math

from scipy import stats

import randviz_kernels as rk

INF = math.inf


def truncated(mean, std, a, b):
    law = stats.truncnorm((a - mean) / std, (b - mean) / std, mean, std)
    law.support = lambda: (a, b)  # SciPy's own is off by a rounding
    return law


# Beyond 4.5 std, SciPy's incomplete gamma function is wrong for arguments above about a million.
# These laws of SciPy's differ from the true ones by less than 1e-7, and do not use it.
def gamma(concentration, rate):
    if concentration > 1e6:
        return stats.betaprime(concentration, 1e18, scale=1e18 / rate)
    return stats.gamma(concentration, scale=1 / rate)


def poisson(rate):
    return stats.binom(10**15, rate / 1e15) if rate > 1e6 else stats.poisson(rate)


LAWS = {
    rk.trunc_normal_: truncated,
    rk.gamma_: gamma,
    rk.beta_: stats.beta,
    rk.poisson_: poisson,
    rk.binomial_: stats.binom,
}
# The first of each is an everyday one. The rest lie on both sides of each switch of method.
PARAMETERS = {
    rk.trunc_normal_: [
        (0, 1, -2, 2), (0, 0.02, -2, 2), (1, 1, 0, INF), (0, 1, 0, INF), (0, 1, -INF, -2.875),
        (0, 1, 3, INF), (-40, 1, 0, 1), (0, 1, 0.25, 0.8125), (0, 1, -0.25, 0.125),
        (5, 1, 0, 2**-10),
        (0, 1, -9, -8), (0, 0.02, -0.04, 0.04), (3, 0.5, 1.875, 4.125), (0, 1, -3, 3), (2, 1, 0, 4),
    ],
    rk.gamma_: [
        (2.5, 1), (0.3, 2), (1e-4, 1), (0.01, 2.0**-60), (0.999, 1), (1, 1), (8, 1), (8.5, 1),
        (1e4, 100), (1e8, 1e8),
    ],
    rk.beta_: [
        (2, 3), (0.5, 0.5), (1e-3, 1e-3), (1e-4, 2), (3, 0.05), (1, 1), (1e5, 3e5), (1, 1e6),
    ],
    rk.poisson_: [(4,), (1e-6,), (15.99,), (16,), (300.5,), (65536,), (65537.5,), (3e7,)],
    rk.binomial_: [
        (100, 0.3), (1, 0.5), (31, 0.5), (32, 0.5), (20, 0.9), (1000, 0.98), (10**9, 1e-7),
        (10**9, 1e-8), (2**17, 0.5), (2**17 + 2, 0.5), (10**12, 0.7),
    ],
}  # fmt: skip
