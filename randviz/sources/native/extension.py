"""A file that is written as a torch extension, with PYBIND11_MODULE or TORCH_LIBRARY."""

import importlib.util
import re
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from randviz.errors import InputError, unknown, users_code
from randviz.operations.dtypes import find_dtype
from randviz.operations.operation import Function, Operation
from randviz.sources.native.build import build, is_cuda

_MODULE = "randviz_extension"  # what TORCH_EXTENSION_NAME stands for
_registered: dict[str, Path] = {}  # the library behind each namespace of operators


def load_extension(
    path: Path, name: str, operation: Operation, module: str | None, namespace: str | None
) -> Function:
    """It takes the operands, then parameters: by name where it names them, or else in order."""
    library = _build(path)
    namespace = _MODULE if namespace == "TORCH_EXTENSION_NAME" else namespace
    # torch would abort on a second definition of the same operators.
    if namespace and _registered.setdefault(namespace, library) != library:
        raise InputError(
            f"another build has defined the operators of {namespace} in this process; use "
            "randviz.sweep, which starts a new one, or restart it"
        )
    with users_code(f"{path.name} failed to load:"):
        function, names = _find(library, name, module, namespace, path.name)
    order = list(operation.params)

    def call(*operands: Any, **params: Any) -> Any:
        taken = [
            argument if argument in params else order[position]
            for position, argument in enumerate(names[len(operands) :][: len(order)])
        ]
        if len(taken) < len(params):
            first = next(value for value in operands if isinstance(value, torch.Tensor))
            changed = operation.changed(params, find_dtype(first.dtype))
            if refused := [key for key in changed if key not in taken]:
                raise InputError(f"{name} takes no {', '.join(refused)}; see {operation.signature}")
        return function(*operands, *(params[key] for key in taken))

    call.__name__ = name
    return call


def _build(path: Path) -> Path:
    device = "cuda" if is_cuda(path) else "cpu"
    flags = [
        *("-std=c++20", f"-DTORCH_EXTENSION_NAME={_MODULE}", "-DTORCH_API_INCLUDE_EXTENSION_H"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(cpp_extension.COMMON_NVCC_FLAGS if is_cuda(path) else []),
    ]
    for folder in (*cpp_extension.include_paths(device), sysconfig.get_path("include")):
        flags += ["-isystem", folder]
    names = [
        "c10",
        "torch",
        "torch_cpu",
        "torch_python",
        *["c10_cuda", "torch_cuda"] * is_cuda(path),
    ]
    links = [f"-L{folder}" for folder in cpp_extension.library_paths(device)]
    return build(path, flags, links + [f"-l{name}" for name in names])


def _find(
    library: Path, name: str, module: str | None, namespace: str | None, file: str
) -> tuple[Function, list[str]]:
    """The function, and the names of its arguments."""
    offered = vars(_import(library, module)) if module else {}
    if callable(function := offered.get(name)):
        first_line = (function.__doc__ or "").partition("\n")[
            0
        ]  # pybind11 puts the signature there
        return function, re.findall(r"[(\s](\w+): ", first_line)
    names = [key for key in offered if not key.startswith("_")]
    if namespace:
        torch.ops.load_library(str(library))
        if operator := getattr(getattr(torch.ops, namespace), name, None):
            return operator.default, [one.name for one in operator.default._schema.arguments]
        every = (one.partition("::") for one in torch._C._dispatch_get_all_op_names())
        names += [own for space, _, own in every if space == namespace]
    raise unknown(f"function in {file}:", name, names)


@cache
def _import(library: Path, module: str) -> Any:
    module = _MODULE if module == "TORCH_EXTENSION_NAME" else module
    # pybind11 remembers a module by its full name, so each build gets a package of its own.
    spec = importlib.util.spec_from_file_location(f"build_{library.stem}.{module}", library)
    assert spec and spec.loader
    imported = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(imported)
    return imported
