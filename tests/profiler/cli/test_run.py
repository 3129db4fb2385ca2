import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import randviz
from randviz.cli.options import read_allowance, read_params
from randviz.errors import InputError

RANDVIZ = [sys.executable, "-m", "randviz"]
QUICK = ["--device", "cpu", "--threads", "1", "--no-fit"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
KERNELS = """
import ctypes, os, pathlib, psutil, subprocess, time

def slow(out, std):
    time.sleep(0.002 * (1 + 4 * int(os.environ.get("RANK", 0))))
    out.normal_(0, std)

def spawns(out):
    if not pathlib.Path("child").exists():
        daemon = "setsid sleep 600 & echo $! > child"
        subprocess.run(daemon, shell=True)
    if len(out) == 16:
        time.sleep(600)

def kills_rank(out):
    if len(out) == 16 and os.environ["RANK"] == "1":
        time.sleep(3)
        psutil.Process().parent().parent().kill()

def stuck(out):
    if len(out) == 16:
        pathlib.Path("worker").write_text(str(os.getpid()))
        ctypes.PyDLL(None).sleep(600)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.py").write_text(KERNELS)


def command(*words):
    return subprocess.run([*RANDVIZ, *words], capture_output=True, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_run_gate_repeat_compare_and_report():
    options = ["--impl", "torch", "--impl", "my one=k.py:slow", "--param", "std=2", *QUICK]
    first = command("run", "normal", "--sizes", "1k", *options, "-o", "a", "--fail-if-slower", "5%")
    assert first.returncode == 1
    assert "Gate failed: normal my one" in first.stderr
    assert "my one" in first.stdout
    assert Path("a.html").exists()

    before = randviz.load("a.json")
    assert command(*shlex.split(before.plan.command)[1:], "-o", "b.json").returncode == 0
    assert randviz.load("b.json").plan == before.plan

    compared = command("compare", "a.json", "b.json", "--format", "markdown", "-o", "c")
    assert (compared.returncode, "|" in compared.stdout) == (0, True)
    assert Path("c.html").exists()
    assert len(command("report", "a.json", "--format", "csv").stdout.splitlines()) == 3
    assert command("run", "-o", "a").returncode == command("report", "a.json").returncode == 2
    assert randviz.load("a.json").record == before.record


@pytest.mark.parametrize(
    "words",
    [["run", "norml"], ["run", "--sizes", "9..1"], ["run", "--param", "std"], ["report", "k.py"]],
)
def test_bad_input_is_one_line_and_status_2(words):
    done = command(*words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert not list(Path().glob("*.json"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_stopping_keeps_the_finished_points_and_ends_the_worker(stop):
    words = ["run", "--impl", "k.py:stuck", "--sizes", "4,8,16", *QUICK, "-o", "a"]
    with subprocess.Popen(
        [*RANDVIZ, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: Path("worker").exists() and Path("worker").read_text())
        wait_until(
            lambda: Path("a.json").stat().st_size and len(randviz.load("a.json").timings) == 2
        )
        worker = psutil.Process(int(Path("worker").read_text()))
        process.send_signal(stop)
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    run = randviz.load("a.json")
    assert (list(run.timings["size"]), run.complete) == ([4, 8], False)


@pytest.mark.slow
def test_torchrun_gives_one_file_in_which_the_slow_rank_stands_out():
    words = ["-m", "randviz", "run", "--impl", "k.py:slow", "--sizes", "8", *QUICK, "-o", "a"]
    subprocess.run([*TORCHRUN, *words], check=True)
    assert [path.name for path in Path().glob("*.json")] == ["a.json"]
    assert list(randviz.load("a.json").ranks.slow) == [False, True]


def test_params_as_people_type_them():
    typed = ["mean=1, std=2,3", "dim=(0,1),none", "high=200,000,000", "std = tensor"]
    assert read_params(typed) == {
        "mean": ["1"],
        "std": ["2", "3", "tensor"],
        "dim": ["(0,1)", "none"],
        "high": ["200000000"],
    }


@pytest.mark.parametrize("number", ["1,500,000", "65,536", "16,777,216", "-1,000.5"])
def test_a_parameter_groups_its_thousands_as_a_size_does(number):
    assert read_params([f"high={number}"]) == {"high": [number.replace(",", "")]}


def test_an_allowance_is_a_percentage():
    assert read_allowance("5%") == read_allowance("5") == 0.05
    with pytest.raises(InputError, match="5%"):
        read_allowance("0.05")


def test_output_is_utf_8_in_any_locale():
    run = Path(__file__).parents[3] / "assets" / "runs" / "cpu-small.json"
    command = [*RANDVIZ, "report", run, "--format", "markdown"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\N{MULTIPLICATION SIGN}" in printed.decode()


@pytest.mark.parametrize("output", [[], ["-o", "a"]], ids=["default name", "same name"])
@pytest.mark.slow
def test_two_runs_at_once_never_share_a_file(output):
    words = [*RANDVIZ, "run", "--impl", "torch", "--sizes", "8", *QUICK, *output]
    processes = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for _ in range(2)]
    statuses = sorted(process.wait() for process in processes)
    assert statuses == [0, 2 if output else 0]
    assert len([randviz.load(path) for path in Path().glob("*.json")]) == statuses.count(0)


def test_a_reader_that_stops_early_changes_nothing():
    words = [*RANDVIZ, "run", "--impl", "torch", "--sizes", "(10, 10)", *QUICK, "-o", "a"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b"Wrote a.json, a.html\n"
    assert process.returncode == 0
    assert list(randviz.load("a.json").timings["shape"]) == ["10x10"]


def test_an_interrupt_during_start_up_prints_no_traceback():
    Path("typer.py").write_text("raise KeyboardInterrupt")  # as if it came during this import
    done = command("run")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("stop", [None, signal.SIGKILL], ids=["finished", "killed"])
def test_a_functions_children_end_with_the_run(stop):
    sizes = "8,16" if stop else "8"
    with subprocess.Popen(
        [*RANDVIZ, "run", "--impl", "k.py:spawns", "--sizes", sizes, *QUICK]
    ) as process:
        wait_until(lambda: Path("child").exists() and Path("child").read_text())
        child = psutil.Process(int(Path("child").read_text()))
        if stop:
            process.send_signal(stop)
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
def test_a_rank_that_dies_is_named_with_the_place_of_its_points(tmp_path):
    words = [
        "-m",
        "randviz",
        "run",
        "--impl",
        "k.py:kills_rank",
        "--sizes",
        "4,8,16",
        *QUICK,
        "-o",
        "a",
    ]
    done = subprocess.run(
        [*TORCHRUN, *words], env=os.environ | {"TMPDIR": str(tmp_path)}, timeout=120
    )
    run = randviz.load("a.json")
    (lost,) = run.record.lost_ranks
    assert (done.returncode, run.complete, lost.rank) == (1, False, 1)
    assert list(randviz.load(lost.points_at.split(" on ")[0]).timings["size"]) == [4, 8]
    assert "Rank 1 is missing" in str(run)
