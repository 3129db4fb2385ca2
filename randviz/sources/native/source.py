"""A function in a C++ or CUDA file: `kernel.cu:fill`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from randviz.errors import InputError
from randviz.operations.operation import Function, Operation, tensor_forms
from randviz.operations.parameters import Params, TensorForm
from randviz.paths import existing, typed_path
from randviz.privacy import without_home
from randviz.sources.native.build import is_cuda
from randviz.sources.source import Source

_SUFFIX = r"\.(?:cu|cpp|cc|cxx)"
_NAME = r"\w+(?:::\w+)*(?:<[\w:, ]*>)?"  # perhaps in a namespace, and with template arguments
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")


@dataclass(frozen=True)
class NativeSource(Source):
    """`name` is also the name within the file."""

    path: str
    # Where it is a torch extension: its Python module, and its namespace of operators.
    module: str | None
    namespace: str | None

    per_operation = True

    def load(self, operation: Operation) -> Function:
        if self.module or self.namespace:
            from randviz.sources.native.extension import load_extension

            return load_extension(
                Path(self.path), self.name, operation, self.module, self.namespace
            )
        from randviz.sources.native.plain import PlainFunction

        return PlainFunction(Path(self.path), self.name, operation)

    def describe(self) -> str:
        return f"{self.name} in {Path(self.path).name}"

    def spelling(self) -> str:
        return f"{without_home(self.path)}:{self.name}"

    def lacks(
        self, operation: Operation, dtype: str, device: str, params: Params, layout: str
    ) -> str | None:
        file = Path(self.path)
        if is_cuda(file) and device == "cpu":
            return f"{file.name} is a CUDA file, and runs only on a GPU"
        if self.module or self.namespace:
            return None
        if not is_cuda(file) and device != "cpu":
            return f"{file.name} runs only on the CPU; choose the device cpu"
        if layout not in ("contiguous", "misaligned"):
            return f"{self.name} takes pointers, so it has no {layout} layout"
        if TensorForm.EXPANDED in tensor_forms(params).values():
            return f"{self.name} takes pointers, so it has no expanded parameters"
        return None

    def files(self) -> list[Path]:
        return list(_with_headers(Path(self.path), set()))

    @property
    def process(self) -> str:
        """Two builds cannot define the same operators in one process."""
        return self.path if self.namespace else ""


def native_source(name: str, path: str, code: str) -> NativeSource:
    module, namespace = (
        found[1] if found else None
        for macro in ("PYBIND11_MODULE", "TORCH_LIBRARY(?:_FRAGMENT)?")
        for found in [re.search(rf"{macro}\s*\(\s*(\w+)", _COMMENT.sub("", code))]
    )
    return NativeSource(name, path, module, namespace)


def split_native(text: str) -> tuple[Path, str] | None:
    """None if the text names no C++ or CUDA file."""
    if found := re.fullmatch(rf"(.+{_SUFFIX})::?({_NAME})", text, re.IGNORECASE):
        return typed_path(found[1]), found[2]
    if found := re.fullmatch(rf"(.+{_SUFFIX})(?::.*)?", text, re.IGNORECASE):
        raise InputError(f"{text!r} names no function; write {found[1]}:function")
    return None


def read_native_source(text: str) -> NativeSource | None:
    if not (found := split_native(text)):
        return None
    path = existing(found[0], text, found[1])
    return native_source(found[1], str(path), path.read_text(errors="replace"))


def _with_headers(file: Path, seen: set[Path]) -> Iterator[Path]:
    """A file and the headers that it finds from its own folder. This needs no compiler."""
    seen.add(file.resolve())
    yield file
    for name in re.findall(r'^\s*#\s*include\s*"(.+?)"', file.read_text(errors="replace"), re.M):
        if (header := file.parent / name).is_file() and header.resolve() not in seen:
            yield from _with_headers(header, seen)
