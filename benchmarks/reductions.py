"""norm and logsumexp beside torch's: the speedup, GB/s and the share of the read ceiling.

python benchmarks/reductions.py cpu|cuda
"""

import math
import sys

import pandas as pd

import randviz

# One long vector, and rows as long as a vocabulary.
SIZES = {"cuda": [(2**28 + 5,), (1024, 151_936)], "cpu": [(2**23 + 5,), (32, 151_936)]}
DTYPES = ["float16", "bfloat16", "float32", "float64"]


def main(device):
    options = {"sizes": SIZES[device], "dtypes": DTYPES, "device": device, "threads": 1}
    tables = []
    for op, params in ("norm", {"ord": [1, 2, math.inf]}), ("logsumexp", {}):
        run = randviz.sweep(op, params={"dim": -1, **params}, fit=False, progress=False, **options)
        ours = run.timings.query("impl == 'randviz'").reset_index(drop=True)
        tables.append(ours.assign(speedup=run.speedups().speedup))
    table = pd.concat(tables)
    table["case"] = table.op + " " + table.variant.str.replace(r"dim=-1,? ?", "", regex=True)
    table["cell"] = [
        f"{row.speedup:.2f}× · {row.gb_per_s:.4g} · {row.of_ceiling:.0%}"
        for row in table.itertuples()
    ]
    wide = table.pivot_table("cell", ["case", "shape"], "dtype", "first", sort=False)
    print(wide.reset_index().to_markdown(index=False))


if __name__ == "__main__":
    main(sys.argv[1])
