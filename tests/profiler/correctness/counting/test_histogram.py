import numpy as np
import pytest
import torch
from scipy import stats

from randviz.correctness.counting.batch import bits_of, keys_of
from randviz.correctness.counting.histogram import Histogram
from randviz.correctness.distributions.model import build_model
from randviz.correctness.distributions.reading import one_law, read_distribution
from randviz.operations.dtypes import DTYPES


@pytest.mark.parametrize(
    ("laws", "dtype"),
    [
        ([stats.norm()], "float32"),
        ([stats.cauchy(3)], "float64"),
        ([stats.norm(1000, 0.01)], "float32"),
        ([stats.uniform(-1, 2)], "bfloat16"),
        ([stats.norm(-4), stats.norm(0, 2), stats.expon()], "float16"),
        ([stats.randint(-(2**62), 2**62 - 1)], "int64"),
        ([stats.randint(-(2**31), 2**31)], "int32"),
        ([stats.bernoulli(0.3)], "uint8"),
        ([stats.bernoulli(0.3)], "float32"),
        ([stats.bernoulli(0)], "float64"),
        ([stats.geom(0.3)], "float32"),
        ([stats.uniform(-8e307, 1.6e308)], "float64"),
        ([stats.norm(0, 3e38)], "float32"),
    ],
)
def test_every_bit_pattern_lands_where_a_plain_search_puts_it(laws, dtype, device):
    binning = build_model(
        {str(i): one_law(read_distribution(law), DTYPES[dtype]) for i, law in enumerate(laws)},
        DTYPES[dtype],
    ).binning
    element = getattr(torch, dtype)
    typical = torch.from_numpy(laws[0].rvs(300_001, random_state=0)).to(element)
    bits = bits_of(typical)
    limits = torch.iinfo(bits.dtype)
    edges = torch.from_numpy(binning.groups[0].edges).to(bits.dtype)
    odd = [torch.empty_like(bits).random_(limits.min, None), edges, edges - 1, -edges]
    values = torch.cat([bits, *odd, bits.new_tensor([limits.min, limits.max, 0])]).view(element)
    groups = torch.randint(len(laws), values.shape, dtype=torch.uint8)

    keys = keys_of(values).long().numpy()
    each = [
        o + np.searchsorted(g.edges, keys, "right")
        for o, g in zip(binning.offsets, binning.groups, strict=False)
    ]
    expected = np.choose(groups.numpy(), each)

    histogram = Histogram(binning, torch.device(device))
    arguments = values.to(device), groups.to(device) if len(laws) > 1 else None
    bins, counts = histogram.locate(*arguments)
    assert np.array_equal(bins.cpu(), expected)
    assert np.array_equal(counts.cpu(), np.bincount(expected, minlength=binning.bins))
    assert torch.equal(histogram.count(*arguments), counts)
