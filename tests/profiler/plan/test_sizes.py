import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from randviz.errors import InputError
from randviz.plan.sizes import read_sizes, show_shape


@pytest.mark.parametrize(
    ("typed", "sizes"),
    [
        ("2**20", [2**20]),
        ("2 ^ 20", [2**20]),
        ("1<<20", [2**20]),
        ("2^20+1, 2**20 - 3", [2**20 - 3, 2**20 + 1]),
        ("3*2**10", [3072]),
        ("1e6", [10**6]),
        ("1.5M", [1_500_000]),
        ("4 Ki", [4096]),
        ("1_000_000", [10**6]),
        ("1,000,000", [10**6]),
        ("16,777,216", [2**24]),
        ("128,256,512", [128, 256, 512]),
        ("8; 4096 16", [8, 16, 4096]),
        ("[4096]", [4096]),
        ("2**10..2**12", [1024, 2048, 4096]),
        ("2^10 to 2^14:4", [1024, 4096, 16384]),
        ("8..8000", [8, 80, 800, 8000]),
        ("100..300", [100, 200, 300]),
        (1e6, [10**6]),
        (np.array([4, 2]), [2, 4]),
        (range(1, 4), [1, 2, 3]),
    ],
)
def test_sizes_as_people_type_them(typed, sizes):
    assert read_sizes(typed) == [(size,) for size in sizes]


@pytest.mark.parametrize("typed", ["200x300x400", "200 × 300 × 400", [(200, 300, 400)]])
def test_shapes(typed):
    assert read_sizes(typed) == [(200, 300, 400)]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2**20..2**10", "backwards"),
        ("1..", "bad size range"),
        ("1..9:1", "never grows"),
        ("0", "positive"),
        ("-5", "positive"),
        ("1.5", "whole"),
        ("big", "'big'"),
        ("1 048 576", "'048'"),
        ("3x", "bad size"),
        ("9**999", "limit"),
        ("2^30x2^30", "limit"),
        ("", "no sizes"),
        (range(1, 10**12), "too many"),
    ],
)
def test_bad_sizes_name_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        read_sizes(typed)


@given(st.lists(st.integers(1, 2**13), min_size=1, max_size=3).map(tuple))
def test_shown_shapes_read_back(shape):
    assert read_sizes(show_shape(shape)) == [shape]


@given(st.text("0123456789.,*^+-exMki:_ ", max_size=12))
def test_any_text_gives_sizes_or_an_input_error(text):
    try:
        shapes = read_sizes(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(n >= 1 for shape in shapes for n in shape)


@pytest.mark.parametrize(
    "given",
    [
        torch.Size([32, 64]),
        (32, 64),
        np.zeros((32, 64)).shape,
        "(32, 64)",
        "(32,64)",
        "torch.Size([32, 64])",
        [(32, 64)],
        "[[32, 64]]",
    ],
    ids=repr,
)
def test_a_shape_is_one_size(given):
    assert read_sizes(given) == [(32, 64)]


def test_shapes_and_sizes_side_by_side():
    assert read_sizes("(1000, 1000), 2**10, (8,), (100,100,100)") == [
        (8,),
        (1024,),
        (100, 100, 100),
        (1000, 1000),
    ]


@pytest.mark.parametrize(
    "given", ["[32, 32]", "[32, 64]", "1.000", "1.048.576", [32, 32]], ids=repr
)
def test_what_could_mean_two_things_is_refused(given):
    with pytest.raises(InputError, match=r"ambiguous|repeats"):
        read_sizes(given)
