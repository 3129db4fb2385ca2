"""Feeds the kernels' raw words to dieharder, which must be on the PATH.

python benchmarks/battery.py calls|seeds [DEVICE] [dieharder's options; the default is -a]

"calls" joins consecutive calls of one generator; "seeds" joins calls with seeds 0, 1, 2 and so on.
The calls are short, so that a test spans many of them.
"""

import contextlib
import itertools
import subprocess
import sys

import torch

import randviz_kernels as rk

WORDS = 2**14  # in each call


def main(mode: str, device: str = "cpu", *options: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    words = torch.empty(WORDS, dtype=torch.uint32, device=device)
    seeds = {"calls": itertools.repeat(None), "seeds": itertools.count()}[mode]
    command = ["dieharder", "-g", "200", *(options or ["-a"])]
    with (
        contextlib.suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=subprocess.PIPE) as p,
    ):
        for seed in seeds:
            p.stdin.write(rk.random_(words, 0, 2**32, seed=seed).cpu().numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
