"""The form's compound controls: sizes and parameters."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from randviz.errors import InputError
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation
from randviz.operations.parameters import show as typed
from randviz.plan.sizes import read_sizes
from randviz.views import units
from randviz.widgets.parts import field, row, show, unseen_label

_POWERS = re.compile(r"2(?:\*\*|\^)(\d\d?)\.\.2(?:\*\*|\^)(\d\d?)(:\d+|)")
_VALUES = re.compile(r"(?:\([^)]*\)|\[[^]]*\]|[^,;])+")


class Sizes:
    """The text is what counts. The slider, in powers of two, is a quick way to write it."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.text = widgets.Text(tooltip="2**10..2**24, 2**10..2**24:4 by fours, 1M or 200x300")
        self.slider = widgets.IntRangeSlider(min=3, max=32, readout=False)
        self.view = field("Sizes", self.slider, unseen_label(self.text, "Sizes"), name="sizes")
        self._typing = False
        self.slider.observe(self._slid, "value")
        self.text.observe(self._typed, "value")
        self.text.observe(lambda _: changed(), "value")

    def _slid(self, _: object) -> None:
        if not self._typing:
            found = _POWERS.fullmatch(self.text.value)
            first, last = self.slider.value
            self.text.value = f"2**{first}..2**{last}{found[3] if found else ''}"

    def _typed(self, _: object) -> None:
        """The slider spans the sizes, however they were written."""
        try:
            shapes = read_sizes(self.text.value)
        except InputError:  # the plan reports it
            return
        powers = (round(math.log2(math.prod(shapes[end]))) for end in (0, -1))
        self._typing = True
        self.slider.value = [min(max(p, self.slider.min), self.slider.max) for p in powers]
        self._typing = False


class Parameters:
    """A box for each parameter of the chosen operations. Several values make an axis."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.boxes: dict[str, Any] = {}
        self._row, self._changed = row(), changed
        self.view = field("Parameters", self._row, name="params")

    def offer(self, ops: Sequence[Operation], dtypes: Sequence[str]) -> None:
        names = list(dict.fromkeys(name for op in ops for name in op.params))
        for name in names:
            if name not in self.boxes:
                self.boxes[name] = widgets.Text(description=name)
                self.boxes[name].observe(lambda _: self._changed(), "value")
            alike = [op.params[name] for op in ops if name in op.params]
            defaults = (typed(p.default_for(DTYPES[dtype])) for p in alike for dtype in dtypes)
            forms = ', "tensor" or "expanded"' * any(p.tensor_range for p in alike)
            self.boxes[name].placeholder = units.some_of(defaults, separator=" or ")
            self.boxes[name].tooltip = f"One value or several, with commas{forms}"
        self._row.children = [self.boxes[name] for name in names]
        show(self.view, names)

    @property
    def values(self) -> dict[str, list[str]]:
        return {
            box.description: values
            for box in self._row.children
            if (values := [text.strip() for text in _VALUES.findall(box.value) if text.strip()])
        }
