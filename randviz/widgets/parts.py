"""The few widgets that ipywidgets lacks, and the pieces that every panel is built from."""

import html
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anywidget
import ipywidgets as widgets
from traitlets import Bool, Dict, List, Unicode

from randviz.errors import InputError
from randviz.views.assets import packed_plotly, static
from randviz.views.blocks import Tone

_HERE = "randviz.widgets"
DRAW_TIMEOUT_S = 1.0  # a hidden tab draws nothing, and a busy kernel hears no answer


class Chips(anywidget.AnyWidget):  # type: ignore[misc]
    """Toggles. An option with an entry in `reasons` is greyed, and shows that reason."""

    _esm = static("chips.js", _HERE)
    label = Unicode().tag(sync=True)
    multiple = Bool(True).tag(sync=True)
    options = List(Unicode()).tag(sync=True)
    value = List(Unicode()).tag(sync=True)
    reasons = Dict(Unicode()).tag(sync=True)
    hints = Dict(Unicode()).tag(sync=True)
    colours = Dict(Unicode()).tag(sync=True)

    @property
    def chosen(self) -> list[str]:
        """A greyed option counts again once it is valid again."""
        return [name for name in self.options if name in self.value and name not in self.reasons]


class Canvas(anywidget.AnyWidget):  # type: ignore[misc]
    """Shows a page from randviz.views. It is all in `html`, so it is back after a reload."""

    _esm = static("figures.js") + static("canvas.js", _HERE)
    _css = static("page.css") + static("board.css", _HERE)
    html = Unicode().tag(sync=True)

    def __init__(self, on_ready: Callable[[], None], on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self.drawn, self._viewed = threading.Event(), False

        def receive(widget: object, message: dict[str, Any], buffers: object) -> None:
            if "view" in message:
                self.send(message, [packed_plotly()])
            elif "point" in message:
                on_pick(message["point"])
            elif "drawn" in message:
                self.drawn.set()
            else:
                self._viewed = True
                on_ready()

        self.on_msg(receive)

    def draw(self, page: str) -> None:
        """Returns once the browser has drawn it."""
        if page != self.html:
            self.drawn.clear()
            self.html = page
            self.drawn.wait(DRAW_TIMEOUT_S * self._viewed)


class Downloads(anywidget.AnyWidget):  # type: ignore[misc]
    """A button for each format. `make` turns a format into a file's name and text."""

    _esm = static("downloads.js", _HERE)
    formats = List(Unicode()).tag(sync=True)

    def __init__(self, formats: list[str], make: Callable[[str], tuple[str, str]]) -> None:
        super().__init__(formats=formats)

        def receive(widget: object, message: dict[str, Any], buffers: object) -> None:
            name, text = make(message["format"])
            self.send({"view": message["view"], "name": name}, [text.encode()])

        self.on_msg(receive)


class Message(widgets.HTML):  # type: ignore[misc]
    """A line of plain text."""

    def __init__(self, *classes: str) -> None:
        super().__init__(_dom_classes=["rv-message", "mathjax_ignore", "tex2jax_ignore", *classes])
        self.text = ""

    def say(self, text: str = "", tone: Tone = "quiet") -> None:
        self.text = text
        self.value = text and f'<span class="rv-{tone}">{html.escape(text)}</span>'

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Shows what goes wrong inside. In a widget's callback, nobody would see it raised."""
        try:
            yield
        except InputError as error:
            self.say(str(error), "bad")
        except Exception as error:
            self.say(f"{type(error).__name__}: {error}", "bad")


def button(text: str, action: Callable[[], object], tooltip: str = "") -> Any:
    made = widgets.Button(description=text, tooltip=tooltip)
    made.on_click(lambda _: action())
    return made


def box(name: str, *children: Any, across: bool = False) -> Any:
    classes = [f"rv-{word}" for word in name.split()]
    return (widgets.HBox if across else widgets.VBox)(children, _dom_classes=classes)


def row(*children: Any) -> Any:
    return box("row", *children, across=True)


def field(title: str, *children: Any, name: str = "") -> Any:
    return box(f"field {name}", widgets.HTML(title, _dom_classes=["rv-title"]), *children)


def show(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"
