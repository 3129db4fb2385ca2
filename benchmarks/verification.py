"""What checking costs: a default sweep with and without it, a point, and a check.

python benchmarks/verification.py cuda

It uses only the public interface, so it also runs on an earlier release, for comparison.
"""

import statistics
import sys
import time

import randviz


def seconds(work, repeats=5):
    """The median, once the worker is warm and everything has compiled."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main(device):
    options = {"device": device, "progress": False}
    sizes = [2**power + 1 for power in range(8, 20)] + [2**power for power in range(8, 20)]
    jobs = {
        "default sweep": lambda: randviz.sweep(**options),
        "default sweep, no checks": lambda: randviz.sweep(fit=False, **options),
        "sweep of var": lambda: randviz.sweep("var", **options),
        f"{2 * len(sizes)} points": lambda: randviz.sweep(
            sizes=sizes, threads=1, fit=False, **options
        ),
        "check of normal": lambda: randviz.check("randviz", "normal", device=device),
        "check of var": lambda: randviz.check("randviz", "var", device=device),
    }
    for name, job in jobs.items():
        print(f"{name}: {seconds(job):.3f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
