"""The few widgets that ipywidgets lacks, and the pieces that every panel is built from."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anywidget
import ipywidgets as widgets
from traitlets import Bool, Dict, List, Unicode

from randviz.errors import InputError
from randviz.views.assets import static
from randviz.views.blocks import Tone

_FIXED = ("_esm", "_css", "children", "layout", "style")  # traits that `resend` leaves out


def own_static(name: str) -> str:
    return static(name, "randviz.widgets")


class Chips(anywidget.AnyWidget):  # type: ignore[misc]
    """Toggles. An option with an entry in `reasons` is greyed, and shows that reason."""

    _esm = own_static("chips.js")
    label = Unicode().tag(sync=True)
    multiple = Bool(True).tag(sync=True)
    options = List(Unicode()).tag(sync=True)
    value = List(Unicode()).tag(sync=True)
    reasons = Dict(Unicode()).tag(sync=True)
    hints = Dict(Unicode()).tag(sync=True)
    colours = Dict(Unicode()).tag(sync=True)
    headings = Dict(Unicode()).tag(sync=True)  # over the options that start a group
    removable = List(Unicode()).tag(sync=True)

    def on_remove(self, remove: Callable[[str], None]) -> None:
        self.on_msg(lambda _, message, __: remove(message["remove"]))

    @property
    def chosen(self) -> list[str]:
        """A greyed option counts again once it is valid again."""
        return [name for name in self.options if name in self.value and name not in self.reasons]


class Entry(anywidget.AnyWidget):  # type: ignore[misc]
    """A box with buttons. `use` gets the text and the button's name; what it raises is shown."""

    _esm = own_static("entry.js")
    label = Unicode().tag(sync=True)
    placeholder = Unicode().tag(sync=True)
    actions = Dict(Unicode()).tag(sync=True)  # each button's name and tooltip
    options = List(Unicode()).tag(sync=True)

    def __init__(
        self, label: str, placeholder: str, actions: dict[str, str], use: Callable[[str, str], None]
    ) -> None:
        super().__init__(label=label, placeholder=placeholder, actions=actions)
        self._use = use
        self.on_msg(lambda _, message, __: self.submit(message["text"], message["action"]))

    def submit(self, text: str, action: str = "") -> str:
        """Returns the error, if there is one."""
        problem = ""
        try:
            self._use(text, action or next(iter(self.actions)))
        except Exception as error:
            problem = _words_for(error)
        self.send({"text": text, "error": problem})
        return problem


class Downloads(anywidget.AnyWidget):  # type: ignore[misc]
    """A button for each format. `make` turns a format into the names and texts of files."""

    _esm = own_static("downloads.js")
    formats = List(Unicode()).tag(sync=True)

    def __init__(self, formats: list[str], make: Callable[[str], dict[str, str]]) -> None:
        super().__init__(formats=formats)

        def receive(widget: object, message: dict[str, Any], buffers: object) -> None:
            for name, text in make(message["format"]).items():
                self.send({"view": message["view"], "name": name}, [text.encode()])

        self.on_msg(receive)


class Message(widgets.HTML):  # type: ignore[misc]
    """A line of plain text."""

    def __init__(self, *classes: str) -> None:
        super().__init__(_dom_classes=["rv-message", "mathjax_ignore", "tex2jax_ignore", *classes])
        self.text = ""

    def say(self, text: str = "", tone: Tone = "quiet") -> None:
        self.text = text
        self.value = text and self._markup(html.escape(text), tone)

    def _markup(self, escaped: str, tone: Tone) -> str:
        return f'<span class="rv-{tone}">{escaped}</span>'

    @contextmanager
    def catching(self, reword: Callable[[str], str] = str) -> Iterator[None]:
        """Shows what goes wrong inside. In a widget's callback, nobody would see it raised."""
        try:
            yield
        except Exception as error:
            self.say(reword(_words_for(error)), "bad")


class Notice(Message):
    """Lines after the first are a compiler's output or a traceback, and can be folded away."""

    def __init__(self, *classes: str) -> None:
        super().__init__("rv-notice", *classes)

    def _markup(self, escaped: str, tone: Tone) -> str:
        first, _, rest = escaped.partition("\n")
        if not rest:
            return super()._markup(first, tone)
        output = f'<pre tabindex="0">{rest}</pre>'
        return f'<details class="rv-{tone}" open><summary>{first}</summary>{output}</details>'


def _words_for(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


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


def unseen_label(control: Any, label: str) -> Any:
    """Names a control for screen readers, where a field's title names it for the eye."""
    control.description = label
    return control.add_class("rv-unseen-label")


def resend(*parts: Any) -> None:
    """Sends the state of these widgets, and of all within them, to the browser again."""
    for part in parts:
        part.send_state([key for key in part.keys if key not in _FIXED])
        part.layout.send_state(["display", "visibility"])
        resend(*getattr(part, "children", ()))


def show(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"
