"""`randviz.check`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from numbers import Integral, Real
from typing import Any

import torch

from randviz.correctness.candidate import Candidate
from randviz.correctness.examination import FALSE_ALARM_RATE, Examination, fit_of
from randviz.correctness.fit import Fit, Fits
from randviz.correctness.sampling.saved import Saved, read_saved
from randviz.correctness.sampling.saved_counts import judge_saved
from randviz.correctness.tensor_params import resolve_with_tensors
from randviz.correctness.threads import using_threads
from randviz.errors import InputError, RaisedError
from randviz.lists import axis
from randviz.operations.bare_laws import is_distribution
from randviz.operations.catalogue import is_builtin
from randviz.operations.dtypes import DType
from randviz.operations.operation import Function, Operation
from randviz.operations.parameters import Params, as_params
from randviz.plan.devices import find_device
from randviz.plan.grid import read_dtypes, series_of
from randviz.plan.sizes import Shape, read_count, read_sizes
from randviz.sources.labels import read_source
from randviz.sources.operations import read_operation
from randviz.sources.source import Source
from randviz.timing.buffers import Buffers
from randviz.timing.operands import seeded


def check(
    source: Any,
    law: Any,
    params: Params | None = None,
    dtype: object = None,
    device: object = None,
    samples: int | str | None = None,
    *,
    sizes: object = None,
    label: str | None = None,
    seed: int | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Any:
    """Tests whether a function, or saved samples, are right. The result is false if they are not.

    It is a Fit; for a list of dtypes or of a parameter's values, it is a tuple of them.

    Args:
        source: An implementation's name, "file.py:function", a function, or saved samples: a
            tensor, an array, or the path of a .npy or .pt file.
        law: An Operation, its name, or a distribution from SciPy or torch.
        params: The operation's parameters. Those that may vary by element also take "tensor",
            "expanded" or a tensor. With a bare distribution they are only passed to the function.
        dtype: float32 by default; for saved samples, their own.
        device: CUDA by default where there is a GPU; for saved samples, where they are.
        samples: How many values to draw. For a deterministic operation, the size of its largest
            input, up to 2**22. The default depends on the oracle and the device.
        sizes: Shapes at which to examine whole outputs as well. An operation with `inputs` is
            called at these alone.
        label: What the result calls the source.
        seed: For torch's generators during the check. They are put back afterwards either way, so
            without it a second check draws the same numbers.
        false_alarm_rate: The most often that a sound function may get `fail`.
    """
    if not (isinstance(false_alarm_rate, Real) and 1e-12 <= float(false_alarm_rate) <= 0.5):
        raise InputError(f"bad false_alarm_rate {false_alarm_rate!r}; give 1e-12 to 0.5")
    if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**64):
        raise InputError(f"bad seed {seed!r}; give a whole number from 0 to 2**64 - 1")
    count = None if samples is None else read_count(samples, "sample count")
    shapes = None if sizes is None else read_sizes(sizes)
    saved, given = read_saved(source), as_params(params)
    operation = read_operation(law, given).operation
    dtypes = read_dtypes(saved.dtype if saved and dtype is None else dtype, [operation])
    # A bare distribution's parameters are the function's own business, lists included.
    axes = {name: [v] if is_distribution(law) else axis(v) for name, v in given.items()}
    if empty := [name for name, values in axes.items() if not values]:
        raise InputError(f"parameter {empty[0]} has an empty list of values")
    place = find_device(saved.device if saved and device is None else device)
    # "cuda" is the caller's current GPU; "cuda:0" has been shortened to it, but means the first.
    is_current = place == "cuda" and not saved and not str(device).endswith(":0")
    gpu = -1 if place == "cpu" or is_current else int(place.partition(":")[2] or 0)

    candidates = [
        _candidate(
            saved or source, operation, element, place, dict(zip(axes, values, strict=True)), label
        )
        for element in dtypes or [operation.default_dtype]
        for values in product(*axes.values())
    ]
    fits = []
    for candidate in candidates:
        with _undisturbed(candidate, gpu, None if seed is None else int(seed)):
            if saved:
                fits.append(_check_saved(saved, candidate, count, false_alarm_rate))
            else:
                fits.append(_check_function(candidate, shapes, count, false_alarm_rate))
    several = isinstance(dtype, list | tuple) or len(fits) > 1
    several |= any(values is given[name] for name, values in axes.items())
    return Fits(fits) if several else fits[0]


def _candidate(
    source: Any, operation: Operation, dtype: DType, device: str, given: Params, label: str | None
) -> Candidate:
    params, tensors = resolve_with_tensors(operation, given, dtype)
    function: Function
    if isinstance(source, Saved):
        function, name = _no_function, source.label
    elif callable(source):
        function, name = source, getattr(source, "__name__", type(source).__name__)
    else:
        found = source if isinstance(source, Source) else read_source(str(source))
        if found.interpreter:
            raise InputError(
                f"check runs in this interpreter; for {found.interpreter}, use randviz run or sweep"
            )
        if reason := found.lacks(operation, dtype.name, device, params, "contiguous"):
            raise InputError(reason)
        function, name = found.load(operation), found.name
    case_of = series_of(operation, device, dtype, "contiguous", params)
    case = case_of(str(label or name), (1,), torch.get_num_threads())
    return Candidate(function, operation, case, tensors)


def _no_function() -> None:
    raise AssertionError("saved samples are never drawn again")


def _check_saved(saved: Saved, candidate: Candidate, count: int | None, rate: float) -> Fit:
    if count and count > saved.size:
        raise InputError(f"samples={count:,} is more than the {saved.size:,} saved")
    judgement = judge_saved(saved, candidate, count or saved.size, rate)
    return fit_of(candidate, replace(judgement, samples=count or saved.size))


def _check_function(
    candidate: Candidate, shapes: list[Shape] | None, count: int | None, rate: float
) -> Fit:
    try:
        examination, buffers = Examination(candidate, shapes, rate), Buffers(cold=False)
        fit = examination.check(count)
    except RaisedError as error:
        if shapes or is_builtin(candidate.operation) or candidate.operation.fills:
            raise
        raise RaisedError(f"{error}\nIf it needs certain shapes, give them as sizes.") from error
    for shape in examination.shapes:
        if fit.verdict != "fail":
            fit = fit.with_judgement(examination.verify(shape, buffers))
    return fit


@contextmanager
def _undisturbed(candidate: Candidate, gpu: int, seed: int | None) -> Iterator[None]:
    """Puts torch's generators, thread count and current GPU back as they were."""
    with (
        torch.cuda.device(gpu),
        seeded(candidate.device, seed),
        using_threads(candidate.case.threads),
    ):
        yield
