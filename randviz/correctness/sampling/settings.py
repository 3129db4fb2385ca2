"""Tensor parameters. Each element takes its values from a short list of settings, so that the
elements of each setting can be counted against their own exact law."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from randviz.correctness.candidate import Candidate
from randviz.errors import InputError
from randviz.operations.operation import parameter_dtype, tensor_forms
from randviz.operations.parameters import TensorForm
from randviz.timing.operands import INPUT_SEED

# Places within a parameter's range: both ends, and values that no short binary fraction holds.
_PLACES = np.array([0.37, 0, 1, 0.5, 1e-5, 0.003, 0.71, 0.94])
MOST_SETTINGS = 16
_LOOKED_AT = 2**14  # elements of a user's tensor, besides its extremes


@dataclass(frozen=True)
class Settings:
    values: dict[str, torch.Tensor]  # for each tensor parameter, its value in each setting

    def __len__(self) -> int:
        return max(map(len, self.values.values()), default=1)

    def labelled(self) -> dict[str, dict[str, float]]:
        """Each setting's parameters, by words for it."""
        found: dict[str, dict[str, float]] = {}
        for index in range(len(self)):
            own = {name: float(values[index]) for name, values in self.values.items()}
            label = " and ".join(f"{name} is {value:.7g}" for name, value in own.items())
            found[label + f" (setting {index + 1})" * (label in found)] = own
        return found

    def assign(self, count: int, device: torch.device) -> torch.Tensor | None:
        """A setting at random for each of `count` elements, if there is a choice."""
        if len(self) == 1:
            return None
        private = torch.Generator(device).manual_seed(INPUT_SEED - 1)
        groups = torch.empty(count, dtype=torch.uint8, device=device)
        return groups.random_(len(self), generator=private)

    def values_of(self, name: str, groups: torch.Tensor) -> torch.Tensor:
        return self.values[name].to(groups.device).index_select(0, groups.int())


def choose_settings(candidate: Candidate) -> Settings:
    """Spread over each parameter's range, or over the values in the user's own tensors."""
    forms, given = tensor_forms(candidate.case.params), _some_settings(candidate.tensors)
    count = max(map(len, given.values()), default=1)
    if any(form is TensorForm.DENSE for name, form in forms.items() if name not in given):
        count = max(count, len(_PLACES))
    dtype = getattr(torch, parameter_dtype(candidate.dtype).name)
    settings = {}
    for turn, (name, form) in enumerate(forms.items()):
        low, high = candidate.operation.parameter(name).tensor_range or (0, 0)
        places = np.roll(_PLACES, 3 * turn) if form is TensorForm.DENSE else _PLACES[:1]
        values = given.get(name, torch.from_numpy(low + (high - low) * places).to(dtype))
        settings[name] = values[np.arange(count) % len(values)]
    return Settings(settings)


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
