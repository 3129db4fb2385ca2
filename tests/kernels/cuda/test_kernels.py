"""The Triton kernels without a GPU: interpreted, and compiled ahead of time."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.runtime import targets

pytest.importorskip("triton")
from tests.kernels.interpret import through_triton


def test_the_interpreter_agrees_with_the_cpu():
    paths = [Path(rk.__file__).parents[1], Path(__file__).parents[3]]
    env = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(map(str, paths))}
    subprocess.run([sys.executable, "-m", "tests.kernels.interpret"], env=env, check=True)


def new(dtype):
    return torch.ones(2**16 + 1, dtype=dtype)


@pytest.mark.parametrize(
    ("name", "arch", "call"),
    [
        ("uniform_float16", 80, lambda: rk.uniform_(new(torch.float16), -1, 2, seed=0)),
        ("normal_float32", 90, lambda: rk.normal(0, new(torch.float32), seed=0)),
        ("log_normal_bfloat16", 100, lambda: rk.log_normal_(new(torch.bfloat16), seed=0)),
        ("normal_float64", 90, lambda: rk.normal_(new(torch.float64), seed=0)),
        ("bernoulli_bool", 80, lambda: rk.bernoulli_(new(torch.bool), seed=0)),
        ("trunc_normal_bfloat16", 80, lambda: rk.trunc_normal_(new(torch.bfloat16), seed=0)),
        ("gamma_float64", 100, lambda: rk.gamma_(new(torch.float64), 0.5, seed=0)),
        ("poisson_int32", 90, lambda: rk.poisson_(new(torch.int32), new(torch.float32), seed=0)),
        ("randperm_int64", 90, lambda: rk.randperm(2**16, seed=0)),
        ("dropout_float32", 90, lambda: rk.dropout(new(torch.float32), seed=0)),
        ("logsumexp_bfloat16", 90, lambda: rk.logsumexp(new(torch.bfloat16), 0)),
        ("norm_inf_float16", 80, lambda: rk.norm(new(torch.float16), math.inf)),
        ("norm2_scaled_float64", 90, lambda: rk.norm(new(torch.float64))),
        ("sample_logits_bfloat16", 80, lambda: rk.sample_logits(new(torch.bfloat16), top_p=0.9)),
        ("var_bfloat16", 90, lambda: rk.var(new(torch.bfloat16)[1:])),
    ],
)
def test_kernels_compile_under_their_names_with_16_byte_accesses(name, arch, call):
    compiled = []
    with through_triton(lambda program, *_: compiled.append(program.compile(arch))):
        call()
    assert f".entry randviz_{name}(" in compiled[0].asm["ptx"]
    assert re.search(r"\.global\S*\.(v4\.b32|v2\.b64)", compiled[0].asm["ptx"])


@pytest.mark.parametrize("arch", [75, 80, 86, 89, 90, 100, 120])
def test_kernels_compile_for_every_architecture(arch):
    compiled = []
    with through_triton(lambda program, *_: compiled.append(program.compile(arch))):
        rk.normal_(new(torch.bfloat16), seed=0)
        rk.stochastic_round(new(torch.float32), torch.float8_e4m3fn, seed=0)
        rk.sum(new(torch.bfloat16))
    assert [f".target sm_{arch}" in kernel.asm["ptx"] for kernel in compiled] == [True] * 3


def test_rocm_is_refused(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.raises(RuntimeError, match="on ROCm, use torch's own"):
        targets.load.__wrapped__(True, "sample")
