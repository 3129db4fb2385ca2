"""Assertions for a test suite. Each fails with the reasons as its message."""

from typing import Any

from randviz.correctness.api import check
from randviz.errors import InputError
from randviz.operations.catalogue import is_builtin
from randviz.plan.sizes import read_share
from randviz.results import gates
from randviz.results.run import Run
from randviz.sources.operations import read_operations
from randviz.sweeping.api import sweep


def assert_fits(source: Any, law: Any, *arguments: Any, **options: Any) -> Any:
    """Takes the arguments of `randviz.check`, and returns its result if `pass` or `coarse`.

    `seed` is 0 unless it is given, so that a test repeats.
    """
    __tracebackhide__ = True  # for pytest
    options.setdefault("seed", 0)
    result = check(source, law, *arguments, **options)
    if not result:
        fits = result if isinstance(result, tuple) else [result]
        raise AssertionError("\n".join(str(fit) for fit in fits if not fit))
    return result


def assert_not_slower(
    source: Any,
    op: Any,
    baseline: Any = None,
    *,
    allowed: str | float = "5%",
    fail_on_unclear: bool = False,
    **options: Any,
) -> Run:
    """Sweeps `source` beside `baseline`, and returns the Run if it is right and no slower.

    Args:
        source: An implementation, as in `randviz.sweep`.
        op: The operation.
        baseline: Another implementation. By default torch, or your operation's trusted function.
        allowed: The slowdown to let pass: "5%", or 0.05.
        fail_on_unclear: Whether to fail also where a larger slowdown could not be ruled out.
        options: For `randviz.sweep`. With `fit=False` the output is not checked.
    """
    __tracebackhide__ = True
    allowance = read_share(allowed, "allowed")
    if baseline is None:
        first = read_operations(op, options.get("params") or ())[0].operation
        if not is_builtin(first) and first.trusted is None:
            raise InputError(f"{first.name} has no implementation of its own; give a baseline")
        baseline = "torch" if is_builtin(first) else first.oracle
    impls = {"baseline": baseline, "candidate": source}
    options.setdefault("progress", False)
    run = sweep(op, impls=impls, baseline="baseline", **options)
    reasons = gates.slowdowns(run, allowance, fail_on_unclear)
    # A fault of the baseline's is not the candidate's.
    reasons += gates.failed_fits(run, only="candidate") if run.plan.fit else []
    if reasons:
        raise AssertionError("\n".join(dict.fromkeys(reasons)))
    return run
