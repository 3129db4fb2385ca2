"""Which devices there are, found without importing torch or starting CUDA."""

import importlib.util
import os
import re
import runpy
from functools import cache
from itertools import takewhile
from pathlib import Path

import pynvml

from randviz.errors import InputError, unknown
from randviz.lists import each
from randviz.plan.limits import core_count
from randviz.plan.sizes import read_count

MAX_THREADS = 1024


@cache
def _torch_has_cuda() -> bool:
    spec = importlib.util.find_spec("torch")
    assert spec and spec.origin
    return runpy.run_path(str(Path(spec.origin).with_name("version.py")))["cuda"] is not None


@cache
def _installed_gpus() -> int:
    try:
        pynvml.nvmlInit()
        return int(pynvml.nvmlDeviceGetCount())
    except pynvml.NVMLError:
        return 0


def gpu_count() -> int:
    if not _torch_has_cuda():
        return 0
    installed = _installed_gpus()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return installed
    # As CUDA reads it: up to the first entry that is no device, and none if one is repeated.
    entries = [entry.strip() for entry in visible.split(",")]
    prefix = visible[:4]
    listed: list[object]
    if prefix in ("GPU-", "MIG-"):
        listed = [*takewhile(lambda entry: entry.startswith(prefix), entries)]
    else:
        matches = takewhile(bool, (re.match(r"\+?\d+", entry) for entry in entries))
        listed = [*takewhile(lambda index: index < installed, (int(m[0]) for m in matches if m))]
    most = min(installed, 1) if prefix == "MIG-" else installed  # a process gets one MIG slice
    return min(len(listed), most) if len({*listed}) == len(listed) else 0


def why_no_cuda() -> str | None:
    if gpu_count():
        return None
    return "no GPU is visible" if _torch_has_cuda() else "this build of torch has no CUDA"


def available_devices() -> list[str]:
    """The default comes first."""
    return [f"cuda:{index}" if index else "cuda" for index in range(gpu_count())] + ["cpu"]


def find_device(spelling: object = None) -> str:
    """ "cpu", "cuda" or "cuda:N". None means CUDA where there is a GPU."""
    devices = available_devices()
    if spelling is None:
        return devices[0]
    name = str(spelling).strip().lower().replace("gpu", "cuda").removesuffix(":0")
    if name in devices:
        return name
    if re.fullmatch(r"cuda(:\d+)?", name) and (reason := why_no_cuda()):
        raise InputError(f"device {str(spelling)!r} is not available: {reason}; choose cpu")
    raise unknown("device", str(spelling), devices)


def local_rank() -> int:
    """This process's place among those that torchrun started here. It is also its GPU's index."""
    return int(os.environ.get("LOCAL_RANK", 0))


def local_ranks() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def read_threads(given: object) -> list[int]:
    """Thread counts from a number, "all", or a list of them. None is this rank's share of all."""
    if given is None:
        return [max(1, core_count() // local_ranks())]
    words = re.findall(r"[^,;\s\[\]]+", ",".join(map(str, each(given))).lower())
    counts = {core_count() if w in ("all", "max") else read_count(w, "thread count") for w in words}
    if not counts or max(counts) > MAX_THREADS:
        raise InputError(f"bad threads {given!r}; give counts from 1 to {MAX_THREADS}, or all")
    return sorted(counts)
