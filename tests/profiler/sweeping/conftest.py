import venv
from pathlib import Path

import pytest
import torch


@pytest.fixture
def bare_python(tmp_path):
    """An interpreter with torch and what torch needs, and an nvtx that takes no payload."""
    venv.create(tmp_path / "bare", symlinks=True)
    (packages,) = (tmp_path / "bare").glob("lib/*/site-packages")
    needs = "torch torchgen functorch nvidia typing_extensions.py sympy mpmath networkx filelock"
    for name in needs.split():
        (packages / name).symlink_to(Path(torch.__file__).parents[1] / name)
    (packages / "nvtx.py").write_text("def push_range(message=None, domain=None): pass")
    return tmp_path / "bare" / "bin" / "python"
