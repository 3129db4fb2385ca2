"""The built-in implementations, and which cases each of them covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata

from randviz.errors import unknown
from randviz.operations.dtypes import COMPLEX, FLOATS, INTEGERS, WIDE_FLOATS
from randviz.operations.parameters import TENSOR_FORMS, Params


@dataclass(frozen=True)
class Implementation:
    name: str
    summary: str
    finder: str  # "module:function"; the function maps an Operation to `f(tensor, **params)`
    devices: tuple[str, ...] = ("cpu", "cuda")
    covers: Mapping[str, tuple[str, ...]] | None = None  # operation to dtypes; None is everything
    plain_only: bool = False  # takes only contiguous tensors and scalar parameters
    packages: tuple[str, ...] = ()  # any one of these distributions provides it
    remedy: str = ""

    def missing(self) -> str | None:
        """How to get it, if it is not installed."""
        if self.packages and not any(any(metadata.distributions(name=p)) for p in self.packages):
            return f"{self.name} is not installed; {self.remedy}"
        return None

    def lacks(self, op: str, dtype: str, device: str, params: Params, layout: str) -> str | None:
        """Why it cannot run this case, if it cannot."""
        if device.partition(":")[0] not in self.devices:
            return f"{self.name} runs only on {' and '.join(self.devices)}"
        if self.covers is not None and op not in self.covers:
            return f"{self.name} has only {', '.join(self.covers)}"
        if self.covers is not None and dtype not in self.covers[op]:
            return f"{self.name} has {op} only in {', '.join(self.covers[op])}"
        tensors = any(isinstance(v, str) and v in TENSOR_FORMS for v in params.values())
        if self.plain_only and (tensors or layout != "contiguous"):
            return f"{self.name} takes only contiguous tensors and scalar parameters"
        return self.missing()


def _curand(name: str, generator: str) -> Implementation:
    return Implementation(
        f"curand-{name}",
        f"cuRAND's host API with {generator}",
        f"randviz.sources.libraries.curand:find_{name}",
        devices=("cuda",),
        covers=dict.fromkeys(("uniform", "normal", "log_normal"), WIDE_FLOATS),
        plain_only=True,
        packages=("cupy-cuda13x", "cupy-cuda12x", "cupy"),
        remedy="pip install cupy-cuda13x (cupy-cuda12x for CUDA 12)",
    )


_ENTRIES = (
    Implementation("torch", "PyTorch's own call", "randviz.sources.libraries.torch_calls:find"),
    Implementation(
        "randviz", "The kernels in randviz_kernels", "randviz.sources.libraries.kernel_calls:find"
    ),
    Implementation(
        "numpy",
        "NumPy's default generator (PCG64) and its reductions",
        "randviz.sources.libraries.numpy_calls:find",
        devices=("cpu",),
        covers={
            **dict.fromkeys(
                ("uniform", "normal", "log_normal", "exponential", "cauchy"), WIDE_FLOATS
            ),
            "geometric": (*WIDE_FLOATS, "int64"),
            "bernoulli": (*WIDE_FLOATS, *INTEGERS, "bool"),
            "randint": (*INTEGERS, "bool"),
            **dict.fromkeys(("var", "std", "sum", "mean"), WIDE_FLOATS + COMPLEX),
        },
        plain_only=True,
    ),
    _curand("philox", "Philox4x32-10"),
    _curand("mtgp32", "MTGP32"),
    Implementation(
        "mkl",
        "oneMKL's ARS5 generator, on one thread",
        "randviz.sources.libraries.mkl:find",
        devices=("cpu",),
        covers={
            **dict.fromkeys(
                ("uniform", "normal", "log_normal", "exponential", "cauchy"), WIDE_FLOATS
            ),
            **dict.fromkeys(("geometric", "bernoulli", "randint"), ("int32",)),
        },
        plain_only=True,
        packages=("mkl",),
        remedy="pip install mkl",
    ),
    Implementation(
        "interpolate",
        "torch.testing's old recipe: rand, then interpolate between the bounds",
        "randviz.sources.libraries.recipes:find_interpolate",
        covers={"make_tensor": FLOATS + COMPLEX},
    ),
    Implementation(
        "two-pass",
        "The mean, then the squared deviations, in torch operations",
        "randviz.sources.libraries.recipes:find_two_pass",
        covers=dict.fromkeys(("var", "std"), FLOATS),
    ),
)

IMPLEMENTATIONS = {implementation.name: implementation for implementation in _ENTRIES}
_ALIASES = {"pytorch": "torch", "rk": "randviz", "onemkl": "mkl", "curand": "curand-philox"}


def find_implementation(spelling: str) -> Implementation:
    name = spelling.strip().lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in IMPLEMENTATIONS:
        raise unknown("implementation", spelling, [*IMPLEMENTATIONS, "file.py:function"])
    return IMPLEMENTATIONS[name]
