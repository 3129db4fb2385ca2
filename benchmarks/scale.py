"""Each interface at its usual size and at ten times that: seconds and peak memory, as a command."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from multiprocessing import Pool

RANDVIZ = [sys.executable, "-m", "randviz"]


def measure(name: str, *command: str, **environment: str) -> None:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, note = time.perf_counter() - start, " FAILED" * bool(status)
    print(f"| {name} | {seconds:.2f} | {usage.ru_maxrss / 1024:.0f} |{note}", flush=True)


def repeat_points(copies: int, path: str) -> None:
    """A large run file, made by giving the points of a real one new sizes."""
    import randviz

    record = randviz.load("sweep14.json").record
    points = []
    for copy, point in product(range(copies), record.points):
        case = replace(point.case, shape=(point.case.size + copy % 50,), variant=f"v{copy // 50}")
        points.append(point.model_copy(update={"case": case}))
    plan = replace(record.plan, cases=tuple(point.case for point in points))
    randviz.Run(record.model_copy(update={"points": tuple(points), "plan": plan})).save(path)


def main(folder: str) -> None:
    print("| Command | Seconds | Largest process, MiB |\n|---|---|---|")
    measure("`import randviz`", sys.executable, "-c", "import randviz")
    measure("`--help`", *RANDVIZ, "--help")
    caches = dict.fromkeys(("RANDVIZ_CACHE_DIR", "NUMBA_CACHE_DIR", "TRITON_CACHE_DIR"), folder)
    measure("`run`, nothing compiled yet", *RANDVIZ, "run", "-o", "cold", **caches)
    for points in (14, 140):
        sizes = ",".join(str(4**k + i) for k in range(5, 12) for i in range(points // 14))
        options = ["--sizes", sizes, "-o", f"sweep{points}"]
        measure(f"`run`, {points} points", *RANDVIZ, "run", *options, **caches)
        traced = [*options, "--no-fit", "--overwrite", "-o", "traced"]
        measure(f"`trace`, {points} cases", *RANDVIZ, "trace", *traced, **caches)
    for samples in ("2**26", "10*2**26"):
        options = ["normal", "--impl", "randviz", "--samples", samples]
        measure(f"`check`, {samples} samples", *RANDVIZ, "check", *options, **caches)
    for copies in (350, 3500):
        path, points = f"big{copies}.json", f"{14 * copies:,} points"
        with Pool(1) as pool:  # a child's peak memory would count this process's
            pool.apply(repeat_points, (copies, path))
        script = f"import randviz; randviz.load('{path}').timings"
        measure(f"`load`, {points}", sys.executable, "-c", script)
        measure(f"`report`, {points}", *RANDVIZ, "report", path)
        measure(f"`compare`, {points}", *RANDVIZ, "compare", path, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(folder)
