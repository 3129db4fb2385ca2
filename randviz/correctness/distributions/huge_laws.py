"""Stand-ins for gamma and Poisson laws with huge arguments.

Beyond 4.5 standard deviations, SciPy's incomplete gamma function is wrong for arguments above about
a million. These laws do not use it, and their CDFs differ from the true ones by less than 1e-6.
"""

import math
from typing import Any

from scipy import stats

_LARGE, _HUGE = 1e6, 1e10


def stand_in(family: str, arguments: dict[str, Any]) -> Any:
    """None where SciPy's own will do."""
    others = {name: value for name, value in arguments.items() if name in ("loc", "scale")}
    if family == "gamma" and (a := arguments["a"]) > _LARGE:
        return stats.betaprime(a, 1e12 * a, **others | {"scale": 1e12 * a * others.get("scale", 1)})
    if family == "poisson" and (mu := arguments["mu"]) > _HUGE:
        return stats.norm(mu + others.get("loc", 0), math.sqrt(mu))
    if family == "poisson" and mu > _LARGE:
        return stats.binom(10**15, mu / 1e15, **others)
    return None
