import ctypes
import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import torch

import randviz
from randviz.errors import InputError
from randviz.plan.limits import core_count
from randviz.results.gates import failed_fits, slowdowns

sweep = partial(randviz.sweep, sizes=[1000], threads=1, device="cpu", fit=False, progress=False)


def test_a_sweep_times_checks_and_leaves_the_caller_alone(device):
    def wide(out, mean, std):
        return torch.randn_like(out) * std * 1.1 + mean

    state = torch.get_rng_state(), torch.get_num_threads(), random.getstate()
    run = sweep(
        "normal",
        device=device,
        sizes="2**10, 30x50",
        params={"std": 2},
        impls=["torch", "randviz", wide],
        fit=True,
        samples=2**20,
    )
    timings = run.timings
    assert run.complete
    assert list(timings.status) == ["ok"] * 6
    assert list(timings.gb_per_s) == pytest.approx(list(timings["size"] * 4e-9 / timings.latency_s))
    assert ((timings.low_s <= timings.latency_s) & (timings.latency_s <= timings.high_s)).all()
    assert (timings.ceiling_gb_per_s > 0).all()
    assert list(run.fits.verdict == "fail") == [False, False, True]
    assert [reason.split()[1] for reason in failed_fits(run)] == ["wide"]
    assert torch.equal(state[0], torch.get_rng_state())
    assert state[1:] == (torch.get_num_threads(), random.getstate())


def test_every_kind_of_failure_marks_its_point_and_the_sweep_goes_on():
    def fragile(out):
        {
            2: lambda: 1 / 0,
            3: lambda: torch.empty(2**50),
            4: lambda: ctypes.PyDLL(None).sleep(600),  # hangs holding the interpreter's lock
            5: lambda: ctypes.string_at(0),
            6: lambda: sys.exit(3),
        }.get(len(out), out.normal_)()

    run = sweep(impls=["torch", fragile], sizes=[2, 3, 4, 5, 6, 7, 2**40], timeout_s=4)
    theirs, mine = (run.timings[run.timings.impl == impl] for impl in ("torch", "fragile"))
    assert list(theirs.status) == ["ok"] * 6 + ["too large"]
    statuses = ["error", "out of memory", "timeout", "crashed", "error", "ok", "too large"]
    assert list(mine.status) == statuses
    causes = ["ZeroDivisionError", "allocate", "4 s", "SIGSEGV", "SystemExit", "", "GB free"]
    assert all(part in cause for part, cause in zip(causes, mine.cause, strict=True))


@pytest.mark.slow
def test_threads_are_set_and_too_many_are_flagged():
    def needs_its_threads(out):
        assert torch.get_num_threads() in (1, os.cpu_count() + 1)

    timings = sweep(impls=needs_its_threads, threads=[1, os.cpu_count() + 1]).timings
    assert list(timings["flags"]) == ["", "oversubscribed"]
    assert list(timings.status) == ["ok", "ok"]


@pytest.mark.skipif(sys.platform != "linux" or core_count() < 2, reason="needs Linux and two cores")
@pytest.mark.slow
def test_threads_that_wait_for_a_core_get_no_verdict_and_fail_the_gate(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)  # `./dev test` sets it

    def on_one_core(out):
        core = min(os.sched_getaffinity(0))
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})
        out.fill_(1).exp_().sin_()

    run = sweep(impls=["torch", on_one_core], sizes=[2**22], threads=2)
    assert "contended" in run.timings["flags"].iloc[1]
    assert list(run.speedups().verdict) == ["unclear"]
    assert "use --threads 1" in slowdowns(run, 0.05)[0]
    assert randviz.compare(run, run).speedups.verdict.iloc[1] == "unclear"


@pytest.mark.slow
def test_a_strided_sweep_checks_strided_output():
    def dense_only(out):
        out.as_strided(out.shape, (1,)).normal_()

    run = sweep(impls=dense_only, layouts=["contiguous", "strided"], fit=True, samples=2**18)
    assert list(run.fits.verdict == "fail") == [False, True]


@pytest.mark.slow
def test_an_edited_file_is_run_as_it_now_is(tmp_path):
    file, runs = tmp_path / "my kernel.py", []
    for sign in "+-":
        file.write_text(f"def f(out):\n    out.copy_({sign}out.normal_())\n")
        runs.append(sweep(impls=["torch", f"{file}:f"]))
    assert list(randviz.compare(*runs).streams.stream) == ["same", "changed"]
    assert [run.streams.against_baseline[1] for run in runs] == ["same", "changed"]


def test_a_file_that_does_not_load_stops_the_sweep_before_it_starts(tmp_path):
    (tmp_path / "bad.py").write_text("import no_such_module\n")
    with pytest.raises(InputError, match=r"bad\.py failed to load: .*no_such_module"):
        sweep(impls=f"{tmp_path}/bad.py:f")


def test_another_interpreter_needs_only_torch(bare_python, device):
    impls = ["torch", str(bare_python)]
    run = sweep(["normal", "var"], impls=impls, device=device, fit=True, samples=2**18)
    assert list(run.timings.status) + list(run.fits.status) == ["ok"] * 8
    assert run.timings.samples[0] == run.timings.samples[1]
    assert run.fits.verdict[1] != "fail"
    assert run.streams.against_baseline[1] == "same"
    assert "manual_seed" not in str(run.checks[1].notes)
    assert "numba" not in run.record.machines[0].builds["torch@bare"]


@pytest.mark.gpu
def test_device_time_leaves_out_host_time_and_survives_a_synchronisation():
    def dawdles(out):
        time.sleep(0.002)
        out.normal_()

    def waits(out):
        out.normal_()
        torch.cuda.synchronize()

    run = sweep(impls=[dawdles, waits, lambda out: torch.randn_like(out)], device="cuda")
    assert list(run.timings["flags"]) == ["host-bound", "synchronises", "host-bound"]
    assert run.timings.host_s[0] > 0.002 > run.timings.latency_s[0]


@pytest.mark.gpu
def test_an_illegal_access_costs_one_point():
    def stray(out):
        out[torch.full((1,), 10**9 if len(out) == 8 else 0, device=out.device)] = 1

    timings = sweep(impls=[stray, "torch"], device="cuda", sizes=[8, 9, 2**40]).timings
    assert list(timings.status) == ["error", "ok", "ok", "ok", "too large", "too large"]
    assert "CUDA" in timings.cause[0]


@pytest.mark.slow
def test_a_worker_exits_in_order_so_that_a_profiler_can_flush(tmp_path):
    script = f"""
import atexit, pathlib, randviz
def f(out): atexit.register(pathlib.Path({str(tmp_path / "exited")!r}).touch)
randviz.sweep(impls=f, sizes=[8], device="cpu", fit=False)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (tmp_path / "exited").exists()
