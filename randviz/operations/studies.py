"""The built-in studies. Each repeats the measurement behind one change to PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from randviz.errors import unknown
from randviz.operations.dtypes import WIDE_FLOATS


@dataclass(frozen=True)
class Block:
    """One grid of cases, in the terms of `randviz.sweep`."""

    ops: tuple[str, ...]
    dtypes: tuple[str, ...]
    sizes: str
    impls: tuple[str, ...] = ("torch", "randviz")
    params: Mapping[str, Any] = field(default_factory=dict)
    cpu_sizes: str | None = None  # fewer sizes, where a CPU would take minutes over all of them


@dataclass(frozen=True)
class TableShape:
    """The shape of the table in the original change, in columns of `Run.timings`."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    value: Literal["latency_s", "wall_s", "gb_per_s"]


@dataclass(frozen=True)
class Study:
    name: str
    question: str
    change: str
    blocks: tuple[Block, ...]
    table: TableShape
    both_devices: bool = False  # otherwise the GPU, or the CPU where there is none
    threads: tuple[int, ...] | None = None  # each is capped at the number of cores
    cache: Literal["cold", "warm"] = "cold"
    metric: Literal["latency", "wall"] = "latency"


_TENS = "8..8e6"

_ENTRIES = (
    Study(
        "normal",
        "How much faster is a Philox kernel for normal_ than cuRAND's MTGP32?",
        "pytorch/pytorch#20621 moved normal_ from cuRAND MTGP32 to a Philox grid-stride kernel.",
        (
            Block(
                ("normal",),
                WIDE_FLOATS,
                "2**16..2**25",
                ("torch", "curand-mtgp32", "curand-philox", "randviz"),
                cpu_sizes="2**16..2**21",
            ),
            Block(
                ("normal",),
                ("float32",),
                "2**16..2**25",
                params={"mean": [0, "tensor"], "std": [1, "tensor"]},
                cpu_sizes="2**16..2**21",
            ),
        ),
        TableShape(("variant", "size"), ("dtype", "impl"), "gb_per_s"),
    ),
    Study(
        "distributions",
        "Which of the other samplers reach the memory ceiling?",
        "The changes stacked with pytorch/pytorch#20621 moved the other samplers to that kernel.",
        (
            Block(
                (
                    "uniform",
                    "cauchy",
                    "exponential",
                    "log_normal",
                    "geometric",
                    "bernoulli",
                    "randint",
                ),
                ("float32",),
                "2**16..2**25",
                cpu_sizes="2**16..2**20:4",
            ),
        ),
        TableShape(("op", "size"), ("impl",), "gb_per_s"),
    ),
    Study(
        "bernoulli",
        "What does a dropout-sized Bernoulli mask cost, with a scalar and with a tensor p?",
        "pytorch/pytorch#10273 used all four Philox words on the GPU, and MKL on the CPU.",
        (
            Block(
                ("bernoulli",),
                ("float32",),
                "200x300x400",
                params={"p": [0.5, "tensor", "expanded"]},
            ),
        ),
        TableShape(("device", "variant"), ("impl",), "latency_s"),
        both_devices=True,
    ),
    Study(
        "variance",
        "Does a full variance use every core, as a sum does?",
        "pytorch/pytorch#59258 made var and std over a whole tensor multithreaded.",
        (
            Block(("var",), ("float32",), _TENS, params={"dim": [None, 0]}),
            Block(("std",), ("float32",), _TENS, ("torch", "two-pass", "randviz")),
            Block(("sum",), ("float32",), _TENS, params={"dim": 0}),
        ),
        TableShape(("device", "threads", "size"), ("op", "variant", "impl"), "latency_s"),
        both_devices=True,
        threads=(1, 8),
        cache="warm",
    ),
    Study(
        "make-tensor",
        "What does one uniform_ save over rand followed by interpolation?",
        "pytorch/pytorch#85473 made torch.testing.make_tensor call uniform_ once, "
        "through a real view for complex tensors.",
        (
            Block(
                ("make_tensor",),
                ("float32", "complex64"),
                "8, 4096, 2**24",
                ("interpolate", "torch", "randviz"),
            ),
        ),
        TableShape(("device", "dtype", "size"), ("impl",), "wall_s"),
        both_devices=True,
        metric="wall",
    ),
    Study(
        "init",
        "Which truncated normal should initialise a model's weights?",
        "torch 2.12 changed trunc_normal_ to rejection, because the erfinv recipe put outliers on "
        "the bounds.",
        (
            Block(
                ("trunc_normal",),
                ("float32", "bfloat16"),
                "2**16..2**26:4",
                ("erfinv", "torch", "randviz"),
                params={"std": [0.02, 1]},
                cpu_sizes="2**16, 2**20",
            ),
        ),
        TableShape(("variant", "size"), ("dtype", "impl"), "gb_per_s"),
    ),
    Study(
        "tokens",
        "What does it cost to draw the next token, beside reading its logits once?",
        "FlashInfer replaced the sort in top-k and top-p sampling by rejection.",
        tuple(
            Block(
                ("sample_logits",),
                ("bfloat16",),
                "1x151936, 32x151936, 256x151936",
                ("torch", "flashinfer", "randviz"),
                params,
                cpu_sizes="1x151936, 8x151936",
            )
            for params in (
                {},
                {"top_k": 50},
                {"top_p": 0.9},
                {"min_p": 0.05},
                {"top_k": 50, "top_p": 0.9},
            )
        ),
        TableShape(("variant", "size"), ("impl",), "latency_s"),
    ),
)

STUDIES = {study.name: study for study in _ENTRIES}


def find_study(spelling: str) -> Study:
    name = spelling.strip().lower().replace("_", "-")
    if name not in STUDIES:
        raise unknown("study", spelling, STUDIES)
    return STUDIES[name]
