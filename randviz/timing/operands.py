"""The tensors that a case is called with: their geometry, and the values that they start with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from randviz.errors import InputError, users_code
from randviz.operations.dtypes import DTYPES
from randviz.operations.operation import Operation, parameter_dtype, tensor_forms
from randviz.operations.parameters import TensorForm
from randviz.plan.case import Case
from randviz.plan.sizes import Shape
from randviz.timing.layouts import Geometry, without_expansion

# Samplers are seeded with 0. Inputs drawn from the same seed would be correlated with their output.
INPUT_SEED = 0x5EED_1A9B
_INTEGER_INPUTS = (0, 100)


@dataclass(frozen=True)
class Content:
    """What a shared pool holds: nothing for a destination, or random values."""

    dtype: torch.dtype
    device: str
    is_destination: bool = False
    parameter: str = ""  # its name, for a tensor parameter
    between: tuple[float, float] | None = None  # uniform in this range; otherwise standard normal

    def draw(self, length: int, generator: torch.Generator) -> torch.Tensor:
        """On the generator's device."""
        dtype, device = self.dtype, generator.device
        if not (dtype.is_floating_point or dtype.is_complex):
            low, high = (0, 2) if dtype == torch.bool else _INTEGER_INPUTS
            return torch.randint(low, high, (length,), generator=generator, device=device).to(dtype)
        if self.between:
            values = torch.empty(length, dtype=dtype, device=device)
            return values.uniform_(*self.between, generator=generator)
        wide = dtype if dtype.itemsize >= 4 else torch.float32
        return torch.randn(length, dtype=wide, device=device, generator=generator).to(dtype)


@dataclass(frozen=True)
class Operand:
    geometry: Geometry
    source: Content | torch.Tensor  # a tensor is one of the operation's own inputs, to be copied

    @property
    def dtype(self) -> torch.dtype:
        return self.source.dtype

    @property
    def is_destination(self) -> bool:
        return isinstance(self.source, Content) and self.source.is_destination


def operands_of(
    operation: Operation, case: Case, shape: Shape, seed: int = INPUT_SEED
) -> dict[int | str, Any]:
    """By position or keyword. Whatever is not an Operand is passed as it is."""
    found: dict[int | str, Any] = {}
    if operation.inputs is None:
        content = Content(getattr(torch, case.dtype), case.device, operation.fills)
        found[0] = Operand(Geometry.of(shape, case.layout), content)
    for index, value in enumerate(make_inputs(operation, case, shape, seed)):
        found[index] = _own_input(value, case, "contiguous" if index else case.layout)
    dtype = getattr(torch, parameter_dtype(DTYPES[case.dtype]).name)
    for name, form in tensor_forms(case.params).items():
        between = operation.parameter(name).tensor_range
        assert between
        if form is TensorForm.DENSE:
            content = Content(dtype, case.device, parameter=name, between=between)
            found[name] = Operand(Geometry.of(shape), content)
        else:
            middle = torch.full((), sum(between) / 2, dtype=dtype, device=case.device)
            found[name] = middle.expand(shape)
    return found


def make_inputs(operation: Operation, case: Case, shape: Shape, seed: int) -> tuple[Any, ...]:
    if operation.inputs is None:
        return ()
    device = torch.device(case.device)
    with seeded(device, seed), users_code(f"{operation.name}'s inputs raised, for shape {shape},"):
        made = operation.inputs(shape, getattr(torch, case.dtype), device)
    inputs = tuple(made) if isinstance(made, tuple | list) else (made,)
    tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
    if not tensors:
        raise InputError(
            f"{operation.name}'s inputs gave a {type(inputs[0] if inputs else made).__name__}; "
            "return a torch tensor, or a tuple with at least one"
        )
    if all(tensor.device.type != device.type for tensor in tensors):
        raise InputError(
            f"{operation.name}'s inputs gave tensors on {tensors[0].device}, and the case is on "
            f"{case.device}; pass device=device when making them"
        )
    # An operation may fix its inputs' dtypes, but then it cannot be run in another.
    asked = getattr(torch, case.dtype)
    heeded = any(tensor.dtype.to_real() == asked.to_real() for tensor in tensors)
    if not heeded and case.dtype != operation.default_dtype.name:
        raise InputError(
            f"{operation.name}'s inputs gave {tensors[0].dtype} when asked for {case.dtype}; pass "
            "dtype=dtype when making them"
        )
    return inputs


def _own_input(value: Any, case: Case, layout: str) -> Any:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    if value.is_cuda != case.on_gpu:
        return value
    shape = tuple(value.shape)
    own = Geometry(shape, value.stride())
    return Operand(own if layout == "contiguous" else Geometry.of(shape, layout), value)


def copy_into(view: torch.Tensor, values: torch.Tensor) -> None:
    """Works where the view is expanded too."""
    target = without_expansion(view)
    target.copy_(values.detach()[tuple(map(slice, target.shape[view.dim() - values.dim() :]))])


@contextmanager
def seeded(device: torch.device, seed: int | None) -> Iterator[None]:
    """Seeds torch's generators for this device and the CPU, and puts them back afterwards."""
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        if seed is not None:
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
        yield
