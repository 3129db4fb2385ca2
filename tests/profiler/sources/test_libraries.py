"""Every built-in implementation of every operation computes that operation."""

import pytest
import torch
from scipy import stats

from randviz.correctness.candidate import output
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.dtypes import DTYPES
from randviz.sources.libraries.library import IMPLEMENTATIONS
from randviz.sources.loading import keywords, load_function
from randviz.sources.source import read_source

PAIRS = [(name, op) for name, entry in IMPLEMENTATIONS.items() for op in entry.covers or OPERATIONS]
UNUSUAL = {"low": -3, "high": 5, "mean": 0.5, "std": 1.5, "lambd": 4, "median": 2, "sigma": 3}
UNUSUAL |= {"p": 0.3, "dim": 1, "correction": 0}


@pytest.mark.parametrize(("name", "op"), PAIRS)
def test_it_follows_its_parameters(name, op, device):
    entry, operation = IMPLEMENTATIONS[name], OPERATIONS[op]
    offered = entry.covers[op] if entry.covers else operation.dtypes
    dtype = DTYPES["float32" if "float32" in offered else "int32"]
    if reason := entry.lacks(op, dtype.name, device, {}, "contiguous"):
        pytest.skip(reason)
    given = {p.name: UNUSUAL[p.name] for p in operation.parameters if p.name in UNUSUAL}
    params = operation.resolve(given, dtype)
    function = load_function(read_source(name), operation)
    x = (torch.randn(301, 333, device=device) * 9).to(getattr(torch, dtype.name))
    result = function(x, **keywords(function, operation, params, dtype))
    if operation.kind == "reduction":
        expected = getattr(torch, op)(x.double(), **params).float()
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-3)
        return
    law, values = operation.law(stats, dtype, **params), output(x, result).cpu().numpy()
    for cut in law.ppf([0.1, 0.5, 0.9]):
        assert (values <= cut).mean() == pytest.approx(law.cdf(cut), abs=0.01)
