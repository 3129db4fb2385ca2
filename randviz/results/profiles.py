"""What was seen of a program's random and reducing calls."""

import math
from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from randviz.operations.parameters import Value, with_infinities
from randviz.stored import Stored

_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Calls(Stored):
    """All those from one line that are alike. `op` and `params` are in the catalogue's terms."""

    op: str
    params: Annotated[dict[str, Value], AfterValidator(with_infinities)]
    dtype: str
    shape: tuple[NonNegativeInt, ...]
    device: str
    line: str  # "train.py:12", or empty where no code of the user's was running
    count: PositiveInt
    time_s: _Seconds
    stays: str  # why `rk.enable()` would leave them to torch; empty if it would take them

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Profile(Stored):
    program: str
    wall_s: _Seconds
    threads: PositiveInt
    ending: str = ""  # how it ended, if not normally
    was_enabled: bool = False  # it ran with `rk.enable()` already
    calls: tuple[Calls, ...] = ()  # the costliest first
    left_out: NonNegativeInt = 0  # calls that came after the list was full
