"""One point of a sweep, as plain data that any interpreter can unpickle."""

import math
from dataclasses import dataclass

from randviz.operations.parameters import Params, Value, show, with_infinities
from randviz.plan.sizes import MAX_SIZE, Shape, show_shape

LAYOUTS = {
    "contiguous": "dense and aligned",
    "strided": "every second element along the last dimension",
    "transposed": "dense, with the dimensions in reverse order",
    "misaligned": "dense, starting one element past an aligned address",
}


def series_key(op: str, device: str, dtype: str, layout: str, params: Params) -> str:
    """Names the cases that differ only in size, threads and implementation.

    It holds every parameter, so runs still match after an operation's defaults have changed.
    """
    settings = ",".join(f"{name}={show(params[name])}" for name in sorted(params))
    return f"{op}({settings}) {dtype} {layout} {device}"


@dataclass(frozen=True)
class Case:
    op: str
    impl: str  # the implementation's label
    device: str
    dtype: str
    shape: Shape
    threads: int  # 1 on a GPU
    layout: str
    params: dict[str, Value]  # all of them, defaults included
    variant: str  # what departs from the defaults, in words: "std=tensor, strided"
    series: str  # see `series_key`

    def __post_init__(self) -> None:
        if not self.shape or min(*self.shape, self.threads) < 1 or self.size > MAX_SIZE:
            raise ValueError("its shape or thread count is impossible")
        object.__setattr__(self, "params", with_infinities(self.params))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def workload(self) -> tuple[str, Shape, int]:
        """What the implementations that are compared have in common."""
        return self.series, self.shape, self.threads

    @property
    def title(self) -> str:
        place = self.device if self.on_gpu else f"cpu x{self.threads}"
        words = self.op, self.impl, self.dtype, show_shape(self.shape), place, self.variant
        return " ".join(filter(None, words))
