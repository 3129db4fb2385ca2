import time

import pytest

from randviz import InputError
from randviz.testing import assert_fits, assert_not_slower

QUICK = {"sizes": 4096, "device": "cpu", "threads": 1, "samples": 2**16, "budget_s": 1e-3}


def test_assert_fits_fails_with_the_findings():
    options = {"params": {"std": [1, 2]}, "device": "cpu", "samples": 2**16}
    assert len(assert_fits("torch", "normal", **options)) == 2
    with pytest.raises(AssertionError, match=r"scaled by 0\.(5|49)") as caught:
        assert_fits(lambda out, std: out.normal_(), "normal", **options)
    assert "pass" not in str(caught.value)


@pytest.mark.slow
def test_assert_not_slower_judges_the_candidate_alone():
    def slow_and_wrong(out):
        time.sleep(0.003)
        return out.normal_(1)

    assert assert_not_slower("torch", "normal", slow_and_wrong, **QUICK).complete
    with pytest.raises(AssertionError, match=r"(?s)candidate .*% slower.*fail"):
        assert_not_slower(slow_and_wrong, "normal", **QUICK)
    with pytest.raises(InputError, match="bad allowed 5; give a fraction"):
        assert_not_slower("torch", "normal", allowed=5)
