"""Calls the function under test, and holds it to the calling convention."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from randviz.correctness.subject import Subject
from randviz.errors import InputError
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.loading import Function, keywords, load_function
from randviz.sources.source import Source, read_source
from randviz.timing import recompiling


def load(source: Any, subject: Subject, device: str) -> tuple[Function, str]:
    """The function and its label, from a function, an implementation's name or file.py:function."""
    if callable(source):
        return source, getattr(source, "__name__", type(source).__name__)
    found = source if isinstance(source, Source) else read_source(str(source))
    if found.interpreter:
        raise InputError(
            f"check runs in this interpreter; for {found.interpreter}, use randviz run or sweep"
        )
    if found.builtin and not subject.operation:
        raise InputError(
            f"{found.name} has no sampler for {subject.name}; give a function, file.py:function "
            "or saved samples"
        )
    if found.builtin:
        case = (subject.name, subject.dtype.name, device, subject.params, "contiguous")
        if reason := IMPLEMENTATIONS[found.builtin].lacks(*case):
            raise InputError(reason)
    return load_function(found, subject.operation), found.name  # type: ignore[arg-type]


def accepted(function: Function, subject: Subject) -> dict[str, Any]:
    if not subject.operation:
        return subject.params
    return keywords(function, subject.operation, subject.params, subject.dtype)


def call(function: Function, tensor: torch.Tensor, params: dict[str, Any]) -> Any:
    try:
        with recompiling.without_limits():
            return function(tensor, **params)
    except (InputError, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"the function raised {type(error).__name__} on a {tensor.dtype} tensor of shape "
            f"{tuple(tensor.shape)}: {reason}"
        ) from error


def output(out: torch.Tensor, returned: Any) -> torch.Tensor:
    """A sampler fills `out`, or returns a new tensor like it. Anything else that it returns, such
    as a view of `out` or a Triton launch's handle, means nothing."""
    if isinstance(returned, np.ndarray):
        shared = not out.is_cuda and 0 <= returned.ctypes.data - out.data_ptr() < out.nbytes
        returned = out if shared else torch.from_numpy(np.array(returned))
    if returned is out or not isinstance(returned, torch.Tensor):
        return out
    if returned.untyped_storage().data_ptr() == out.untyped_storage().data_ptr():
        return out
    got, wanted = ((t.numel(), t.dtype, t.device) for t in (returned, out))
    if got != wanted:
        raise InputError(
            "the function returned {:,} elements of {} on {} when given {:,} of {} on {}; fill "
            "the tensor, or return one like it, or pass check the dtype and device".format(
                *got, *wanted
            )
        )
    return returned


@contextmanager
def undisturbed(device: torch.device, seed: int | None) -> Iterator[None]:
    """Puts torch's generators, thread count and current GPU back as they were."""
    gpus = [device.index] if device.type == "cuda" else []
    threads = torch.get_num_threads()
    with torch.random.fork_rng(gpus), torch.cuda.device(gpus[0] if gpus else -1), torch.no_grad():
        if seed is not None:
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
        try:
            yield
        finally:
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
