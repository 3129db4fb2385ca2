import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.language.philox import philox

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
# Its known answer for seven rounds, with a counter and a key of zeros.
SEVEN_ROUNDS = 0x5F6FB709, 0x0D893F64, 0x4F121F81, 0x4F730A48


@rk.sampler(
    dtypes=[torch.int64],
    prepare=lambda _, a, b, c, d, e, f: [
        rk.Typed(word, torch.uint32) for word in (a, b, c, d, e, f)
    ],
)
def known_answer(rng, c0, c1, c2, c3, k0, k1):
    words = philox((c0, c1, c2, c3), (k0, k1))[-1]
    return sum(word * (rng.index() == i).to(torch.uint32) for i, word in enumerate(words))


def answer(counter, key, device):
    x = torch.empty(4, dtype=torch.int64, device=device)
    return tuple(known_answer(x, *counter, *key, seed=0).tolist())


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


def plain_philox(counter, key, rounds):
    """From the paper's description, in Python's integers."""
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(rounds):
        (high0, low0), (high1, low1) = (
            divmod(c0 * 0xD2511F53, 2**32),
            divmod(c2 * 0xCD9E8D57, 2**32),
        )
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c0, c1, c2, c3


def test_the_plain_version_gives_the_known_answers():
    assert all(plain_philox(counter, key, 10) == expected for counter, key, expected in KNOWN)
    assert plain_philox((0, 0, 0, 0), (0, 0), 7) == SEVEN_ROUNDS


def drawn(formula, count, device):
    x = torch.empty(count, dtype=torch.int64, device=device)
    return rk.sampler(formula, dtypes=[torch.int64])(x, seed=0).tolist()


def test_spare_words_are_the_state_after_seven_rounds(device):
    assert tuple(drawn(lambda rng: rng.draw(32).spare, 4, device)) == SEVEN_ROUNDS


@pytest.mark.parametrize("width", [8, 16])
def test_spliced_words_are_own_bits_and_then_spare_bits(device, width):
    expected = []
    for block in range(300):
        own, spare = (plain_philox((0, block, 0, 0), (0, 0), rounds) for rounds in (10, 7))
        for word, rest in zip(own, spare, strict=True):
            if width == 16:
                expected += (word & 0xFFFF) << 16 | rest >> 16, word & 0xFFFF0000 | rest & 0xFFFF
            else:
                a, b = word.to_bytes(4, "little"), rest.to_bytes(4, "little") * 2
                expected += (int.from_bytes(a[i : i + 1] + b[i : i + 3], "big") for i in range(4))
    assert drawn(lambda rng: rng.draw(width).bits, len(expected), device) == expected


def test_further_draws_and_retries_have_blocks_of_their_own(device):
    def second_draw(rng):
        rng.bits()
        return rng.bits()

    def first_retry(rng):
        rng.reject(not rng.is_retry)
        return rng.bits()

    def block(index, number):
        return plain_philox((0, index, 0, number << 8), (0, 0), 10)

    assert drawn(second_draw, 4000, device) == [w for i in range(1000) for w in block(i, 1)]
    assert drawn(first_retry, 1000, device) == [block(i, 2**23)[0] for i in range(1000)]
