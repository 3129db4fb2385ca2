"""sample_logits and multinomial beside torch's recipe and FlashInfer, in one run.

python benchmarks/tokens.py cpu|cuda [--quick]

A GPU's times are the mean over a CUDA graph of calls on several copies of the input, so they leave
out the host's part. A CPU uses one thread. FlashInfer gets its fastest route for each case.
"""

import argparse
import itertools
import math
import time
from functools import partial
from importlib.util import find_spec

import pandas as pd
import torch

import randviz_kernels as rk
from randviz.operations.catalogue import OPERATIONS
from randviz.sources.libraries.registry import LIBRARIES

FILTERS = {
    "plain": {},
    "top-k": {"top_k": 50},
    "top-p": {"top_p": 0.9},
    "min-p": {"min_p": 0.05},
    "top-k, top-p": {"top_k": 50, "top_p": 0.9},
}
DEFAULTS = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0}
ROWS = {"cpu": (1, 32), "cuda": (1, 32, 256)}
VOCABULARIES = 32_000, 50_257, 151_936, 262_144
# Copies of a large input add up to this much, which is more than a GPU's cache holds.
COPIED_BYTES, CALLS = 2**28, 12


def microseconds(call, copies, calls=CALLS):
    call(copies[0])
    if copies[0].is_cpu:
        times = []
        while sum(times) < 0.05:
            start = time.perf_counter()
            call(copies[len(times) % len(copies)])
            times.append(time.perf_counter() - start)
        return 1e6 * pd.Series(times).median()
    torch.cuda.synchronize()
    (graph := torch.cuda.CUDAGraph()).capture_begin()
    for turn in range(calls):
        call(copies[turn % len(copies)])
    graph.capture_end()
    # What an earlier call left in the cache could be read for free, or need writing back.
    torch.empty(COPIED_BYTES // 4, device="cuda").sum()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return 1e3 * start.elapsed_time(end) / calls


def seeded(function, **params):
    """A new seed for each call. Drawing one inside the graph would add a kernel."""
    seeds = itertools.count()
    return lambda x: function(x, **params, seed=next(seeds))


def flashinfer_routes(name):
    from flashinfer import sampling as fi

    def after_softmax(sampler):
        return [
            lambda x, **how: sampler(fi.softmax(x), **how),
            lambda x, **how: sampler(x.softmax(-1, dtype=torch.float32), **how),
        ]

    both = fi.top_k_top_p_sampling_from_logits
    routes = {
        "weights": lambda: [fi.sampling_from_probs],
        "plain": lambda: [fi.sampling_from_logits, *after_softmax(fi.sampling_from_probs)],
        "top-k": lambda: [partial(both, top_p=1.0), *after_softmax(fi.top_k_sampling_from_probs)],
        "top-p": lambda: after_softmax(fi.top_p_sampling_from_probs),
        "min-p": lambda: after_softmax(fi.min_p_sampling_from_probs),
        # Its "joint" order has another law, but is timed too.
        "top-k, top-p": lambda: [both, *after_softmax(fi.top_k_top_p_sampling_from_probs),
                                 partial(both, filter_apply_order="joint")],
    }  # fmt: skip
    return [seeded(route, offset=0, **FILTERS.get(name, {})) for route in routes[name]()]


def cases(device, quick):
    recipe = LIBRARIES["torch"].load(OPERATIONS["sample_logits"])
    vocabularies = VOCABULARIES[::2] if quick else VOCABULARIES
    for rows, count, spread, dtype in itertools.product(
        ROWS[device], vocabularies, (1, 3), (torch.bfloat16, torch.float32)
    ):
        torch.cuda.empty_cache()  # each graph leaves a pool of its own
        time.sleep(0.2)  # the calls that follow a release of memory run slowly
        logits = (torch.randn(rows, count, device=device) * spread).to(dtype)
        copies = [
            logits.clone() for _ in range(min(CALLS, math.ceil(COPIED_BYTES / logits.nbytes)))
        ]
        where = {"rows": rows, "count": count, "spread": spread, "dtype": str(dtype)[6:]}
        where["read"] = microseconds(rk.sum, copies)
        for name, params in FILTERS.items():
            ours = seeded(rk.sample_logits, **params)
            yield where | timed(name, ours, partial(recipe, **DEFAULTS | params), copies)
        if dtype == torch.float32:
            weights = [x.softmax(-1) for x in copies]
            ours = seeded(rk.multinomial, num_samples=1)
            yield where | timed("weights", ours, lambda x: x.multinomial(1), weights)


def timed(name, ours, recipe, copies):
    row = {
        "case": name,
        "randviz": microseconds(ours, copies),
        "torch": microseconds(recipe, copies, 2),
    }
    if copies[0].is_cuda and find_spec("flashinfer"):
        row["flashinfer"] = min(microseconds(route, copies) for route in flashinfer_routes(name))
    return row


def many_draws(device):
    for shape, draws, replacement in (
        ((10**6,), 10**6, True), ((2**24,), 1, False), ((32, 151_936), 8, True),
        ((32, 151_936), 8, False), ((32, 151_936), 1000, True), ((32, 151_936), 100, False),
        ((10**6,), 10**5, False), ((10**6, 10), 1, False),
    ):  # fmt: skip
        weights, how = (
            [torch.rand(shape, device=device)],
            {"num_samples": draws, "replacement": replacement},
        )
        ours = microseconds(seeded(rk.multinomial, **how), weights, 4)
        theirs = microseconds(partial(torch.multinomial, **how), weights, 2)
        yield {"weights": shape, **how, "randviz": ours, "torch": theirs, "speedup": theirs / ours}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=ROWS)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.device == "cuda":  # the default stream cannot be captured
        torch.cuda.set_stream(torch.cuda.Stream())
    table = pd.DataFrame(cases(options.device, options.quick))
    print(table.round(1).to_csv(index=False))
    for peer in table.columns.intersection(["torch", "flashinfer"]):
        ratios = (table[peer] / table.randviz).groupby([table.case, table.rows], sort=False)
        cells = ratios.agg(lambda r: f"{math.prod(r ** (1 / len(r))):.3g} ({r.min():.3g})")
        print(f"Speedup over {peer}: geometric mean (least)\n{cells.unstack().to_markdown()}")
        every = (table[peer] / table.randviz)[table.case != "weights"]
        print(f"From logits: {math.prod(every ** (1 / len(every))):.3g} ({every.min():.3g})\n")
    plain = table[(table.rows == table.rows.max()) & table.case.isin(["plain", "weights"])]
    shares = plain.assign(share=plain.read / plain.randviz).pivot_table(
        "share", ["case", "dtype"], "count"
    )
    print(f"Share of the speed of rk.sum on the same input\n{shares.round(2).to_markdown()}\n")
    print(pd.DataFrame(many_draws(options.device)).round(1).to_markdown(index=False))


if __name__ == "__main__":
    main()
