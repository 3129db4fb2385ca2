"""`randviz.dashboard`."""

from typing import Any

from randviz.catalogue.dtypes import find_dtype
from randviz.catalogue.operations import find_operation
from randviz.catalogue.studies import find_study
from randviz.errors import InputError
from randviz.plan.labels import read_impls
from randviz.plan.selection import listed
from randviz.plan.sizes import read_sizes, show_shape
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
        ops, study, dtypes, sizes: What else starts selected, as `sweep` takes them.
    """
    if study and ops:
        raise InputError(f"study {study} has its own operations; give one or the other")
    board = Dashboard({} if impls is None else read_impls(impls))
    form = board.form
    if study:
        form.study.value = find_study(study).name
    if ops:
        form.ops.value = [find_operation(name).name for name in listed(ops)]
    if dtypes:
        form.dtypes.value = [find_dtype(name).name for name in listed(dtypes)]
    if sizes:
        shapes = ", ".join(map(show_shape, read_sizes(sizes)))
        form.sizes.text.value = sizes if isinstance(sizes, str) else shapes
    return board
