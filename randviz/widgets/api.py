"""`randviz.dashboard`."""

from typing import Any

from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.plan.sizes import show_shape
from randviz.widgets.board import Dashboard
from randviz.widgets.in_notebook import attach
from randviz.widgets.present_code import implementation_readers, operation_readers


def dashboard(
    impls: Any = None,
    *,
    ops: Any = None,
    study: str | None = None,
    dtypes: Any = None,
    sizes: Any = None,
) -> Dashboard:
    """The dashboard, as a widget to leave at the end of a cell. Its `run` is the Run on show.

    Args:
        impls: Your own implementations, as `sweep` takes them. They start selected. Each Run uses
            a function's latest definition.
        ops: Operations, your own included. They start selected too.
        study, dtypes, sizes: What else starts selected, as `sweep` takes them.
    """
    board = build(impls, ops, study, dtypes, sizes)
    attach(board)
    return board


def build(
    impls: Any = None, ops: Any = None, study: Any = None, dtypes: Any = None, sizes: Any = None
) -> Dashboard:
    """The dashboard, with no ties to a notebook."""
    own = {} if impls is None else implementation_readers(impls)
    own_ops = [] if ops is None else operation_readers(ops)
    chosen = [read() for read in own_ops]
    # The user's own function may be still to come, so one that takes anything stands in for it.
    plan = make_job(
        Selection(chosen or None, study, dtypes, sizes, impls=lambda *_, **__: None)
    ).plan
    board = Dashboard(own, own_ops)
    form = board.form
    form.ops.value = list(dict.fromkeys(case.op for case in plan.cases))
    form.study.value = plan.study or ""
    form.dtypes.value = list(dict.fromkeys(case.dtype for case in plan.cases))
    if sizes is not None:
        shapes = dict.fromkeys(show_shape(case.shape) for case in plan.cases)
        form.sizes.text.value = sizes if isinstance(sizes, str) else ", ".join(shapes)
    return board
