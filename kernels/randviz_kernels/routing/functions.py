"""The calls that never reach a kernel of torch's whole: `trunc_normal_`, and those on a DTensor."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.machinery import PathFinder
from typing import Any

import torch
from torch import Generator, Tensor

from ..runtime import guards, internals
from .fills import TRUNC_NORMAL, WITH_NUMBERS
from .route import Args, Kwargs, Route, Watcher

# The function behind each library's `trunc_normal_`. Both take (tensor, mean, std, a, b).
_TRUNC_NORMALS = {
    "torch.nn.init": "_no_grad_trunc_normal_",
    "timm.layers.weight_init": "_trunc_normal_",
}


def patch(undo: ExitStack, devices: Sequence[str], watcher: Watcher | None) -> None:
    """`devices` are those whose calls are routed. Closing `undo` puts everything back."""

    def patch_trunc_normal(name: str, module: Any) -> None:
        if original := getattr(module, name, None):
            setattr(module, name, _trunc_normal(original, devices, watcher))
            undo.callback(setattr, module, name, original)

    def patch_sharded(_: Any) -> None:
        handlers, aten = internals.sharded_handlers(), torch.ops.aten
        ours = {
            _overload(route.op): partial(_fill_sharded, route, devices) for route in WITH_NUMBERS
        }
        ours[aten.rand_like.default] = partial(_like, Tensor.uniform_)
        ours[aten.randn_like.default] = partial(_like, Tensor.normal_)
        for op in ours.keys() - handlers.keys():
            handlers[op] = ours[op]
            undo.callback(handlers.pop, op, None)

    actions: dict[str, Callable[[Any], None]] = {
        module: partial(patch_trunc_normal, name) for module, name in _TRUNC_NORMALS.items()
    }
    finder = _AfterImport(actions | ({internals.DTENSOR_MODULE: patch_sharded} if devices else {}))
    sys.meta_path.insert(0, finder)
    undo.callback(sys.meta_path.remove, finder)


class _AfterImport:
    """Runs each action on its module, now or once that is imported. Importing one takes seconds."""

    def __init__(self, actions: dict[str, Callable[[Any], None]]) -> None:
        self._actions = actions
        for name in actions.keys() & sys.modules.keys():
            actions.pop(name)(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in self._actions else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), self._actions[name](module))
        return spec


def _overload(op: str) -> Any:
    name, _, overload = op.partition(".")
    return getattr(getattr(torch.ops.aten, name), overload or "default")


def _trunc_normal(
    original: Callable[..., Tensor], devices: Sequence[str], watcher: Watcher | None
) -> Callable[..., Tensor]:
    def routed(x: Tensor, params: Args, options: Kwargs) -> Any:
        device, generator = x.device.type, options.get("generator")
        if device not in devices:
            return original(x, *params, **options)
        if TRUNC_NORMAL.attempt(device, (x, *params), options) is None:
            if not internals.is_sharded(x):
                return original(x, *params, **options)
            _from_whole(x, generator, lambda whole: original(whole, *params, **options))
        internals.increment_version((x,))
        return x

    def trunc_normal(x: Tensor, *params: Any, **options: Any) -> Any:
        is_known_type = type(x) in guards.PLAIN or internals.is_sharded(x)
        if not (internals.is_plainly_eager() and is_known_type):
            return original(x, *params, **options)
        call = partial(routed, x, params, options)
        return (
            watcher(TRUNC_NORMAL, x.device.type, (x, *params), options, call) if watcher else call()
        )

    return trunc_normal


def _fill_sharded(route: Route, devices: Sequence[str], op: Any, args: Args, kwargs: Kwargs) -> Any:
    """What would stay with torch on one device is drawn whole, so that it gets the same values."""
    x, *params = args
    if x.device.type in devices and route.attempt(x.device.type, args, kwargs) is not None:
        return x
    return _from_whole(x, kwargs.get("generator"), lambda whole: op(whole, *params, **kwargs))


def _from_whole(x: Tensor, generator: Generator | None, draw: Callable[..., Any]) -> Any:
    from ..runtime import sharded

    return sharded.fill_from_whole(x, generator, draw)


def _like(fill: Callable[[Tensor], Tensor], op: Any, args: Args, kwargs: Kwargs) -> Tensor:
    return fill(torch.empty_like(*args, **kwargs))
