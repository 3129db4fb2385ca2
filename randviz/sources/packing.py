"""Packs a function from a notebook cell or a script, so that a worker can rebuild it."""

import importlib
import inspect
import io
import linecache
import pickle
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from randviz.errors import InputError
from randviz.sources.source import Source

_TRITON_KERNELS = ("JITFunction", "InterpretedFunction")
_TRITON_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
_CACHED: Any = type(lru_cache(print))


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.filenames: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.filenames.add(value.co_filename)
        kind = type(value)
        if kind.__name__ in _TRITON_KERNELS and kind.__module__.startswith("triton."):
            # It holds locks and loaded binaries: send the Python function, and decorate it again.
            options = {name: getattr(value, name, None) for name in _TRITON_OPTIONS}
            return _rebuild_kernel, (value.fn, options)
        if isinstance(value, _CACHED) and value.__module__ == "__main__":
            # It would be sent by name, and the worker's __main__ is another program.
            return _rebuild_cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        by_name = inspect.isfunction(value) and reduced is NotImplemented
        if not by_name and "_torchdynamo_orig_callable" in getattr(value, "__dict__", ()):
            # torch's own pickling of the wrapper drops options, such as dynamic=True.
            raise InputError(
                "what torch.compile returns cannot be sent to the worker process; put it in a file "
                "and pass 'file.py:name', or call torch.compile in a helper under @functools.cache"
            )
        return reduced


def _rebuild_kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return importlib.import_module("triton").jit(function, **options)


def _rebuild_cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def pack_function(function: Callable[..., Any]) -> Source:
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    body = io.BytesIO()
    packer = _Packer(body)
    try:
        packer.dump(function)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"function {name} cannot be sent to the worker process ({error}); "
            "put it in a file and pass 'file.py:name'"
        ) from error
    # A cell's text is nowhere on disk. A time of None tells linecache never to drop the entry.
    cells = {file: (0, None, linecache.getlines(file), file) for file in packer.filenames}
    home = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    path = home if home and Path(home).is_file() else ""
    return Source(name, path=path, function=name, pickled=pickle.dumps((cells, body.getvalue())))
