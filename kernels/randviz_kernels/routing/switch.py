"""Putting the routes in place of torch's kernels, and taking them out again."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import torch

from ..runtime import internals, targets
from . import functions, originals
from .draws import DRAWS
from .fills import FILLS
from .reductions import REDUCTIONS
from .route import TOO_SMALL, Route, Watcher
from .tally import COUNTS

ROUTES = (*FILLS, *DRAWS, *REDUCTIONS)

_lock = threading.RLock()
_undo = ExitStack()
_is_on, _watcher = False, None


def enable() -> None:
    """Send torch's random calls, and some reductions, to the kernels, in all threads."""
    _install(True, _watcher)


def disable() -> None:
    """Give every call back to torch."""
    _install(False, _watcher)


@contextmanager
def enabled() -> Iterator[None]:
    """`enable` for the length of a `with` block."""
    was_on = _is_on
    enable()
    try:
        yield
    finally:
        _install(was_on, _watcher)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Show each call of a route's operator to the watcher, whether or not routing is on."""
    if _watcher:
        raise RuntimeError("torch's calls are being recorded already")
    _install(_is_on, watcher)
    try:
        yield
    finally:
        _install(_is_on, None)


def is_enabled() -> bool:
    return _is_on


@cache
def usable_devices() -> list[str]:
    """Without fused multiply-add, the CPU's kernels are slower than torch's."""
    has_triton = torch.version.cuda is not None and find_spec("triton") is not None
    return ["cpu"] * targets.load(False, "cache").has_fma() + ["cuda"] * has_triton


def _install(is_on: bool, watcher: Watcher | None) -> None:
    global _is_on, _watcher
    with _lock:
        if (is_on, watcher) == (_is_on, _watcher):
            return
        _undo.close()
        _is_on, _watcher = is_on, watcher
        if not (is_on or watcher):
            return
        devices = usable_devices() if is_on else []
        library = torch.library.Library("aten", "IMPL")
        _undo.callback(internals.unregister, library)
        for route in ROUTES:
            for device in "cpu", "cuda":
                takes = device in devices and device in route.least
                _register(library, route, device, takes, watcher)
        functions.patch(_undo, devices, watcher)


def _register(
    library: Any, route: Route, device: str, takes: bool, watcher: Watcher | None
) -> None:
    key = "Autograd" * route.is_composite + device.upper()
    if device == "cuda" and not torch.backends.cuda.is_built():
        return
    kernel = originals.kernel(route.op, key)
    if not (takes or watcher):
        return
    kernel = _routed(route, device, kernel) if takes else kernel
    kernel = _watched(route, device, kernel, watcher) if watcher else kernel
    internals.hide_from_dynamo(kernel)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library.impl(route.op, kernel, key, with_keyset=True)


def _routed(route: Route, device: str, original: Callable[..., Any]) -> Callable[..., Any]:
    least, size, small = route.least[device], route.size, (route.name, device, TOO_SMALL)

    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Small calls are all overhead, so they leave first.
        if (size(*args, **kwargs) if size else args[0].numel()) < least:
            COUNTS[small] += 1
        elif (result := route.attempt(device, args, kwargs)) is not None:
            return result
        return original(keys, *args, **kwargs)

    return kernel


def _watched(
    route: Route, device: str, inner: Callable[..., Any], watcher: Watcher
) -> Callable[..., Any]:
    def kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A backward pass sums gradients all the time, and no route could speed that up.
        if not route.least and internals.is_in_backward():
            return inner(keys, *args, **kwargs)
        return watcher(route, device, args, kwargs, partial(inner, keys, *args, **kwargs))

    return kernel
