"""`randviz.check`."""

from numbers import Integral, Real
from typing import Any

import torch

from randviz.correctness.accuracy.oracle import MOST_ELEMENTS, reduction_errors
from randviz.correctness.accuracy.ulps import judge_errors
from randviz.correctness.candidate import load, undisturbed
from randviz.correctness.distributions.model import build_model
from randviz.correctness.distributions.verdict import FALSE_ALARM_RATE, judge
from randviz.correctness.fit import Fit
from randviz.correctness.sampling.drawing import Drawing
from randviz.correctness.sampling.saved import read_saved
from randviz.correctness.sampling.saved_counts import count_saved
from randviz.correctness.sampling.settings import choose_palette
from randviz.correctness.subject import read_subject
from randviz.errors import InputError
from randviz.operations.parameters import Params
from randviz.plan.devices import find_device
from randviz.plan.sizes import read_count

DEFAULT_SAMPLES = {"cpu": 2**26, "cuda": 2**30}
DEFAULT_ELEMENTS = {"cpu": 2**20, "cuda": MOST_ELEMENTS}  # of a reduction's largest input


def check(
    source: Any,
    law: Any,
    params: Params | None = None,
    dtype: object = None,
    device: object = None,
    samples: int | str | None = None,
    *,
    label: str | None = None,
    seed: int | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
) -> Fit:
    """Tests whether a sampler follows its law, or how accurate a reduction is.

    Args:
        source: An implementation's name, "file.py:function", a function `f(tensor, **params)`, or
            saved samples: a tensor, an array, or the path of a .npy or .pt file.
        law: An operation's name, or a frozen scipy.stats distribution.
        params: The operation's parameters. Those that may vary by element also take "tensor",
            "expanded" or a tensor. With a SciPy law they are only passed on to the function.
        dtype: float32 by default; for saved samples, their own.
        device: CUDA by default where there is a GPU; for saved samples, where they are.
        samples: 2**30 on a GPU and 2**26 on a CPU by default; for saved samples, all of them.
            For a reduction, the size of its largest input, up to 2**22.
        label: What the result calls the source.
        seed: For torch's generators during the check. They are put back afterwards either way, so
            without it a second check draws the same numbers.
        false_alarm_rate: The most often that a sound sampler may get `fail`.
    """
    if not (isinstance(false_alarm_rate, Real) and 1e-12 <= float(false_alarm_rate) <= 0.5):
        raise InputError(f"bad false_alarm_rate {false_alarm_rate!r}; give 1e-12 to 0.5")
    if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**64):
        raise InputError(f"bad seed {seed!r}; give a whole number from 0 to 2**64 - 1")
    seed = None if seed is None else int(seed)
    count = None if samples is None else read_count(samples, "sample count")
    saved = read_saved(source)
    subject = read_subject(law, params, dtype or (saved.dtype if saved else "float32"))
    reduces = subject.operation is not None and subject.operation.kind == "reduction"
    spelling = find_device(saved.device if saved and device is None else device)
    # "cuda" is the caller's current GPU; "cuda:0" has been shortened to it, but means the first.
    current = spelling == "cuda" and not saved and not str(device).endswith(":0")
    place = torch.device(spelling)
    if spelling == "cuda":
        place = torch.device("cuda", torch.cuda.current_device() if current else 0)
    found: dict[str, Any]

    with undisturbed(place, seed):
        if saved:
            if reduces:
                raise InputError(f"{subject.name} is a reduction; give a function, not samples")
            if count and count > saved.size:
                raise InputError(f"samples={count:,} is more than the {saved.size:,} saved")
            name, count = saved.label, count or saved.size
            found = vars(judge(*count_saved(saved, subject, place, count), false_alarm_rate))
        elif reduces:
            function, name = load(source, subject, spelling)
            count = min(count or DEFAULT_ELEMENTS[place.type], MOST_ELEMENTS)
            errors = reduction_errors(function, subject, place, count, seed or 0)
            verdict, findings = judge_errors(errors)
            found = {"verdict": verdict, "findings": findings, "errors": errors}
        else:
            function, name = load(source, subject, spelling)
            count = count or DEFAULT_SAMPLES[place.type]
            palette = choose_palette(subject)
            model = build_model(palette.laws(subject), subject.dtype)
            counts = Drawing(function, subject, palette, model.layout, place, count).count()
            found = vars(judge(model, counts, false_alarm_rate))

    return Fit(
        op=subject.name,
        impl=str(label or name),
        device=spelling,
        dtype=subject.dtype.name,
        params=subject.recorded,
        samples=count,
        **found,
    )
