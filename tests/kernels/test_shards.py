"""A shard gets exactly the values that the whole tensor has there."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import randviz_kernels as rk
from randviz_kernels.runtime.filling import fill
from randviz_kernels.runtime.shards import Box, fill_box
from randviz_kernels.samplers import bernoulli, gamma, normal, randint

KEY = 12345, 678
# Every width of draw, a complex output, and a law that retries with a tensor parameter.
CASES = {
    "8 bits": (bernoulli.law, torch.bool, lambda x: (0.4,)),
    "16 bits": (normal.law, torch.bfloat16, lambda x: (0, 1)),
    "complex": (normal.law, torch.complex64, lambda x: (0, 1)),
    "64 bits": (randint.law, torch.int64, lambda x: (0, 2**50)),
    "retries": (gamma.law, torch.float32, lambda x: (torch.rand(x.shape, device=x.device) + 1, 1)),
}


@st.composite
def boxes(draw):
    """Half of them start and end on granules."""
    shape = draw(st.lists(st.integers(1, 9), min_size=1, max_size=3))
    ends = [sorted(draw(st.sets(st.integers(0, n), min_size=2, max_size=2))) for n in shape]
    scales = [*[1] * (len(shape) - 1), draw(st.sampled_from([1, 7, 16, 1024]))]
    index = tuple(slice(a * scale, b * scale) for (a, b), scale in zip(ends, scales, strict=True))
    return [n * scale for n, scale in zip(shape, scales, strict=True)], index


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, marks=[pytest.mark.slow] * (c not in ("16 bits", "retries"))) for c in CASES],
)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(boxes())
def test_any_box(device, case, box):
    (shape, index), (law, dtype, parameters) = box, CASES[case]
    whole = torch.empty(shape, dtype=dtype, device=device)
    params = parameters(whole)
    fill(law, whole, params, None, 0, key=KEY)
    shard = torch.zeros_like(whole[index], memory_format=torch.contiguous_format)
    own = [p[index].contiguous() if torch.is_tensor(p) else p for p in params]
    fill_box(law, shard, own, Box.of(shape, [part.start for part in index], shard.shape), True, KEY)
    assert torch.equal(shard, whole[index])


@rk.sampler(dtypes=[torch.int64])
def place(rng):
    return rng.index()


def test_beyond_2_to_the_32_elements(device):
    """Too large to fill whole, so the shard is compared with its rows, each taken alone."""
    shape, x = (2**21, 2**14), torch.empty(5, 4096, device=device)
    rows = torch.empty_like(x)
    fill_box(normal.law, x, (0, 1), Box.of(shape, (2**20 - 2, 8192), x.shape), True, KEY)
    for i, row in enumerate(rows):
        fill_box(
            normal.law, row, (0, 1), Box.of(shape, (2**20 - 2 + i, 8192), (1, 4096)), True, KEY
        )
    assert torch.equal(x, rows)
    fill_box(normal.law, rows, (0, 1), Box.of(shape, (0, 8192), x.shape), True, KEY)
    assert (x[2:] != rows[:3]).float().mean() > 0.99  # 2^34 elements apart
    fill_box(place, places := x.long(), (), Box.of(shape, (2**20, 16), x.shape), True, KEY)
    assert places[4, 7] == (2**20 + 4) * 2**14 + 23


def torchrun(ranks, *arguments):
    script = Path(__file__).with_name("on_a_mesh.py")
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    done = subprocess.run(
        [*command, f"--nproc-per-node={ranks}", script, *arguments],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.stdout.count("agreed") == ranks, done.stderr[-4000:]


def test_four_ranks_on_a_mesh():
    torchrun(4, "cpu")


@pytest.mark.gpu
def test_a_mesh_of_one_gpu():
    torchrun(1, "cuda")
