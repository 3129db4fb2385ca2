"""What a sampler requires of its parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any


class Rule:
    """Parameter `name` must be `needed`, as in `Rule("b", "above a", lambda a, b: b > a)`.

    The arguments of `holds` name the parameters that it tests. It is called with numbers, with a
    formula's values and with tensors, so it joins comparisons with & and |. NaN must fail it.
    """

    def __init__(self, name: str, needed: str, holds: Callable[..., Any]) -> None:
        self.name, self.needed, self._holds = name, needed, holds
        self.reads = tuple(inspect.signature(holds).parameters)
        if name not in self.reads:
            raise ValueError(f"the rule for {name} must take {name}, not only {self.reads}")

    def holds(self, values: Mapping[str, Any]) -> Any:
        return self._holds(*(values[name] for name in self.reads))

    def error(self, values: Mapping[str, Any], in_tensor: bool = False) -> ValueError:
        """For numbers that break the rule."""
        others = ", ".join(f"{name} is {values[name]}" for name in self.reads if name != self.name)
        return ValueError(
            f"{self.name} must be {self.needed}{' throughout' * in_tensor}, "
            f"not {values[self.name]}{others and f' where {others}'}"
        )


def within(name: str, low: float, high: float) -> Rule:
    """From low to high, both included."""
    return _of_one(name, f"from {low:g} to {high:g}", lambda x: (x >= low) & (x <= high))


def positive(name: str) -> Rule:
    # For CUDA, LLVM turns the plain pair of comparisons into six integer instructions.
    return _of_one(name, "positive and finite", lambda x: x * 0.5 < x)


def finite(name: str) -> Rule:
    return _of_one(name, "finite", lambda x: abs(x) < float("inf"))


def _of_one(name: str, needed: str, holds: Callable[[Any], Any]) -> Rule:
    parameter = inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY)
    holds.__signature__ = inspect.Signature([parameter])  # type: ignore[attr-defined]
    return Rule(name, needed, holds)


def require(condition: bool, name: str, value: float, needed: str) -> None:
    """For checks that depend on the dtype, and so apply to numbers alone."""
    if not condition:
        raise ValueError(f"{name} must be {needed}, not {value}")
