"""How long the kernels' first call takes, import included, with cold and with warm caches.

python benchmarks/kernels.py cpu|cuda
"""

import os
import subprocess
import sys
import tempfile

FIRST_CALL = """
import time, torch
x = torch.rand(1000, device="{device}")
x.sum().item()
start = time.perf_counter()
import randviz_kernels as rk
rk.{op}(x).sum().item()
print(time.perf_counter() - start)
"""


def main(device: str) -> None:
    for op in "uniform_", "normal_", "var":
        with tempfile.TemporaryDirectory() as folder:
            env = os.environ | {"RANDVIZ_CACHE_DIR": folder, "TRITON_CACHE_DIR": folder}
            command = [sys.executable, "-c", FIRST_CALL.format(device=device, op=op)]
            cold_s, warm_s = (float(subprocess.check_output(command, env=env)) for _ in range(2))
        print(f"first {op} on {device}: {cold_s:.2f} s cold, {warm_s:.2f} s warm")


if __name__ == "__main__":
    main(*sys.argv[1:])
