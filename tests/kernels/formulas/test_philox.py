import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.formulas.philox import philox
from randviz_kernels.recipes import Scalar, recipe
from tests.kernels.evaluate import on_bits

# Random123's known answers for Philox4x32-10: counter, key, result.
KNOWN = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


def known_answer(draw, c0, c1, c2, c3, k0, k1):
    words = philox((c0, c1, c2, c3), (k0, k1))[-1]
    return sum(word * draw.bits.equals(i).to(torch.uint32) for i, word in enumerate(words))


def answer(counter, key, device):
    arguments = (Scalar(word, torch.uint32) for word in (*counter, *key))
    return tuple(
        on_bits(recipe(known_answer, torch.int64, 32, *arguments), range(4), device).tolist()
    )


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN)
def test_known_answers(device, counter, key, expected):
    assert answer(counter, key, device) == expected


def test_a_seed_is_the_key_and_blocks_count_from_zero(device):
    x = rk.random_(torch.empty(40_000, dtype=torch.int64, device=device), 2**32, seed=5 << 32 | 7)
    for block in 0, 1, 17, 9999:
        assert tuple(x[4 * block : 4 * block + 4].tolist()) == answer(
            (0, block, 0, 0), (7, 5), device
        )


def test_half_words_are_the_halves_of_the_same_words(device):
    x = rk.random_(torch.empty(8, dtype=torch.uint8, device=device), seed=0)
    assert x.tolist() == [word >> shift & 255 for word in KNOWN[0][2] for shift in (8, 24)]
