"""Run a sampler on chosen bits, by putting them where Philox's would be."""

from unittest import mock

import numpy as np
import torch

import randviz_kernels as rk
from randviz_kernels.language.philox import Draw


def on_bits(law, dtype, params, words, device):
    """The law's values for these 32-bit (for a 64-bit dtype, 64-bit) words and spare words."""

    def prepare(dtype, bits):
        return rk.Typed(bits, bits.dtype), *law.prepare(dtype, *params)

    def given_bits(rng, bits, *arguments):
        def draw(width=None):
            return Draw(bits, None if (width or 8 * dtype.itemsize) < 32 else bits)

        with mock.patch.object(rng, "draw", draw):
            return law.formula(rng, *arguments)

    bits = torch.from_numpy(np.array(words, dtype=f"u{max(4, dtype.itemsize)}")).to(device)
    fill = rk.sampler(given_bits, dtypes=[dtype], tensors={"bits": [bits.dtype]}, prepare=prepare)
    return fill(torch.empty(len(words), dtype=dtype, device=device), bits, seed=0).cpu()
