from hypothesis import given
from hypothesis import strategies as st

from randviz.sources.libraries.registry import LIBRARIES
from randviz.views.colours import PALETTE, colours_of


@given(st.lists(st.text() | st.sampled_from(list(LIBRARIES)), max_size=len(PALETTE)))
def test_no_two_labels_share_a_colour(labels):
    assert len(set(colours_of(labels).values())) == len(set(labels))


def test_a_colour_does_not_depend_on_order_or_company():
    together = colours_of(["mine", "numpy", "randviz", "torch"])
    assert all(colours_of([label]) == {label: colour} for label, colour in together.items())
