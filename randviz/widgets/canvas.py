"""The part of the dashboard that shows a page from randviz.views."""

import threading
from collections.abc import Callable
from typing import Any

import anywidget
from traitlets import Int, Unicode

from randviz.views.assets import packed_plotly, static
from randviz.widgets.parts import own_static

DRAW_TIMEOUT_S = 1.0  # a hidden tab draws nothing, and a busy kernel hears no answer


class Canvas(anywidget.AnyWidget):  # type: ignore[misc]
    """The page is all in `html`, so it is back after a reload."""

    _esm = static("figures.js") + own_static("canvas.js")
    _css = static("page.css") + own_static("board.css")
    html = Unicode().tag(sync=True)
    picked = Int(None, allow_none=True).tag(sync=True)  # the point that is outlined

    def __init__(self, on_ready: Callable[[], None], on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self.drawn, self._viewed, self._has_plotly = threading.Event(), False, False

        def receive(widget: object, message: dict[str, Any], buffers: object) -> None:
            if "plotly" in message:
                self._send_plotly()
            elif "point" in message:
                on_pick(message["point"])
            elif "drawn" in message:
                self.drawn.set()
            else:
                self._viewed = self._has_plotly = True
                on_ready()

        self.on_msg(receive)

    def draw(self, page: str) -> None:
        """Returns once the browser has drawn it."""
        if not self._has_plotly:  # the browser's request may be waiting behind a running cell
            self._send_plotly()
        if page != self.html:
            self.drawn.clear()
            self.html = page
            self.drawn.wait(DRAW_TIMEOUT_S * self._viewed)

    def reveal(self, selector: str) -> None:
        self.send({"reveal": selector})

    def _send_plotly(self) -> None:
        self._has_plotly = True
        self.send({"plotly": True}, [packed_plotly()])
