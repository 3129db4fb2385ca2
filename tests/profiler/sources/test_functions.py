import os
import subprocess
import sys
import threading

import pytest
import torch

from randviz.errors import InputError
from randviz.sources.function import pack_function

CELLS = [
    "import randviz, triton, triton.language as tl",
    """
@triton.jit
def draw(seed, index):
    return tl.rand(seed, index)

@triton.heuristics({"BLOCK": lambda arguments: 256})
@triton.jit(do_not_specialize=["seed"])
def fill(out, count, seed, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, draw(seed, index), index < min(count, 256))
""",
    "def mine(out): fill[(1,)](out, out.numel(), 7)",
    """
run = randviz.sweep("uniform", impls=[mine], sizes=[100], device=DEVICE, fit=False)
assert list(run.timings.status) == ["ok"], run.timings.cause[0]
assert run.streams.digest.notna().all()
""",
]
AS_NOTEBOOK = f"""
from IPython.core.interactiveshell import InteractiveShell
for cell in {CELLS!r}:
    InteractiveShell.instance().run_cell(cell.replace("DEVICE", repr(DEVICE))).raise_error()
"""


@pytest.mark.parametrize("body", [AS_NOTEBOOK, "\n".join(CELLS)], ids=["notebook", "script"])
def test_a_triton_kernel_reaches_the_worker(body, device, tmp_path):
    pytest.importorskip("triton")
    if body is AS_NOTEBOOK:
        pytest.importorskip("IPython")
    script = tmp_path / "script.py"
    script.write_text(f"DEVICE = {device!r}\n{body}")
    interpret = {"TRITON_INTERPRET": "1"} if device == "cpu" else {}
    subprocess.run([sys.executable, script], check=True, env=os.environ | interpret)


def test_a_function_keeps_the_name_of_its_file():
    assert pack_function(lambda out: out).parcel.open().__code__.co_filename == __file__


def test_a_function_that_cannot_travel_says_what_to_do():
    lock = threading.Lock()
    with pytest.raises(InputError, match="put it in a file"):
        pack_function(lambda out: lock)


class Doubling(torch.nn.Module):
    def forward(self, x):
        return 2 * x


@pytest.mark.parametrize("dynamic", [True, False])
@pytest.mark.parametrize("plain", [lambda x: 2 * x, Doubling()], ids=["function", "module"])
def test_what_torch_compile_returns_keeps_its_options(plain, dynamic):
    def backend(graph, inputs, options):
        symbolic = any(isinstance(value, torch.SymInt) for value in inputs)
        return lambda *given: [graph(*given)[0] + options["shift"] + 100 * symbolic]

    torch.compiler.reset()
    compiled = torch.compile(plain, backend=backend, dynamic=dynamic, options={"shift": 10})
    rebuilt = pack_function(compiled).parcel.open()
    assert rebuilt is not compiled
    assert rebuilt(torch.ones(3)).tolist() == [12 + 100 * dynamic] * 3


COMPILES_IN_THE_WORKER = """
import randviz, torch

def mine(out):
    assert torch.compiler.is_compiling()
    out.zero_()

impls = torch.compile(mine, backend="eager", dynamic=False)
run = randviz.sweep(impls=impls, sizes=range(1, 12), device="cpu", threads=1, fit=False)
assert set(run.timings.status) == {"ok"}, list(run.timings.cause)
"""


@pytest.mark.slow
def test_it_compiles_in_the_worker_for_every_size():
    subprocess.run([sys.executable, "-c", COMPILES_IN_THE_WORKER], check=True)
