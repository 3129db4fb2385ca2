"""The reductions, by the names that plans, kernels and torch's operator know them by."""

from . import moments, norms, sums
from .logsumexp import LOGSUMEXP

REDUCTIONS = {
    "sum": sums.SUM,
    "mean": sums.MEAN,
    "sum_scaled": sums.SUM_SCALED,
    "mean_scaled": sums.MEAN_SCALED,
    "var": moments.spread(root=False, with_mean=False),
    "std": moments.spread(root=True, with_mean=False),
    "var_mean": moments.spread(root=False, with_mean=True),
    "std_mean": moments.spread(root=True, with_mean=True),
    "norm1": norms.NORM1,
    "norm2": norms.NORM2,
    "norm2_scaled": norms.NORM2_SCALED,
    "norm_inf": norms.NORM_INF,
    "logsumexp": LOGSUMEXP,
}
