"""Samples that were drawn earlier: a tensor, an array, or a .npy or .pt file. No code is run."""

import math
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from randviz.catalogue.dtypes import DType
from randviz.checking import schedule
from randviz.errors import InputError
from randviz.measure.counting.batch import Batch, Span, flat_values
from randviz.plan.source import Source

SUFFIXES = (".npy", ".pt", ".pth")
# torch has few operations on these, so their values are checked as int64.
_UNSIGNED = ("uint16", "uint32", "uint64")


@dataclass(frozen=True)
class Saved:
    data: Any  # a tensor or an array, perhaps mapped from its file
    label: str

    @property
    def size(self) -> int:
        return math.prod(self.data.shape)

    @property
    def dtype(self) -> str:
        is_tensor = isinstance(self.data, torch.Tensor)
        name = str(self.data.dtype).removeprefix("torch.") if is_tensor else self.data.dtype.name
        return "int64" if name in _UNSIGNED else name

    @property
    def device(self) -> str:
        return str(self.data.device)

    def piece(self, part: slice, dtype: DType, device: torch.device) -> torch.Tensor:
        """Elements in row-major order. Another dtype must hold them exactly."""
        piece = flat_piece(self.data, part)
        if piece.dtype == torch.uint64 and (piece.long() < 0).any():
            raise InputError("these uint64 samples reach 2**63; view them as int64 and check that")
        piece = (piece.long() if self.dtype == "int64" else piece).to(device)
        if self.dtype == dtype.name:
            return piece
        if piece.is_complex() == (dtype.kind == "complex"):
            converted = piece.to(getattr(torch, dtype.name))
            if ((converted.to(piece.dtype) == piece) | piece.isnan()).all():
                return converted
        raise InputError(
            f"dtype {dtype.name} cannot hold these {self.dtype} samples exactly; leave dtype out"
        )


def flat_piece(data: Any, part: slice) -> torch.Tensor:
    """Copies no more than the piece, whatever the strides."""
    if isinstance(data, np.ndarray):
        flat = data.reshape(-1) if data.flags.c_contiguous else data.flat
        native = "float32" if data.dtype.name == "bfloat16" else data.dtype.name
        return torch.from_numpy(np.array(flat[part], dtype=native))
    if data.is_contiguous() or data.dim() == 1:
        return data.reshape(-1)[part]  # type: ignore[no-any-return]
    return data.take(torch.arange(part.start, part.stop, device=data.device))  # type: ignore[no-any-return]


def read_saved(source: Any) -> Saved | None:
    """None for a function, or for the name of one."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if path.suffix.lower() in SUFFIXES:
            return _checked(Saved(_load(path), path.name))
        if path.suffix.lower() in (".npz", ".csv", ".txt", ".pkl", ".json", ".bin", ".safetensors"):
            raise InputError(f"cannot read {source}; save samples with numpy.save or torch.save")
        return None
    if callable(source) or isinstance(source, Source):
        return None
    if isinstance(source, torch.Tensor):
        return _checked(Saved(source.detach(), "tensor"))
    if isinstance(source, list | tuple) or hasattr(source, "__array__"):
        try:
            return _checked(Saved(np.asarray(source), "array"))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                str(error)
                if isinstance(error, InputError)
                else f"cannot read the samples as an array: {error}"
            ) from error
    raise InputError(
        f"cannot check a {type(source).__name__}; give an implementation's name, a function, a "
        "tensor, an array, or a .npy or .pt file"
    )


def _load(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"there is no samples file {path}")
    try:
        if path.suffix.lower() == ".npy":
            data = np.load(path, mmap_mode="r", allow_pickle=False)
        else:
            data = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # a damaged file raises almost anything
        raise InputError(
            f"{path.name} is damaged or holds more than plain numbers; write one array with "
            "numpy.save, or one tensor with torch.save"
        ) from error
    if not isinstance(data, torch.Tensor | np.ndarray):
        raise InputError(
            f"{path.name} holds a {type(data).__name__}; save the one tensor by itself"
        )
    return data.detach() if isinstance(data, torch.Tensor) else data


def _checked(saved: Saved) -> Saved:
    data = saved.data
    if isinstance(data, torch.Tensor) and (data.layout != torch.strided or data.is_meta):
        raise InputError("the samples must be a dense tensor with values; try .to_dense()")
    if isinstance(data, np.ndarray) and data.dtype.kind in "OSUMm":
        raise InputError(f"the samples are of type {data.dtype}, not numbers; convert them first")
    if not saved.size:
        raise InputError(f"there are no samples in the {saved.label}; give at least one")
    return saved


def batches(
    read: Callable[[slice], tuple[torch.Tensor, torch.Tensor | None]],
    size: int,
    dtype: DType,
    on_gpu: bool,
) -> Iterator[Batch]:
    """All of it is searched for repeats; the windows are at its two ends."""
    parts = schedule.parts(dtype)
    window = schedule.window_length(on_gpu)
    pieces = math.ceil(size / schedule.largest_call(dtype, on_gpu, tensor_params=True))
    pieces = max(pieces, 2) if size * parts > 2 * window else 1
    for index in range(pieces):
        part = slice(size * index // pieces, size * (index + 1) // pieces)
        elements, groups = read(part)
        values = flat_values(elements)
        length = len(values) if pieces == 1 else min(window, len(values))
        ends = {pieces - 1: slice(len(values) - length, None), 0: slice(0, length)}
        groups = None if groups is None else groups.repeat_interleave(parts)
        span = Span(0, size * parts, offset=part.start * parts)
        yield Batch(values, groups, span, searched=True, window=ends.get(index))
