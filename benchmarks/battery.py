"""Feeds the kernels' raw words to dieharder, which must be on the PATH.

python benchmarks/battery.py calls|seeds|spliced [DEVICE] [dieharder's options; the default is -a]

"calls" joins consecutive calls of one generator; "seeds" joins calls with seeds 0, 1, 2 and so on.
"spliced" is "calls" with the words of 16-bit outputs, whose lower halves are spare bits.
The calls are short, so that a test spans many of them.
"""

import contextlib
import itertools
import subprocess
import sys

import torch

import randviz_kernels as rk

WORDS = 2**14  # in each call


@rk.sampler(dtypes=[torch.uint32], prepare=lambda dtype, width: [rk.Fixed(width)])
def raw_words(rng, width):
    return rng.draw(width).bits


def main(mode: str, device: str = "cpu", *options: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    words = torch.empty(WORDS, dtype=torch.uint32, device=device)
    width = {"calls": 32, "seeds": 32, "spliced": 16}[mode]
    seeds = itertools.count() if mode == "seeds" else itertools.repeat(None)
    command = ["dieharder", "-g", "200", *(options or ["-a"])]
    with (
        contextlib.suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=subprocess.PIPE) as p,
    ):
        for seed in seeds:
            p.stdin.write(raw_words(words, width, seed=seed).cpu().numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
