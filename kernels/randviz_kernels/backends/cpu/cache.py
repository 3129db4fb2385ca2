"""Machine code on disk, keyed by a kernel's instructions, the compiler and the processor.

Numba's own cache is not used. Reading it means importing and initialising Numba, which takes
longer than a first call may, and it neither tells specialisations apart nor sees edits to the
formulas.
"""

import contextlib
import ctypes
import hashlib
import os
import re
import tempfile
import threading
import zlib
from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast

import llvmlite
import llvmlite.binding as llvm

from ...runtime import targets
from ...runtime.plans import Bounded

# A kernel's file is a few kilobytes. Beyond this many, the least recently used are deleted.
MOST_FILES = 2048
_FILE_NAME = re.compile(r"randviz_\w+_[0-9a-f]{24}")
_loaded = Bounded(512)
_lock = threading.RLock()


class Native(NamedTuple):
    """A compiled kernel: the addresses of `whole(job)` and `task(job, number)`.

    `call` is `whole` for Python, and releases the GIL. It takes a job's address; `call_on_bytes` is
    quicker, for a job that the kernel only reads. The code lasts as long as `engine`.
    """

    whole: int
    task: int
    call: Callable[[int], None]
    call_on_bytes: Callable[[bytes], None]
    engine: Any


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's variables override them."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    native = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", native)


def has(feature: str) -> bool:
    return f"+{feature}" in processor()[1].split(",")


def has_fma() -> bool:
    return has("fma") or llvm.get_process_triple().startswith(("aarch64", "arm64"))


def load(name: str, builder: str, *arguments: Any, identity: Hashable = None) -> Native:
    """Load a kernel, or else compile the LLVM module that `builder(symbol, *arguments)` makes.

    `builder` is "module.function". `identity`, by default the arguments, must have a repr that
    tells the variants apart.
    """
    variant = name, builder, identity or arguments
    if native := _loaded.get(variant):
        return cast(Native, native)
    with _lock:
        compiler = targets.CPU_SOURCES_AT_IMPORT, llvmlite.__version__
        key = repr((variant, compiler, llvm.get_process_triple(), processor()))
        symbol = f"{name}_{hashlib.sha256(key.encode()).hexdigest()[:24]}"
        path = folder() / symbol
        if (code := _read(path)) is None:
            module, function = builder.split(".")
            build = getattr(import_module(f".{module}", __package__), function)
            code = machine().emit_object(build(symbol, *arguments))
            # After an edit, this process may hold some old modules and some new ones.
            if targets.cpu_sources() == targets.CPU_SOURCES_AT_IMPORT:
                _store(path, code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        whole, task = map(engine.get_function_address, (symbol, f"{symbol}_task"))
        calls = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(whole), ctypes.CFUNCTYPE(None)(whole)
        return _loaded.keep(variant, Native(whole, task, *calls, engine))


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


def _read(path: Path) -> bytes | None:
    code = None
    with contextlib.suppress(OSError, zlib.error):
        code = zlib.decompress(path.read_bytes())  # its checksum catches a damaged file
        os.utime(path)
    return code


def _store(path: Path, code: bytes) -> None:
    """Where nothing can be written, each process compiles for itself."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(zlib.compress(code))
        Path(file.name).replace(path)
        ours = [file for file in path.parent.iterdir() if _FILE_NAME.fullmatch(file.name)]
        if len(ours) > MOST_FILES:
            for old in sorted(ours, key=lambda file: file.stat().st_mtime)[:-MOST_FILES]:
                old.unlink()


if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit its locks for ever.
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )
