"""Calls a function that takes pointers and sizes."""

import ctypes
import re
from functools import cache
from pathlib import Path
from typing import Any

import torch

from randviz.errors import InputError
from randviz.operations.operation import Operation
from randviz.operations.parameters import Params
from randviz.sources.native.build import BuildError, build
from randviz.sources.native.operands import Operands, example_call
from randviz.sources.native.signature import (
    Argument,
    declaration,
    dtypes_of,
    mismatch,
    parameter_types,
)

_ENTRY = Path(__file__).with_name("entry.h")


class PlainFunction:
    def __init__(self, path: Path, name: str, operation: Operation) -> None:
        self.__name__, self._path, self._operation = name, path, operation
        self._library = _open(_build(path, name))
        self._type: str = self._library.randviz_type().decode()
        self._operands = Operands(operation, dtypes_of([*parameter_types(self._type), ""][0]))
        self._matched: dict[object, Any] = {}  # the callable, by the types that it has been given
        self._threads = 0
        # Seeds come from torch's generator, so that torch.manual_seed fixes the output.
        self._seed = torch.zeros((), dtype=torch.int64, device="cpu")
        self._seed_value = ctypes.c_uint64.from_address(self._seed.data_ptr())

    def __call__(self, *given: Any, **params: Any) -> Any:
        first = next(value for value in given if isinstance(value, torch.Tensor))
        stream = torch._C._cuda_getCurrentRawStream(first.get_device()) if first.is_cuda else 0
        if self._operation.random:
            self._seed.random_(-(2**63), None)
        if (threads := torch.get_num_threads()) != self._threads:
            self._library.randviz_set_threads(threads)
            self._threads = threads
        results, wanted, _alive = self._operands.of(given, params, self._seed_value.value, stream)
        if trouble := self._typed(wanted)(*[value for _, _, value in wanted]):
            raise RuntimeError(f"{trouble.decode(errors='replace')} ({self._path.name})")
        return results[0] if len(results) == 1 else tuple(results)

    def refuse_mismatch(self, dtype: str, params: Params) -> None:
        if example := example_call(self._operation, dtype, params):
            self._typed(self._operands.of(*example)[1])

    def _typed(self, wanted: list[Argument]) -> Any:
        key = tuple([kind.spelling for _, kind, _ in wanted])
        if key not in self._matched:
            if reason := mismatch(self._type, wanted):
                raise InputError(
                    f"{self.__name__} in {self._path.name} does not match {self._operation.name}: "
                    f"{reason}. Declare it as\n{declaration(self.__name__, wanted)}"
                )
            prototype = ctypes.CFUNCTYPE(ctypes.c_char_p, *(kind.ctype for _, kind, _ in wanted))
            self._matched[key] = prototype(self._library.randviz_address())
        return self._matched[key]


def _build(path: Path, name: str) -> Path:
    after = _ENTRY.read_text().replace("RANDVIZ_FUNCTION", name)
    try:
        return build(path, links=["-Xlinker", "--no-undefined"], after=after)
    except BuildError as error:
        faults = [line for line in error.output.splitlines() if re.search(r"\berror\b.*:", line)]
        in_entry = faults and all(line.startswith("entry.") for line in faults)
        if in_entry or re.search(rf"undefined reference to .{re.escape(name)}\b", error.output):
            raise InputError(
                f"{path.name} defines no function {name}, or more than one; for a template, give "
                f"its arguments, as in {name}<float>"
            ) from None
        raise


@cache
def _open(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise InputError(f"the built library cannot be loaded: {error}") from None
    library.randviz_type.restype = ctypes.c_char_p
    library.randviz_address.restype = ctypes.c_void_p
    return library
