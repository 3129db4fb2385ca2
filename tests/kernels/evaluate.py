"""Run a formula on chosen bits, by putting them where Philox's would be."""

import numpy as np
import torch

from randviz_kernels import layout, recipes, targets
from randviz_kernels.formulas.philox import Draw
from randviz_kernels.recipes import Parameter


def on_bits(recipe, words, device):
    """The recipe's values for these 32-bit (for a wide recipe, 64-bit) words and spare words."""
    kernel = recipe.kernel
    word = torch.uint64 if kernel.width == 64 else torch.uint32

    def formula(draw, bits, *arguments):
        spare = None if draw.spare is None else bits
        return kernel.formula(Draw(bits, spare, draw.dtype), *arguments)

    formula.__name__ = f"given_{kernel.formula.__name__}"
    parameters = Parameter(word, word), *kernel.parameters
    given = recipes.Recipe(
        recipes.Kernel(formula, kernel.dtype, kernel.width, parameters), (0, *recipe.words)
    )
    bits = torch.from_numpy(np.array(words, dtype=f"u{word.itemsize}")).to(device)
    out = torch.empty(len(words), dtype=kernel.dtype, device=device)
    axes = [layout.Axis(len(words), (1, 1))]
    launch = targets.load(device == "cuda", "sample").strided(given, axes)
    launch(out, [out.data_ptr(), bits.data_ptr()], None, 0, None)
    return out.cpu()
