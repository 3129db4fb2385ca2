"""Packs a function or an operation of the caller's, so that a worker can rebuild it."""

import inspect
import io
import linecache
import marshal
import sys
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from randviz.errors import InputError
from randviz.sources import module_state
from randviz.sources.digests import digest, is_users
from randviz.sources.parcel import Parcel
from randviz.sources.rebuilding import rebuild_cached, rebuild_compiled, rebuild_kernel
from randviz.sources.torch_settings import read_torch_settings
from randviz.sources.versions import short_digest

_TRITON_KERNELS = ("JITFunction", "InterpretedFunction")
_TRITON_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
_CACHED: Any = type(lru_cache(print))
_MOST_SETTING_BYTES = 2**26  # a larger array in a module is compared, but never copied


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the source files and the modules that the packed code comes from."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        self.filenames: set[str] = set()
        self.modules: set[str] = set()

    def packed(self, value: Any) -> bytes:
        self.dump(value)
        return self._buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.filenames.add(value.co_filename)
            self.modules.update(module_state.imported_by(value))
            # cloudpickle would drop the file's name, which Triton and error messages need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        kind = type(value)
        if kind.__name__ in _TRITON_KERNELS and kind.__module__.startswith("triton."):
            # It holds locks and loaded binaries: send the Python function, and decorate it again.
            options = {name: getattr(value, name, None) for name in _TRITON_OPTIONS}
            return rebuild_kernel, (value.fn, options)
        if isinstance(value, _CACHED) and value.__module__ == "__main__":
            # It would be sent by name, and the worker's __main__ is another program.
            return rebuild_cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        by_name = reduced is NotImplemented and isinstance(value, FunctionType | type | _CACHED)
        if by_name:
            self.modules.add(str(value.__module__))
        elif "_torchdynamo_orig_callable" in getattr(value, "__dict__", ()):
            return _compiled(value, reduced)
        return reduced


def _compiled(wrapper: Any, otherwise: Any) -> Any:
    """What torch.compile returned, to be compiled again. torch's own pickling drops its options."""
    cells = inspect.getclosurevars(wrapper).nonlocals if inspect.isfunction(wrapper) else {}
    context = cells.get("self", vars(wrapper).get("dynamo_ctx"))
    backend = getattr(context, "callback", None)
    while backend is not None and not type(backend).__name__.startswith("_TorchCompile"):
        links = (
            getattr(backend, f"_torchdynamo_orig_{end}", None) for end in ("backend", "callable")
        )
        backend = next(filter(None, links), None)
    if backend is None:  # another of the compiler's decorators
        return otherwise
    original = cells.get("fn") if cells else wrapper._orig_mod
    return rebuild_compiled, (original, backend, getattr(context, "fullgraph", False))


def pack(value: Any, what: str, code: Any = None) -> Parcel:
    """`code` is what its digest is taken of, where that is not the value itself."""
    packer = _Packer()
    try:
        body = packer.packed(value)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{what} cannot be sent to the worker process ({error}); "
            "put it in a file and pass 'file.py:name'"
        ) from error
    files = set(packer.filenames)

    def dump(setting: Any) -> bytes | None:
        if not inspect.ismodule(setting) and _is_huge(setting):
            return None
        inner = _Packer()
        try:
            return inner.packed(setting)
        except Exception:  # it matters only if the worker's value turns out to differ
            return None
        finally:
            files.update(inner.filenames)

    modules = module_state.reachable(packer.modules)
    settings = tuple(module_state.capture(modules, dump))
    digests = [digest(value if code is None else code, with_code=True)]
    digests += [digest(_functions_in(m), with_code=True) for m in modules if is_users(m.__name__)]
    digests += [setting.digest for setting in settings if is_users(setting.module)]
    return Parcel(
        what=what,
        digest=short_digest(text.encode() for text in digests),
        body=body,
        cells={file: linecache.getlines(file) for file in files},
        settings=settings,
        torch_settings=read_torch_settings(),
        python=sys.version_info[:2],
        cloudpickle_file=cloudpickle.__file__,
    )


def _is_huge(value: object) -> bool:
    size = getattr(value, "nbytes", 0) if hasattr(type(value), "nbytes") else 0
    return isinstance(size, int) and size > _MOST_SETTING_BYTES


def _functions_in(module: ModuleType) -> list[CodeType]:
    return [value.__code__ for value in vars(module).values() if isinstance(value, FunctionType)]
