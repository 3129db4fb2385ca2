"""Is it faster, and is it still right? A profiler for random-number kernels and reductions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from randviz import testing as testing
    from randviz.correctness.api import check as check
    from randviz.correctness.fit import Fit as Fit
    from randviz.errors import InputError as InputError
    from randviz.operations.operation import Operation as Operation
    from randviz.operations.parameters import Parameter as Parameter
    from randviz.operations.parameters import Rule as Rule
    from randviz.profiling.api import profile as profile
    from randviz.results.comparison import Comparison as Comparison
    from randviz.results.comparison import compare as compare
    from randviz.results.history import History as History
    from randviz.results.history import load_history as load_history
    from randviz.results.run import Run as Run
    from randviz.results.run import load as load
    from randviz.sweeping.api import sweep as sweep
    from randviz.sweeping.history import history as history
    from randviz.tracing.api import open_trace as open_trace
    from randviz.tracing.api import trace as trace
    from randviz.widgets.api import dashboard as dashboard

# Imported on first use: workers load this package in interpreters that have only torch.
_HOMES = {
    "Comparison": "results.comparison",
    "Fit": "correctness.fit",
    "History": "results.history",
    "InputError": "errors",
    "Operation": "operations.operation",
    "Parameter": "operations.parameters",
    "Rule": "operations.parameters",
    "Run": "results.run",
    "check": "correctness.api",
    "compare": "results.comparison",
    "dashboard": "widgets.api",
    "history": "sweeping.history",
    "load": "results.run",
    "load_history": "results.history",
    "open_trace": "tracing.api",
    "profile": "profiling.api",
    "sweep": "sweeping.api",
    "trace": "tracing.api",
}


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("randviz.testing")
    if name not in _HOMES:
        raise AttributeError(f"module 'randviz' has no attribute {name!r}")
    return getattr(import_module(f"randviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "testing"])
