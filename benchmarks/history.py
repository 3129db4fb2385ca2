"""How long a history takes, how much memory it holds, and whether it finds a planted step.

python benchmarks/history.py 20        # tries, of 20 revisions each
python benchmarks/history.py 1 200     # one try of 200
"""

import contextlib
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

import randviz

SIZES = [2**12, 2**15, 2**18]
KERNEL = """# revision {number}
def fill(out, mean, std):
    out[: len(out) * {extra} // 5].normal_()
    return out.normal_(mean, std)
"""


def repository(folder, revisions, step):
    """From commit `step` on, the function draws a fifth as many values again."""

    def git(*words):
        who = ["-c", "user.name=randviz", "-c", "user.email=randviz@example.invalid"]
        subprocess.run(["git", *who, "-C", folder, *words], check=True, capture_output=True)

    git("init")
    for number in range(revisions + 1):
        Path(folder, "k.py").write_text(KERNEL.format(number=number, extra=int(number >= step)))
        git("add", "k.py")
        git("commit", "-m", f"Revision {number}")


def watch_memory(peak):
    """Shared pages count once."""
    while True:
        with contextlib.suppress(psutil.Error):
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            peak[0] = max(peak[0], sum(one.memory_full_info().pss for one in family))
        time.sleep(2)


def main(tries, revisions=20):
    peak, placed, others = [0], 0, 0
    threading.Thread(target=watch_memory, args=[peak], daemon=True).start()
    for seed in range(tries):
        step = random.Random(seed).randint(1, revisions)
        with tempfile.TemporaryDirectory() as folder:
            repository(folder, revisions, step)
            start = time.perf_counter()
            revs = f"HEAD~{revisions}..HEAD"
            history = randviz.history(
                "normal", f"{folder}/k.py:fill", revs, sizes=SIZES, device="cpu"
            )
        found = list(history.changes.query("kind == 'speed'").subject.unique())
        placed += found[:1] == [f"Revision {step}"]
        others += len({*found} - {f"Revision {step}"})
        print(f"{time.perf_counter() - start:.0f} s, planted at {step}, found {found}", flush=True)
    print(f"first in {placed} of {tries}; {others} others named; {peak[0] / 1e9:.1f} GB at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
