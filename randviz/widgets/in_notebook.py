"""Ties a dashboard to its notebook: to its cell, to the stop button and to the saved file."""

import signal
import uuid
from typing import Any

from IPython.display import DisplayHandle, display
from markupsafe import Markup

from randviz.sweeping.notebook import notebook_shell
from randviz.views.markup import render, with_scripts
from randviz.widgets.board import Dashboard
from randviz.widgets.runner import in_background


def attach(board: Dashboard) -> None:
    if shell := notebook_shell():
        _follow_cells(board, shell)
        _follow_stop_button(board, shell.kernel)
        board._ipython_display_ = _Snapshot(board).display


def _follow_cells(board: Dashboard, shell: Any) -> None:
    own_cell = shell.kernel.get_parent().get("metadata", {}).get("cellId")

    def before(cell: Any) -> None:
        if own_cell and cell.cell_id == own_cell:  # its output, and so Cancel, is about to go
            board.pause()

    def after(result: Any) -> None:
        if result and isinstance(result.error_in_exec, KeyboardInterrupt):
            board.cancel()
        board.code.look_soon()

    shell.events.register("pre_run_cell", before)
    shell.events.register("post_run_cell", after)


def _follow_stop_button(board: Dashboard, kernel: Any) -> None:
    """Between cells ipykernel ignores interrupts, by putting this saved handler back."""
    earlier = getattr(kernel, "saved_sigint_handler", signal.SIG_IGN)

    def interrupted(*details: Any) -> None:
        in_background(board.cancel)
        if callable(earlier):
            earlier(*details)

    kernel.saved_sigint_handler = interrupted


class _Snapshot:
    """A second output, of plain HTML: a widget leaves nothing in a saved notebook."""

    def __init__(self, board: Dashboard) -> None:
        self._board, self._output, self._id = board, DisplayHandle(), uuid.uuid4().hex
        self._bundle = self._bundle_of(Markup(), "")
        self._displayed = False
        board.add_class(f"rv-board-{self._id}")
        board.panel.on_page = self._update

    def display(self) -> None:
        display(self._board._repr_mimebundle_(), raw=True)
        self._output.display(self._bundle, raw=True)
        self._displayed = True
        self._board.code.look()

    def _update(self, page: Markup, name: str) -> None:
        self._bundle = self._bundle_of(with_scripts(page) if name else Markup(), name)
        if self._displayed:
            self._output.update(self._bundle, raw=True)

    def _bundle_of(self, body: Markup, name: str) -> dict[str, str]:
        return {"text/html": str(render("snapshot", self._id, body, name))}
