import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import randviz
from randviz.errors import InputError
from randviz.tracing import isolation
from randviz.tracing.tools import find_tool, run_tool

SECRET = "canary-5f1c9e"
trace = partial(randviz.trace, sizes=[4096], device="cpu", fit=False, progress=False)


def fake_tool(tmp_path, monkeypatch, body):
    script = tmp_path / "tool"
    script.write_text(f"#!{sys.executable}\nimport sys, pathlib\n{body}\n")
    script.chmod(0o755)
    monkeypatch.setenv("RANDVIZ_NSYS", str(script))


@pytest.fixture
def canary(monkeypatch):
    """A secret in our environment, and in that of a bystander such as the user's shell."""
    for name in ("MY_TOKEN", "TRITON_API_KEY", "CUDA_PASSWORD"):
        monkeypatch.setenv(name, SECRET)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        yield


@pytest.mark.parametrize("way", isolation.WAYS, ids=["namespace", "landlock"])
def test_a_capture_holds_the_cases_and_no_secret(nsys, canary, way, device, tmp_path, monkeypatch):
    if not way.works():
        pytest.skip("this system does not allow it")
    monkeypatch.setattr(isolation, "WAYS", [way])
    monkeypatch.setenv("NEEDED", "passed-on-request")
    monkeypatch.setenv("RANDVIZ_TRACE_ENV", "NEEDED")
    name = tmp_path / "a $(b) %p; c"
    run = trace(["normal", "var"], impls={"it's <b>": "torch"}, device=device, output=name)

    assert [case.title for case in run.trace.cases] == [case.title for case in run.plan.cases]
    assert list(run.trace.summary.calls) == [8, 8]
    assert run.trace.kernels.empty == (device == "cpu")
    assert randviz.load(f"{name}.json").trace == run.trace

    export = tmp_path / "export.sqlite"
    command = [nsys, "export", "-t", "sqlite", "-o", export, f"{name}.nsys-rep"]
    subprocess.run(command, check=True, env={"HOME": str(Path.home())})  # it adds its own
    assert b"passed-on-request" in export.read_bytes()  # so the environment would show here
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.iterdir())
    assert randviz.open_trace(export).summary.equals(run.trace.summary)


@pytest.mark.slow
def test_a_users_own_profile_of_a_sweep_shows_the_ranges(nsys, device, tmp_path):
    script = f"import randviz; randviz.sweep(impls='torch', sizes=[64], device='{device}', fit=0)"
    options = ["-t", "nvtx" if device == "cpu" else "cuda,nvtx", "-s", "none", "--cpuctxsw=none"]
    report = tmp_path / "own.nsys-rep"
    command = [nsys, "profile", *options, "-o", report, sys.executable, "-c", script]
    assert run_tool(command, 200, isolation.find_isolation())[0] == 0
    (case,) = randviz.open_trace(report).cases
    assert case.title.startswith("normal torch float32 64")
    assert case.calls > 1
    assert len(case.launches) == (0 if device == "cpu" else case.calls)


def test_a_missing_tool_is_reported_before_anything_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RANDVIZ_NSYS", "/no/nsys")
    with pytest.raises(InputError, match="RANDVIZ_NSYS"):
        trace(output=tmp_path / "a")
    with pytest.raises(InputError, match="choose device cuda"):
        trace(output=tmp_path / "a", tool="ncu")
    assert not list(tmp_path.iterdir())


def test_nsys_is_refused_where_it_cannot_be_isolated(tmp_path, monkeypatch):
    fake_tool(tmp_path, monkeypatch, "pass")
    monkeypatch.setattr(isolation, "WAYS", [isolation.NO_ISOLATION])
    with pytest.raises(InputError, match="RANDVIZ_TRACE_ENV=all"):
        trace(output=tmp_path / "a")


def test_nsys_is_found_inside_nsight_compute(tmp_path, monkeypatch):
    bundled = tmp_path / "nsight-compute-2025.3/host/target-linux-x64/nsys"
    bundled.parent.mkdir(parents=True)
    bundled.touch(0o755)
    monkeypatch.delenv("RANDVIZ_NSYS", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert find_tool("nsys") == str(bundled)


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        ("pass", "no usable report"),
        ("pathlib.Path(sys.argv[sys.argv.index('-o') + 1] + '.qdstrm').touch()", "libdw1"),
        ("sys.exit('==ERROR== ERR_NVGPUCTRPERM')", "NVreg_RestrictProfilingToAdminUsers"),
        ("pathlib.Path(sys.argv[sys.argv.index('-o') + 1]).touch()", "holds no kernels"),
    ],
)
def test_no_success_without_a_readable_trace(body, remedy, tmp_path, monkeypatch):
    fake_tool(tmp_path, monkeypatch, body)
    with pytest.raises(InputError, match=remedy):
        trace(impls="torch", output=tmp_path / "a")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.html", "a.json", "tool"]


@pytest.mark.parametrize(
    ("name", "cause"), [("a.sqlite", "not an export"), ("a.ncu-rep", "a.json")]
)
def test_a_file_that_is_no_timeline_is_refused(name, cause, tmp_path):
    (tmp_path / name).write_text("not a database, though long enough to be taken for one")
    with pytest.raises(InputError, match=cause):
        randviz.open_trace(tmp_path / name)


@pytest.mark.gpu
def test_the_old_make_tensor_recipe_launches_several_kernels(nsys, tmp_path):
    impls = ["interpolate", "torch", "randviz"]
    run = trace("make_tensor", impls=impls, device="cuda", output=tmp_path / "a")
    old, new, ours = run.trace.summary.launches_per_call
    assert old > new == ours == 1
    assert run.trace.kernels.kernel.iloc[-1].startswith("randviz_")
    names = run.trace.kernels.kernel
    assert names[names.str.contains("vectorized_elementwise_kernel")].nunique() > 2


@pytest.mark.gpu
def test_the_kernels_of_a_cuda_graph_are_seen(nsys, tmp_path):
    kept = []

    def replays(out):
        if not kept:
            kept.extend([torch.cuda.CUDAGraph(), torch.zeros(8, device=out.device).add_(1)])
            with torch.cuda.graph(kept[0]):
                kept[1].add_(1).add_(1)
        kept[0].replay()

    run = trace(impls=replays, device="cuda", output=tmp_path / "a")
    assert list(run.trace.summary.launches_per_call) == [2]


@pytest.mark.gpu
def test_counters_confirm_the_byte_counts(canary, tmp_path):
    options = {"device": "cuda", "sizes": [2**28], "tool": "ncu", "output": tmp_path / "a"}
    counters = trace(["normal", "sum"], impls="torch", **options).trace.counters
    moved = (counters.dram_read_bytes + counters.dram_write_bytes).groupby(counters.case).sum()
    assert list(moved) == pytest.approx([2**30, 2**30], rel=0.08)
    assert list(counters.bound[:2]) == ["instructions", "memory"]
    assert SECRET.encode() not in (tmp_path / "a.ncu-rep").read_bytes()
