"""Machine code on disk.

Numba's own cache is not used. Reading it means importing and initialising Numba, which takes
longer than a first call may, and it neither tells specialisations apart nor sees edits to the
formulas.
"""

import contextlib
import ctypes
import hashlib
import os
import tempfile
import threading
import zlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_engines: list[Any] = []  # an engine owns its code, so none is ever dropped
_lock = threading.RLock()


class Native(NamedTuple):
    """A compiled kernel: the addresses of `whole(job)` and `task(job, number)`.

    `call` is `whole` for Python, and releases the GIL.
    """

    whole: int
    task: int
    call: Callable[[int], None]


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's variables override them."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    native = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", native)


def has(feature: str) -> bool:
    return f"+{feature}" in processor()[1].split(",")


def load(name: str, builder: str, *arguments: Any, identity: object = None) -> Native:
    """Load a kernel, or else compile what `builder` ("module.function") makes of the arguments.

    `identity`, by default the arguments, must have a repr that tells the variants apart.
    """
    with _lock:
        variant = _sources(), processor(), llvmlite.__version__, builder, identity or arguments
        symbol = f"{name}_{hashlib.sha256(repr(variant).encode()).hexdigest()[:24]}"
        path = folder() / symbol
        try:
            code = zlib.decompress(path.read_bytes())  # its checksum catches a damaged file
        except (OSError, zlib.error):
            module, function = builder.split(".")
            body = getattr(import_module(f".{module}", __package__), function)(*arguments)
            code = machine().emit_object(import_module(".jit", __package__).to_llvm(body, symbol))
            _store(path, zlib.compress(code))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines.append(engine)
        whole, task = map(engine.get_function_address, (symbol, f"{symbol}_task"))
        return Native(whole, task, _SIGNATURE(whole))


def folder() -> Path:
    if chosen := os.environ.get("RANDVIZ_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "randviz")  # noqa: PTH111 (Path's raises without a home)


def machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


@cache
def _sources() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _store(path: Path, content: bytes) -> None:
    """Where nothing can be written, each process compiles for itself."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(path)


if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit its locks for ever.
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )
