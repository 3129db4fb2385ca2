"""Builds a C++ or CUDA file into a shared library, unless the cache holds that very build."""

import contextlib
import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from randviz.errors import InputError
from randviz.paths import cache_folder, find_program

MOST_LIBRARIES = 256  # beyond this many, the least recently used are deleted
# Hidden symbols keep two builds of one file apart in one process.
_HOST_FLAGS = ("-fPIC", "-fvisibility=hidden", "-fopenmp")


class BuildError(InputError):
    def __init__(self, path: Path, output: str) -> None:
        super().__init__(f"{path.name} does not build:\n{output.strip()}")
        self.output = output


@dataclass(frozen=True)
class Compiler:
    program: tuple[str, ...]
    flags: tuple[str, ...]
    users_flags: tuple[str, ...]  # they come last, so that they win
    identity: tuple[str, ...]  # the commands whose output says what it would build for


def is_cuda(path: Path) -> bool:
    return path.suffix.lower() == ".cu"


def compiler_for(path: Path) -> Compiler:
    """The variables are CMake's."""
    flags: tuple[str, ...]
    if not is_cuda(path):
        program = _find(path, "CXX", ["c++", "g++", "clang++"], "a C++ compiler such as g++")
        flags = ("-std=c++17", "-O3", "-march=native", "-g1", *_HOST_FLAGS)
        return Compiler(
            program, flags, _words("CXXFLAGS"), ("-march=native", "-dM", "-E", "-xc++", "-")
        )
    homes = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH")] + ["/usr/local/cuda"]
    places = ["nvcc", *(f"{home}/bin/nvcc" for home in homes if home)]
    program = _find(path, "CUDACXX", places, "the CUDA toolkit, which has nvcc")
    users = _words("CUDAFLAGS")
    chosen = any(flag.lstrip("-").startswith(("arch", "gencode", "gpu-arch")) for flag in users)
    host = f"-Xcompiler={','.join(_HOST_FLAGS)}"
    flags = ("-std=c++17", "-O3", "-lineinfo", host, *([] if chosen else [_gpu_flag()]))
    return Compiler(program, flags, users, ("--version",))


def build(
    path: Path, flags: Sequence[str] = (), links: Sequence[str] = (), after: str = ""
) -> Path:
    """`after` is source text to compile behind the file's own."""
    compiler = compiler_for(path)
    with tempfile.TemporaryDirectory(prefix="randviz-build-") as scratch:
        unit = Path(scratch, f"entry{'.cu' if is_cuda(path) else '.cpp'}")
        unit.write_text(after)
        options = [*compiler.flags, *flags]

        def run(*words: object) -> str:
            done = subprocess.run(
                [*compiler.program, *map(str, words)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                raise BuildError(path, (done.stderr or done.stdout).replace(f"{scratch}/", ""))
            return done.stdout

        source = ["-include", path, unit, *compiler.users_flags]
        files = [file for file in _dependencies(run(*options, *source, "-M")) if file != unit]
        # A CUDA build's line information names the file's place.
        settings = [*compiler.program, *options, *compiler.users_flags, *links, after]
        settings += [run(*compiler.identity), str(path) * is_cuda(path)]
        settings += [os.environ.get(f"NVCC_{end}_FLAGS", "") for end in ("PREPEND", "APPEND")]

        def key() -> str:
            parts = [*map(os.fsencode, settings), *map(Path.read_bytes, files)]
            return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]

        library = cache_folder() / "native" / f"{key()}.so"
        with contextlib.suppress(FileNotFoundError):
            os.utime(library)
            return library
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as beside:
            built = Path(beside, library.name)
            run(*options, *source, "-shared", *links, "-o", built)
            if key() != library.stem:
                raise InputError(f"{path.name} was edited while it was being built; run it again")
            built.replace(library)
    _prune(library.parent)
    return library


def _find(path: Path, variable: str, usual: list[str], remedy: str) -> tuple[str, ...]:
    if named := _words(variable):
        if not find_program(named[0]):
            raise InputError(f"{variable} names {named[0]}, and there is no such program")
        return named
    if found := next(filter(None, map(find_program, usual)), None):
        return (found,)
    raise InputError(f"{path.name} needs a compiler; install {remedy}, or name it in {variable}")


def _words(variable: str) -> tuple[str, ...]:
    return tuple(shlex.split(os.environ.get(variable, "")))


def _gpu_flag() -> str:
    import torch

    return "-arch=sm_{}{}".format(*torch.cuda.get_device_capability())


def _dependencies(rule: str) -> list[Path]:
    """The files in a Makefile rule, where a backslash escapes a space or a #."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(":")[2].replace("\\\n", " "))
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]


def _prune(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process is doing the same
        by_use = sorted(folder.glob("*.so"), key=lambda library: library.stat().st_mtime)
        for library in by_use[:-MOST_LIBRARIES]:
            library.unlink()
