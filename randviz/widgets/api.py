"""`randviz.dashboard`."""

from typing import Any

from randviz.plan.build import make_job
from randviz.plan.selection import Selection
from randviz.plan.sizes import show_shape
from randviz.sources.labels import read_impls
from randviz.sources.operations import read_operations
from randviz.widgets.board import Dashboard


def dashboard(
    impls: Any = None,
    *,
    ops: Any = None,
    study: str | None = None,
    dtypes: Any = None,
    sizes: Any = None,
) -> Dashboard:
    """The dashboard, as a widget to leave at the end of a cell. Its `run` is the latest Run.

    Args:
        impls: Your own implementations, as `sweep` takes them. They start selected.
        ops: Operations, your own included. They start selected too.
        study, dtypes, sizes: What else starts selected, as `sweep` takes them.
    """
    own = {} if impls is None else read_impls(impls)
    chosen = [] if ops is None else read_operations(ops)
    # The user's own function may be still to come, so one that takes anything stands in for it.
    plan = make_job(
        Selection(chosen or None, study, dtypes, sizes, impls=lambda *_, **__: None)
    ).plan
    board = Dashboard(own, chosen)
    form = board.form
    form.study.value = plan.study or ""
    form.ops.value = list(dict.fromkeys(case.op for case in plan.cases))
    form.dtypes.value = list(dict.fromkeys(case.dtype for case in plan.cases))
    if sizes is not None:
        shapes = dict.fromkeys(show_shape(case.shape) for case in plan.cases)
        form.sizes.text.value = sizes if isinstance(sizes, str) else ", ".join(shapes)
    return board
