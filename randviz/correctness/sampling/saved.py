"""Samples that were drawn earlier: a tensor, an array, or a .npy or .pt file. No code is run."""

import math
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from randviz.errors import InputError
from randviz.operations.dtypes import DType
from randviz.sources.source import Source

SUFFIXES = (".npy", ".pt", ".pth")
# A name with a suffix, and neither a script nor file.py:function.
_DATA_FILE = re.compile(r"[^:]+\.(?!py$)[a-z]\w*", re.IGNORECASE)
# torch has few operations on these, so they are moved as their signed twins, and checked as int64.
_UNSIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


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
        return "int64" if name in ("uint16", "uint32", "uint64") else name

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
            if _same_values(piece, converted):
                return converted
        raise InputError(
            f"dtype {dtype.name} cannot hold these {self.dtype} samples exactly; leave dtype out"
        )


def _same_values(piece: torch.Tensor, converted: torch.Tensor) -> bool:
    kept = (converted.to(piece.dtype) == piece) | (piece.isnan() & converted.isnan())
    if torch.uint8 in (piece.dtype, converted.dtype):  # the way back undoes a wrap-around
        kept &= converted.float() == piece.float()
    return bool(kept.all())


def flat_piece(data: Any, part: slice) -> torch.Tensor:
    """Copies no more than the piece, whatever the strides."""
    if isinstance(data, np.ndarray):
        flat = data.reshape(-1) if data.flags.c_contiguous else data.flat
        native = "float32" if data.dtype.name == "bfloat16" else data.dtype.name
        return torch.from_numpy(np.array(flat[part], dtype=native))
    if data.is_contiguous() or data.dim() == 1:
        return data.reshape(-1)[part]  # type: ignore[no-any-return]
    indices = torch.arange(part.start, part.stop, device=data.device)
    if data.dtype in _UNSIGNED:
        return data.view(_UNSIGNED[data.dtype]).take(indices).view(data.dtype)  # type: ignore[no-any-return]
    return data.take(indices)  # type: ignore[no-any-return]


def read_saved(source: Any) -> Saved | None:
    """None for a function, or for the name of one."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if path.suffix.lower() in SUFFIXES:
            return _checked(Saved(_load(path), path.name))
        if _DATA_FILE.fullmatch(path.name):
            raise InputError(
                f"cannot read {source}; save samples with numpy.save or torch.save, under a name "
                "that ends in .npy or .pt"
            )
        return None
    if callable(source) or isinstance(source, Source):
        return None
    if isinstance(source, torch.Tensor):
        return _checked(Saved(source.detach(), "tensor"))
    if np.ma.isMaskedArray(source) and source.mask.any():
        raise InputError("some of these samples are masked; give .compressed() or .data")
    if isinstance(source, list | tuple) or hasattr(source, "__array__"):
        try:
            array = np.asarray(source)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot read the samples as an array: {error}") from error
        return _checked(Saved(array, "array"))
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
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # a damaged file raises almost anything
        if "not in the zipfile format" in str(error):
            raise InputError(
                f"{path.name} is damaged, or in the format from before torch 1.6, which this torch "
                "cannot load safely; save the tensor again with torch.save"
            ) from error
        raise InputError(
            f"{path.name} is damaged or holds more than plain numbers; write one array with "
            "numpy.save, or one tensor with torch.save"
        ) from error
    if not isinstance(data, torch.Tensor | np.ndarray):
        raise InputError(
            f"{path.name} holds a {type(data).__name__}; save the one tensor by itself"
        )
    if isinstance(data, np.memmap) and (rest := path.stat().st_size - data.offset - data.nbytes):
        raise InputError(
            f"{path.name} has {rest:,} bytes after its first array; join the arrays and save once"
        )
    return data.detach() if isinstance(data, torch.Tensor) else data


def _checked(saved: Saved) -> Saved:
    data = saved.data
    if isinstance(data, torch.Tensor):
        if data.layout != torch.strided or data.is_meta or data.is_nested or data.is_quantized:
            raise InputError(
                "the samples must be a dense tensor with values; not sparse, nested or quantised"
            )
    elif data.dtype.kind in "OSTUMm" or issubclass(data.dtype.type, np.void):
        # numpy.save writes bfloat16 as raw bytes, which say nothing of their type.
        raise InputError(
            f"the samples are of type {data.dtype}, not numbers; convert them first, bfloat16 "
            "to float32"
        )
    if not saved.size:
        raise InputError(f"there are no samples in the {saved.label}; give at least one")
    return saved
