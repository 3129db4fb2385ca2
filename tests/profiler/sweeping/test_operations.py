"""A user's operation goes wherever a built-in one does."""

import shlex
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
import torch
from scipy import stats

import randviz
from randviz import InputError, Operation
from tests.profiler.correctness.examples import DROPOUT, GAMMA, LOGSUMEXP, draw_gamma, dropout

sweep = partial(
    randviz.sweep, sizes="16x500", threads=1, samples=2**19, budget_s=1e-4, progress=False
)

OPS = """
import randviz, torch
from helper import SCALE
scaled = lambda x, k: x.sum(-1) * k * SCALE
total = randviz.Operation("scaled sum", params={"k": 2}, reference=scaled)
def good(x, k):
    return x.mul(k * SCALE).sum(-1)
def bad(x, k):
    return x.sum(-1)
def gamma(out):
    return torch._standard_gamma(out.fill_(2))
"""


@pytest.mark.parametrize(
    ("operation", "sound", "broken", "baseline"),
    [
        (GAMMA, draw_gamma, lambda a: draw_gamma(a + 0.1), "sound"),
        (LOGSUMEXP, lambda x: x.logsumexp(-1), lambda x: x.exp().sum(-1).log(), "reference"),
        (DROPOUT, dropout, lambda x, p: dropout(x.flip(0), p), "like"),
    ],
    ids=["law", "reference", "like"],
)
def test_each_oracle_is_timed_checked_saved_and_drawn(
    operation, sound, broken, baseline, device, tmp_path
):
    run = sweep(operation, impls={"sound": sound, "broken": broken}, device=device)
    assert set(run.timings.status) == {"ok"}
    assert run.plan.baseline == baseline
    assert [(fit.impl, fit.verdict) for fit in run.checks[-2:]] == [
        ("sound", "pass"),
        ("broken", "fail"),
    ]
    assert run.checks[-2].verified == 1
    script = (
        "import randviz, sys; run = randviz.load(sys.argv[1]); run.report(sys.argv[1] + '.html');"
        "print(randviz.compare(run, run), run.checks[-1].figure());"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script, run.save(tmp_path / "a.json")],
        check=True,
        capture_output=True,
    )


@pytest.mark.slow
def test_from_a_file_on_the_command_line(tmp_path, monkeypatch):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *words], text=True).strip()

    def command(*words):
        quick = ["--sizes", "8x100", "--threads", "1", "--device", "cpu", "--samples", "1e5"]
        return subprocess.run([sys.executable, "-m", "randviz", "run", *words, *quick]).returncode

    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.py").write_text(OPS)
    (tmp_path / "helper.py").write_text("SCALE = 1\n")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "first")
    impls = "--impl", "ops.py:good", "--impl", "ops.py:bad"
    assert command("ops.py:total", *impls, "--param", "k=3", "--fail-on-fit", "-o", "a") == 1
    run = randviz.load("a.json")
    assert list(run.fits.verdict) == ["pass", "pass", "fail"]
    assert run.plan.cases[0].series == "scaled sum(k=3) float32 contiguous cpu"
    assert run.plan.operations["scaled sum"].signature == "f(x, k)"
    assert shlex.split(run.plan.command)[2] == "./ops.py:total"
    code = run.record.code["good"]
    assert (code.commit, code.edited) == (git("rev-parse", "HEAD"), False)

    (tmp_path / "helper.py").write_text("SCALE = 2\n")
    assert command("gamma(2)", "--impl", "good=ops.py:gamma", "--fail-on-fit", "-o", "b") == 0
    later = randviz.load("b.json").record.code["good"]
    assert later.edited
    assert later.digest != code.digest


@pytest.mark.slow
def test_runs_match_after_a_default_has_changed():
    def run(default, **options):
        operation = Operation("mine", params={"k": default}, reference=lambda x, k: x * k)
        return sweep(operation, device="cpu", fit=False, **options)

    comparison = randviz.compare(run(2.0), run(3.0, params={"k": 2}))
    assert len(comparison.speedups) == 1
    assert "the code of operation mine" in comparison.differences[0]


