import pytest

import randviz_kernels as rk
from randviz_kernels.routing.switch import ROUTES


@pytest.fixture(autouse=True)
def left_as_found():
    rk.routes(clear=True)
    yield
    rk.disable()


@pytest.fixture
def any_size(monkeypatch):
    """The kernels take small calls too."""
    for route in ROUTES:
        for device in route.least:
            monkeypatch.setitem(route.least, device, 1)
