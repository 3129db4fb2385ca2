import os
import subprocess
import sys
from pathlib import Path

import randviz_kernels as rk

SCRIPT = """
import hashlib, sys, torch, randviz_kernels as rk
assert not {"numba", "llvmlite", "triton", "randviz"} & set(sys.modules)
every = torch.arange(-2**15, 2**15).short().view(torch.float16)
x = rk.normal(every[~every.isnan()], 0.001, seed=1)
assert rk.mean(torch.ones(70_001)) == 1
digest = hashlib.sha256(x.numpy().tobytes()).hexdigest()
print(digest, "numba" in sys.modules, "triton" in sys.modules)
"""


def run(folder, **variables):
    variables |= {"RANDVIZ_CACHE_DIR": str(folder), "PYTHONPATH": str(Path(rk.__file__).parents[1])}
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_cold_warm_damaged_and_unwritable_caches_and_an_old_processor_agree(tmp_path):
    digest, *imported = run(tmp_path)
    assert imported == ["True", "False"]
    assert run(tmp_path) == [digest, "False", "False"]
    (file,) = tmp_path.glob("randviz_normal*")
    file.write_bytes(file.read_bytes()[:-9])
    assert run(tmp_path)[0] == digest
    assert run(file / "not a folder", NUMBA_CPU_NAME="generic")[0] == digest
