import json
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def nist_sets():
    """NIST's Statistical Reference Datasets for univariate summary statistics."""
    path = PUBLIC_DATA / "nist_univariate.json"
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path.name} is absent")
    return json.loads(path.read_text())["sets"]


@pytest.fixture
def nsys():
    from randviz.errors import InputError
    from randviz.tracing.tools import find_tool

    try:
        return find_tool("nsys")
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
