import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from randviz.views import units


@pytest.mark.parametrize(
    ("value", "text"),
    [(2.55e-6, "2.55 µs"), (9.9996e-4, "1.00 ms"), (12.34, "12.3 s"), (math.nan, "–")],
)
def test_times_take_their_natural_unit(value, text):
    assert units.seconds(value) == text


@given(st.floats(1e-6, 1e9))
def test_a_number_keeps_three_digits(value):
    assert float(units.number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)


def test_a_slowdown_reads_as_one():
    assert (units.change(0.5), units.change(2)) == ("2.00× slower", "2.00× faster")


def test_a_long_list_says_how_much_is_left():
    assert units.some_of("aabcde") == "a; b; c; and 2 more"
