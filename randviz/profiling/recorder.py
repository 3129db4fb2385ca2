"""Counts and times torch's calls while a program runs."""

import site
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import torch

import randviz
import randviz_kernels
from randviz.operations.parameters import is_plain
from randviz.privacy import without_home
from randviz.profiling.naming import named
from randviz.results.profiles import Calls, Profile
from randviz_kernels.dtypes import dtype_name
from randviz_kernels.routing import switch
from randviz_kernels.routing.route import Args, Kwargs, Route
from randviz_kernels.runtime.guards import PLAIN

MOST_KINDS = 5_000  # of call; a program whose shapes never repeat would have no end of them
# A pair of CUDA events costs the host about 15 us, so after the first few calls most go untimed.
_FIRST_TIMED, _THEN_EVERY = 4, 16
_LIBRARIES = (
    "<frozen",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    *(f"{Path(str(module.__file__)).parent}/" for module in (torch, randviz, randviz_kernels)),
)


@dataclass
class _Kind:
    """The calls from one line that are alike. `first` has their description."""

    first: dict[str, Any]
    ranges: dict[str, Any]  # the least and greatest value of each tensor parameter, the first time
    count: int = 0
    timed: int = 0
    first_s: float = 0  # kept apart, since it may have loaded or compiled a kernel
    later_s: float = 0
    events: list[tuple[Any, Any]] = field(default_factory=list)

    def add(self, time_s: float) -> None:
        if self.timed:
            self.later_s += time_s
        else:
            self.first_s = time_s
        self.timed += 1

    def settle(self, wait: bool) -> None:
        """Read what the GPU has finished, or else wait for it all."""
        while self.events and (wait or self.events[0][1].query()):
            start, end = self.events.pop(0)
            end.synchronize()
            self.add(start.elapsed_time(end) / 1e3)
        for name in list(self.ranges) if wait or self.first["device"] == "cpu" else ():
            least, most = map(float, self.ranges.pop(name))
            if least == most:
                self.first["params"][name] = least

    @property
    def time_s(self) -> float:
        each_s = self.later_s / (self.timed - 1) if self.timed > 1 else self.first_s
        return self.first_s + each_s * (self.count - 1)


class Recorder:
    """A watcher of the kernels' routes. It sees only the outermost of nested calls."""

    def __init__(self, program: str) -> None:
        self._program, self._start = program, time.perf_counter()
        self._kinds: dict[Any, _Kind] = {}
        self._inside, self._left_out, self._was_enabled = threading.local(), 0, False

    def __call__(
        self, route: Route, device: str, args: Args, kwargs: Kwargs, call: Callable[[], Any]
    ) -> Any:
        if getattr(self._inside, "value", False):
            return call()
        self._inside.value = True
        try:
            kind = self._kind(route, device, args, kwargs)
            self._inside.value = kind is not None
            return call() if kind is None else _timed(kind, device, call)
        finally:
            self._inside.value = False

    def profile(self, ending: str = "", wait: bool = True) -> Profile:
        """Without `wait` it leaves the GPU alone, so another thread may call it."""
        kinds = [kind for kind in list(self._kinds.values()) if kind.count]
        try:
            for kind in kinds if wait else ():
                kind.settle(wait)
        except RuntimeError:  # the program broke the GPU's context; the counts still hold
            pass
        calls = [Calls(**kind.first, count=kind.count, time_s=kind.time_s) for kind in kinds]
        return Profile(
            program=self._program,
            wall_s=time.perf_counter() - self._start,
            threads=torch.get_num_threads(),
            ending=without_home(ending),
            was_enabled=self._was_enabled,
            calls=tuple(sorted(calls, key=lambda each: -each.time_s)),
            left_out=self._left_out,
        )

    def _kind(self, route: Route, device: str, args: Args, kwargs: Kwargs) -> _Kind | None:
        if route.is_composite and route.objection(*args, **kwargs):  # it is off, or being traced
            return None
        frame: FrameType | None = sys._getframe(2)
        while frame and not _is_users(frame.f_code.co_filename):
            frame = frame.f_back
        line = (frame.f_code.co_filename, frame.f_lineno) if frame else None
        key = route, device, line, *map(_likeness, args), *map(_likeness, kwargs.values())
        if (kind := self._kinds.get(key)) is not None:
            return kind
        if len(self._kinds) >= MOST_KINDS:
            self._left_out += 1
            return None
        op, x, params = named(route.op, args, kwargs)
        if type(x) not in PLAIN or x.is_nested:
            return None  # its own calls on plain tensors are seen
        self._was_enabled |= switch.is_enabled()
        tensors = {name: value for name, value in params.items() if torch.is_tensor(value)}
        is_usable = device in switch.usable_devices()
        first = {
            "op": op,
            "params": {name: v if is_plain(v) else "tensor" for name, v in params.items()},
            "dtype": dtype_name(x.dtype),
            "shape": tuple(x.shape),
            "device": str(x.device).removesuffix(":0"),
            "line": f"{_shown(line[0])}:{line[1]}" if line else "",
            "stays": route.why_not(device, args, kwargs) if is_usable else "no kernel runs here",
        }
        ranges = {
            name: tensor.data.aminmax()
            for name, tensor in tensors.items()
            if tensor.numel() and tensor.is_floating_point() and not _is_captured(device)
        }
        return self._kinds.setdefault(key, _Kind(first, ranges))


def _timed(kind: _Kind, device: str, call: Callable[[], Any]) -> Any:
    if device == "cpu":
        start_s = time.perf_counter()
        result = call()
        kind.add(time.perf_counter() - start_s)
        kind.settle(wait=False)
    elif (kind.count < _FIRST_TIMED or not kind.count % _THEN_EVERY) and not _is_captured(device):
        kind.settle(wait=False)
        stream = torch.cuda.current_stream(torch.device(kind.first["device"]).index or 0)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record(stream)
        result = call()
        end.record(stream)
        kind.events.append((start, end))
    else:
        result = call()
    kind.count += 1
    return result


def _is_captured(device: str) -> bool:
    return device == "cuda" and torch.cuda.is_current_stream_capturing()


def _likeness(value: Any) -> Any:
    if type(value) in PLAIN and not value.is_nested:
        return value.dtype, value.shape, value.get_device()
    if isinstance(value, torch.Tensor | torch.Generator):
        return type(value)
    return tuple(value) if isinstance(value, list) else value


@cache
def _is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES) and "-packages/" not in file


def _shown(file: str) -> str:
    path = Path(file)
    if path.parent.name.startswith("ipykernel_"):
        return "cell"
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name
