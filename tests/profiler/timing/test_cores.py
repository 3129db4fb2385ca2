import os
import sys

import pytest

import randviz
from randviz.results.frames import speedup_of
from randviz.timing import cores
from tests.profiler.repository import Repository

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
KERNEL = """
import os
def fill(out):
    assert os.sched_getaffinity(0) == {allowed}
    return out.normal_()
"""


def test_a_thread_is_moved_and_not_pinned(monkeypatch):
    allowed, masks = os.sched_getaffinity(0), []
    assert cores.current_core() in allowed
    monkeypatch.setattr(cores, "current_core", lambda: None)
    monkeypatch.setattr(os, "sched_setaffinity", lambda pid, mask: masks.append(mask))
    cores.move_to(max(allowed) + 1)
    cores.move_to(min(allowed))
    assert masks == [{min(allowed)}, allowed]


def test_rival_processes_share_a_core_so_their_paces_do_not_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Repository(tmp_path).commit("Start", {"k.py": KERNEL.format(allowed=os.sched_getaffinity(0))})
    impls = {"old": "git:HEAD:k.py:fill", "new": "k.py:fill"}
    run = randviz.sweep(impls=impls, sizes=4096, device="cpu", threads=1, fit=False, progress=False)
    old, new = run.record.points
    assert [(point.status, point.same_core) for point in (old, new)] == [("ok", True)] * 2

    # Another Python runs the probe of pace at another speed.
    halved = tuple(time / 2 for time in old.latency_samples_s)
    new = new.model_copy(update={"latency_samples_s": halved, "pace_s": 2 * old.pace_s})
    assert speedup_of(run.plan, old, new, "latency")[1] == "faster"
    apart = new.model_copy(update={"same_core": False})
    assert speedup_of(run.plan, old, apart, "latency")[1] == "unclear"
