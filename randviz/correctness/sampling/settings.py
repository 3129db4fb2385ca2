"""Tensor parameters. Each element takes its values from a short list of settings, so that the
elements of each setting can be counted against their own exact law."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from randviz.correctness.distributions.law import Law, operation_law, scipy_law
from randviz.correctness.subject import Subject
from randviz.errors import InputError
from randviz.operations.operation import parameter_dtype
from randviz.operations.parameters import TENSOR_FORMS

# Places within a parameter's range: both ends, and values that no short binary fraction holds.
_PLACES = np.array([0.37, 0, 1, 0.5, 1e-5, 0.003, 0.71, 0.94])
MOST_SETTINGS = 16
_LOOKED_AT = 2**14  # elements of a user's tensor, besides its extremes


@dataclass(frozen=True)
class Palette:
    settings: dict[str, torch.Tensor]  # for each tensor parameter, its value in each setting

    def __len__(self) -> int:
        return max(map(len, self.settings.values()), default=1)

    def laws(self, subject: Subject) -> dict[str, Law]:
        """By a label for the setting."""
        if not subject.operation:
            return {"": scipy_law(subject.frozen)}
        laws = {}
        for index in range(len(self)):
            own = {name: float(values[index]) for name, values in self.settings.items()}
            label = " and ".join(f"{name} is {value:.7g}" for name, value in own.items())
            label += f" (setting {index + 1})" * (label in laws)
            laws[label] = operation_law(subject.operation, subject.dtype, subject.params | own)
        return laws


def choose_palette(subject: Subject) -> Palette:
    """Spread over each parameter's range, or over the values in the user's own tensors."""
    if not subject.operation:
        return Palette({})
    forms = {name: form for name, form in subject.params.items() if form in TENSOR_FORMS}
    given = _some_settings(subject.tensors)
    count = max(map(len, given.values()), default=1)
    if any(form == "tensor" for name, form in forms.items() if name not in given):
        count = max(count, len(_PLACES))
    dtype = getattr(torch, parameter_dtype(subject.dtype).name)
    settings = {}
    for turn, (name, form) in enumerate(forms.items()):
        low, high = subject.operation.parameter(name).tensor_range or (0, 0)
        places = np.roll(_PLACES, 3 * turn) if form == "tensor" else _PLACES[:1]
        values = given.get(name, torch.from_numpy(low + (high - low) * places).to(dtype))
        settings[name] = values[np.arange(count) % len(values)]
    return Palette(settings)


def broadcast(tensors: dict[str, torch.Tensor], *shapes: Any) -> dict[str, torch.Tensor]:
    try:
        shape = torch.broadcast_shapes(*shapes, *(tensor.shape for tensor in tensors.values()))
    except RuntimeError:
        shape = None
    if shape is None or any(tuple(wanted) != shape for wanted in shapes):
        given = [f"{name} {tuple(tensor.shape)}" for name, tensor in tensors.items()]
        given += [f"samples {tuple(wanted)}" for wanted in shapes]
        raise InputError(f"these shapes do not broadcast: {', '.join(given)}")
    return {name: tensor.cpu().expand(shape) for name, tensor in tensors.items()}


def _some_settings(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    if not tensors:
        return {}
    flat = {name: tensor.reshape(-1) for name, tensor in broadcast(tensors).items()}
    size = len(next(iter(flat.values())))
    extremes = {int(pick(v)) for v in flat.values() for pick in (torch.argmin, torch.argmax)}
    scattered = np.random.default_rng(0).integers(size, size=_LOOKED_AT)

    def distinct(places: Any) -> Any:
        rows = np.stack([values[places].double().numpy() for values in flat.values()], axis=1)
        return np.asarray(places)[np.unique(rows, axis=0, return_index=True)[1]]

    found = distinct([*extremes, *scattered.tolist()])
    if len(found) > MOST_SETTINGS:
        spaced = np.linspace(0, len(found) - 1, MOST_SETTINGS - len(extremes)).astype(int)
        found = distinct([*extremes, *found[spaced].tolist()])
    return {name: values[found] for name, values in flat.items()}
