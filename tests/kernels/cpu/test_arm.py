"""The CPU samplers compile for 64-bit Arm. Nothing here runs them."""

import os
import subprocess
import sys
import zlib
from pathlib import Path

import randviz_kernels as rk

ELF_AARCH64 = 183
SCRIPT = """
import contextlib, llvmlite.binding as llvm, torch, randviz_kernels as rk
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
llvm.get_process_triple = lambda: "aarch64-unknown-linux-gnu"

def stop(*_):  # by now the code is in the cache
    raise InterruptedError

llvm.create_mcjit_compiler = stop
x = torch.ones(4099)
for call in (
    lambda: rk.normal_(x.half(), seed=0),
    lambda: rk.gamma_(x.bfloat16(), x, seed=0),
    lambda: rk.poisson_(x.int(), 40, seed=0),
    lambda: rk.stochastic_round(x, torch.float8_e5m2, seed=0),
):
    with contextlib.suppress(InterruptedError):
        call()
"""


def test_the_samplers_compile(tmp_path):
    arm = {"NUMBA_CPU_NAME": "neoverse-n1", "NUMBA_CPU_FEATURES": "+neon"}
    paths = {"RANDVIZ_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(Path(rk.__file__).parents[1])}
    environment = os.environ | arm | paths
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
    machines = [zlib.decompress(file.read_bytes())[18] for file in tmp_path.iterdir()]
    assert machines == [ELF_AARCH64] * 4
