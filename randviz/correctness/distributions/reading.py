"""Reads a distribution as the user gave it: frozen SciPy, SciPy's newer classes, or torch's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy import stats

from randviz.correctness.distributions.categories import Categories, choice_of
from randviz.correctness.distributions.huge_laws import stand_in
from randviz.correctness.distributions.law import Law
from randviz.correctness.distributions.slow_laws import Tabulated, quickened
from randviz.correctness.distributions.torch_laws import TorchMethods, scipy_twin
from randviz.errors import InputError
from randviz.operations.bare_laws import spelling
from randviz.operations.choice_laws import Choice
from randviz.operations.dtypes import DType
from randviz.operations.ranges import IntegerRange, RealRange

_EXACT_INTEGERS = 2**52  # float64 holds every half-integer below this


@dataclass(frozen=True)
class Distribution:
    """`freeze(**arguments)` has SciPy's cdf, sf, ppf, isf and support. Arguments may be arrays."""

    name: str
    freeze: Callable[..., Any]
    arguments: dict[str, Any]
    discrete: bool
    fixed_shape: tuple[int, ...] = ()  # of arrays inside `freeze`, which cannot be cut into pieces
    categories: Categories | None = None  # for a draw from each row of a table

    @property
    def arrays(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if np.ndim(value)}

    @property
    def shape(self) -> tuple[int, ...]:
        """Empty if every element has the same law."""
        return np.broadcast_shapes(self.fixed_shape, *map(np.shape, self.arrays.values()))

    def frozen(self, **changes: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.freeze(**self.arguments | changes)


def read_distribution(given: Any) -> Distribution | RealRange | IntegerRange:
    if isinstance(given, RealRange | IntegerRange):
        return given
    if isinstance(given, Choice):
        table = Categories(given)
        return Distribution("Categorical", lambda row: table, {"row": given.rows}, True, (), table)
    if isinstance(given, torch.distributions.Distribution):
        return _from_torch(given)
    if isinstance(given, stats.rv_continuous | stats.rv_discrete) and not given.numargs:
        given = given()
    if isinstance(family := getattr(given, "dist", None), stats.rv_continuous | stats.rv_discrete):
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        arguments = dict(zip(names, given.args, strict=False)) | given.kwds
        plain = {name: _plain(value) for name, value in arguments.items()}
        return Distribution(spelling(given), family, plain, isinstance(family, stats.rv_discrete))
    if hasattr(given, "iccdf") and not isinstance(given, type):
        discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(given).__mro__)
        shape = np.shape(given.support()[0])
        return Distribution(spelling(given), lambda: _NewerSciPy(given), {}, discrete, shape)
    raise InputError(
        f"the law cannot be a {type(given).__name__}; give a one-dimensional distribution from "
        "scipy.stats or torch.distributions, or use like= with a function that draws from it"
    )


def _from_torch(given: Any) -> Distribution:
    while isinstance(given, torch.distributions.Independent):
        given = given.base_dist
    name = type(given).__name__
    if given.event_shape:
        raise InputError(
            f"{name} is a law of vectors; use like= with its sampler, or observe= to turn a result "
            "into independent values"
        )
    if isinstance(given, torch.distributions.Categorical):
        twin = choice_of(given)
    else:
        twin = scipy_twin(given)
    if isinstance(twin, Choice) and len(twin.mass) == 1:  # every element has the same law
        listed = Tabulated.listing(np.arange(twin.mass.size, dtype=np.float64), twin.mass[0])
        return Distribution(name, lambda: listed, {}, discrete=True)
    if twin is not None:
        found = read_distribution(twin)
        assert isinstance(found, Distribution)
        return found
    methods = TorchMethods(given)
    return Distribution(name, lambda: methods, {}, False, tuple(given.batch_shape))


def _plain(value: Any) -> Any:
    """An array, or a number if all its elements are the same."""
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().double()
    array = np.asarray(value)
    if not array.size or (array == array.flat[0]).all():
        return array.flat[0].item() if array.size and array.dtype != object else value
    return array


@dataclass(frozen=True)
class _NewerSciPy:
    law: Any

    def __getattr__(self, name: str) -> Any:
        newer = {"sf": "ccdf", "ppf": "icdf", "isf": "iccdf"}
        return getattr(self.law, newer.get(name, name))


def one_law(given: Distribution | RealRange | IntegerRange, dtype: DType) -> Law:
    """For a distribution that is the same for every element."""
    if isinstance(given, RealRange):
        uniform = read_distribution(stats.uniform(given.low, given.high - given.low))
        return replace(one_law(uniform, dtype), low=given.low, high=given.high, open_high=True)
    if isinstance(given, IntegerRange):
        far = dtype.kind == "int" and abs(given.low) > _EXACT_INTEGERS > given.high - given.low
        origin = given.low * far
        frozen = stats.randint(float(given.low - origin), float(given.high - origin))
        return Law(frozen, True, given.low, given.high - 1, origin=origin)
    frozen = given.frozen()
    with np.errstate(all="ignore"):
        low, high = (np.asarray(end).item() for end in frozen.support())
    if math.isnan(low):
        raise InputError(
            f"{given.name} is not one valid law; give each argument as a finite number within the "
            "range that its library documents"
        )
    family = getattr(frozen, "dist", None)
    evaluated = frozen
    if family is not None:
        evaluated = stand_in(family.name, given.arguments) or quickened(frozen)
    if isinstance(evaluated, Tabulated) and evaluated.complete:
        low, high = evaluated.values[[0, -1]].tolist()
    elif given.discrete and (certain := [x for x in (low, high) if _is_certain(frozen, x)]):
        low = high = certain[0]  # such as Bernoulli with p = 0
    # A log-normal value is 0 only by underflow.
    open_low = getattr(family, "name", "") == "lognorm"
    law = Law(evaluated, given.discrete, low, high, open_low, written=given)
    if not math.isfinite(law.median):
        raise InputError(f"{given.name} is too wide to evaluate in float64; use a smaller scale")
    return law


def _is_certain(frozen: Any, x: float) -> bool:
    return math.isfinite(x) and frozen.cdf(x - 1) == 0 and frozen.sf(x) == 0
