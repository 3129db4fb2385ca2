"""One of torch's operators, and when and how a kernel takes its place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..dtypes import FLOATS, dtype_name
from ..runtime import guards, internals
from .tally import COUNTS

TOO_SMALL = "too small"
SLOWER = "no faster"
REFUSED = "unusual arguments"

Args = tuple[Any, ...]
Kwargs = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Route:
    """`take` and `objection` have the operator's arguments. `objection` gives a reason, or "".

    `least` has the fewest elements at which the kernel gains, for each type of device on which it
    does. They are counted in the first argument, or by `size`.
    """

    op: str
    take: Callable[..., Any]
    least: Mapping[str, int]
    objection: Callable[..., str] = lambda *args, **kwargs: ""
    dtypes: tuple[torch.dtype, ...] = FLOATS
    size: Callable[..., int] | None = None
    is_composite: bool = False  # torch has no kernel for it, and builds it from other operators

    @property
    def name(self) -> str:
        return self.op.partition(".")[0]

    def why_not(self, device: str, args: Args, kwargs: Kwargs) -> str:
        """It depends on the call alone, so that a seeded program repeats."""
        if device not in self.least:
            return SLOWER
        if (self.size(*args, **kwargs) if self.size else args[0].numel()) < self.least[device]:
            return TOO_SMALL
        if internals.is_in_forward_mode():
            return "forward-mode differentiation"
        for x in (*args, *kwargs.values()):
            if isinstance(x, Tensor) and x.dtype not in self.dtypes:
                return f"dtype {dtype_name(x.dtype)}"
        return self.objection(*args, **kwargs)

    def attempt(self, device: str, args: Args, kwargs: Kwargs) -> Any:
        """The kernel's result, or None if the call stays with torch. Either way it is counted."""
        result = None
        if not (reason := self.why_not(device, args, kwargs)):
            try:
                result = self.take(*args, **kwargs)
            except (TypeError, ValueError, IndexError):  # torch has its own answer, or error
                reason = REFUSED
            except Exception as error:  # such as a missing compiler, which torch does not need
                reason = f"the kernel raised {type(error).__name__}: {str(error)[:80]}"
        COUNTS[self.name, device, reason] += 1
        return result


def plain(x: Any) -> Any:
    """Autograd and the version counter have been dealt with, so a kernel gets just the memory."""
    return x.data if isinstance(x, Tensor) else x


def as_torch_checks(x: Tensor) -> Any:
    """The `validate` that reports a bad value when torch would: on a GPU, without waiting."""
    return guards.ON_DEVICE if x.is_cuda else True


# `watcher(route, device, args, kwargs, call)` returns what `call()` does.
Watcher = Callable[[Route, str, Args, Kwargs, Callable[[], Any]], Any]
