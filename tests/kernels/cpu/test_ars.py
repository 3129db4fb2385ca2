"""The generator behind a CPU's calls without `seed=`, and the stores of large outputs."""

import os
import subprocess
import sys
from functools import reduce
from operator import xor
from pathlib import Path

import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.backends.cpu import sample
from randviz_kernels.backends.cpu.cache import has
from randviz_kernels.runtime.filling import fill

needs_aes = pytest.mark.skipif(not has("aes"), reason="this processor uses Philox throughout")


def times(a, b):
    """In AES's field."""
    product = reduce(xor, (a << i for i in range(8) if b >> i & 1), 0)
    for i in range(14, 7, -1):
        product ^= (product >> i & 1) * 0x11B << i - 8
    return product


def substituted(a):
    inverse = next((b for b in range(256) if times(a, b) == 1), 0)
    return reduce(xor, ((inverse * 257 << i >> 8) & 255 for i in range(5)), 0x63)


def plain_ars(counter, key, rounds):
    """The state after each round, from FIPS 197 and the paper. All are pairs of 64-bit words."""
    state = counter[0] ^ key[0], counter[1] ^ key[1]
    for turn in range(1, rounds + 1):
        old = b"".join(word.to_bytes(8, "little") for word in state)
        new = [substituted(old[5 * i % 16]) for i in range(16)]
        if turn < rounds:
            new = [
                reduce(
                    xor, (times(new[i & -4 | (i + j) % 4], c) for j, c in enumerate((2, 3, 1, 1)))
                )
                for i in range(16)
            ]
        key = (key[0] + 0x9E3779B97F4A7C15) % 2**64, (key[1] + 0xBB67AE8584CAA73B) % 2**64
        state = tuple(int.from_bytes(new[8 * i : 8 * i + 8], "little") ^ key[i] for i in (0, 1))
        yield state


def test_the_plain_version_gives_random123s_known_answer():
    *_, result = plain_ars((0, 0), (0, 0), 10)
    assert result == (0x506401EF_8D73EE19, 0x0CBE9C0D_13C2DBE4)


@rk.sampler(dtypes=[torch.uint64], prepare=lambda _, part: [rk.Fixed(part)])
def second_draw(rng, part):
    rng.draw(64)
    return rng.draw(64)[part]


@needs_aes
def test_blocks_are_ars_after_seven_rounds_and_spare_bits_after_five():
    key = 2**63 + 12345, 2**40 + 7
    bits, spare = (
        fill(second_draw, torch.empty(20_002, dtype=torch.uint64), (part,), None, None, key=key)
        for part in (0, 1)
    )
    for block in 0, 37, 10_000:
        states = list(plain_ars((block, 1), key, 7))
        assert tuple(bits[2 * block : 2 * block + 2].tolist()) == states[6]
        assert tuple(spare[2 * block : 2 * block + 2].tolist()) == states[4]


@needs_aes
@pytest.mark.slow
@pytest.mark.parametrize("features", ["+aes,+sse4.2", "+aes,+avx2,+fma,+vaes"][: 1 + has("vaes")])
def test_narrower_vectors_give_the_same_numbers(features):
    script = (
        "import torch, randviz_kernels as rk; torch.manual_seed(0); "
        "print(rk.random_(torch.empty(999, dtype=torch.int32)).tolist())"
    )
    narrow = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    environment = os.environ | narrow | {"PYTHONPATH": str(Path(rk.__file__).parents[1])}
    shown = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert shown.strip() == str(rk.random_(torch.empty(999, dtype=torch.int32)).tolist())


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_streamed_stores_write_what_ordinary_ones_do(dtype, monkeypatch):
    """An output that starts off a cache line is not streamed."""
    monkeypatch.setattr(sample, "STREAMED_BYTES_PER_THREAD", 0)
    count = 2**25 // dtype.itemsize + 77
    streamed, ordinary = torch.zeros(count + 9, dtype=dtype), torch.zeros(count + 9, dtype=dtype)
    rk.random_(streamed[:count], 1, 200, seed=4)
    rk.random_(ordinary[1 : count + 1], 1, 200, seed=4)
    assert torch.equal(streamed[:-1], ordinary[1:])
