"""The awkward parameters of each law that needs a loop, with SciPy's distribution for them."""

import math

import randviz_kernels as rk
from randviz.operations.catalogue import OPERATIONS

INF = math.inf


LAWS = {
    getattr(rk, f"{op}_"): OPERATIONS[op].law
    for op in ("trunc_normal", "gamma", "beta", "poisson", "binomial")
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