@pytest.mark.slow
def test_a_bare_distribution_passes_its_parameters_on():
    def sampler(out, a):
        return torch._standard_gamma(out.fill_(a))

    run = sweep(stats.gamma(2), impls=sampler, params={"a": [2, 3]}, device="cpu", samples=2**16)
    assert list(run.fits.verdict) == ["pass", "fail"]


def test_an_implementation_that_lacks_an_operation_is_skipped_or_refused():
    run = sweep(["sum", LOGSUMEXP], device="cpu", fit=False)
    assert "torch has no logsumexp: it has only built-in operations" in run.plan.skipped
    with pytest.raises(InputError, match="torch has no logsumexp"):
        sweep(LOGSUMEXP, impls="torch", device="cpu")
    with pytest.raises(InputError, match="gamma has no implementation of its own"):
        sweep(GAMMA, device="cpu")


@pytest.mark.slow
def test_an_array_that_comes_later_is_waited_for():
    class Later:
        """As a JAX array is: its values are ready only when they are asked for."""

        def __init__(self, size):
            self.size = size

        def __dlpack_device__(self):
            return np.zeros(0).__dlpack_device__()

        def __dlpack__(self, **options):
            time.sleep(0.005)
            return torch.randn(self.size).__dlpack__(**options)

    impls = {"later": lambda out: Later(out.numel()), "text": lambda out: "done"}
    run = sweep(impls=impls, sizes=[2**12], device="cpu", samples=2**16)
    assert run.timings.latency_s[0] > 0.005
    assert list(run.fits.verdict) == ["pass", "unchecked"]
    assert "returned a str" in run.timings.cause[1]


@pytest.mark.gpu
def test_jax_and_cupy_on_a_gpu(monkeypatch):
    pytest.importorskip("jax"), pytest.importorskip("cupy")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    seeds = iter(range(10**9))

    def with_jax(out):
        import jax

        return jax.random.normal(jax.random.key(next(seeds)), out.shape)

    def with_cupy(out):
        import cupy

        return cupy.random.standard_normal(tuple(out.shape), dtype="float32")

    run = sweep(impls=[with_jax, with_cupy], sizes=[2**26], device="cuda", samples=2**16, fit=False)
    assert set(run.timings.status) == {"ok"}, list(run.timings.cause)
    assert (run.timings.of_ceiling < 1.05).all()
    assert randviz.check(with_cupy, "normal", device="cuda", samples=2**20)


def test_a_result_of_another_size_gets_no_verdict():
    def inputs(shape, dtype, device):
        return torch.zeros(shape, dtype=dtype, device=device)

    noise = Operation("noise", inputs=inputs, law=stats.norm())
    impls = {"whole": torch.randn_like, "part": lambda x: torch.randn_like(x[:1])}
    run = sweep(noise, impls=impls, device="cpu", fit=False)
    assert "mismatched" in run.timings["flags"][1]
    assert list(run.speedups().verdict) == ["unclear"]


@pytest.mark.slow
def test_another_interpreter_needs_only_torch_for_a_cells_operation(bare_python, device):
    def inputs(shape, dtype, device):
        return torch.randn(shape, dtype=dtype, device=device), torch.rand(shape[-1], device=device)

    weighted = Operation("weighted", inputs=inputs, reference=lambda x, w: (x * w).max(-1))
    run = sweep(weighted, impls=str(bare_python), device=device)
    assert [(fit.impl, fit.verdict) for fit in run.checks] == [
        ("reference", "pass"),
        ("torch@bare", "pass"),
    ]


@pytest.mark.slow
def test_another_interpreters_timed_calls_are_verified(bare_python, tmp_path):
    (tmp_path / "k.py").write_text(
        "def f(out):\n    out.as_strided([out.numel() + (out.dim() > 1)], [1]).normal_()\n"
    )
    run = sweep(stats.norm(), impls=f"{tmp_path}/k.py:f@{bare_python}", device="cpu", samples=2**16)
    assert "1 element past its end" in run.checks[0].summary


@pytest.mark.slow
def test_it_can_be_traced(nsys, device, tmp_path):
    run = randviz.trace(
        LOGSUMEXP, sizes="8x64", device=device, fit=False, output=tmp_path / "t", progress=False
    )
    (case,) = run.trace.cases
    assert (case.title.split()[:2], case.bytes_moved) == (["logsumexp", "reference"], 4 * (512 + 8))
