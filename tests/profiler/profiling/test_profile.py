"""`randviz profile` and `randviz.profile()`."""

import inspect
import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from torch import nn

import randviz
import randviz_kernels as rk
from randviz.profiling.planning import job_for
from randviz.profiling.recorder import Recorder
from randviz_kernels.routing.switch import ROUTES, watched

SCRIPT = """import sys, torch
print(sys.argv[1:])
for _ in range(3):
    torch.empty(500, 600, dtype=torch.bfloat16).uniform_(-1, 1)
raise KeyError("a secret")
"""


def recorded(program):
    with watched(recorder := Recorder("test")):
        program()
    return recorder.profile()


def test_a_failing_script_keeps_its_calls_and_its_bias_is_found(tmp_path):
    (tmp_path / "my train.py").write_text(SCRIPT)
    command = [
        sys.executable,
        "-m",
        "randviz",
        "profile",
        "-o",
        "p",
        "my train.py",
        "-o",
        "a token",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stdout.startswith("['-o', 'a token']")
    assert "KeyError: 'a secret'" in done.stderr
    assert "runpy" not in done.stderr

    run = randviz.load(tmp_path / "p.json")
    [calls] = run.calls.to_dict("records")
    assert (calls["op"], calls["line"], calls["count"]) == ("uniform", "my train.py:4", 3)
    assert (calls["shape"], calls["params"]) == ((500, 600), {"low": -1})
    assert {case.shape for case in run.plan.cases} == {(500, 600)}
    for text in done.stdout, (tmp_path / "p.html").read_text(), run.to_markdown():
        assert "uniform in bfloat16 is biased" in text
        assert "raised KeyError" in text
        assert "rk.enable() would save" in text
    assert "a secret" not in run.to_json()
    assert "a token" not in run.to_json()


def test_every_operator_is_described_in_terms_that_can_be_swept(device):
    x = torch.rand(40, 50, device=device) + 0.1

    def program():
        for name in "uniform_", "normal_", "log_normal_", "exponential_", "cauchy_", "bernoulli_":
            getattr(x.clone(), name)()
        x.clone().geometric_(0.3), x.clone().random_(7), x.clone().random_(2, 7)
        torch.bernoulli(x / 2), nn.init.trunc_normal_(x.clone(), std=0.5)
        torch.normal(x), torch.normal(1.0, x), torch.normal(x, x), torch.randperm(9, device=device)
        torch._standard_gamma(x), torch._sample_dirichlet(x), torch.poisson(x)
        torch.binomial(torch.full_like(x, 9), x / 2), torch.multinomial(x, 2)
        nn.functional.dropout(x, 0.2), nn.functional.dropout(x, training=False)
        x.var(), x.std(0), torch.var_mean(x, (0, 1), correction=0), torch.std_mean(x)
        x.logsumexp(1), x.norm(1), x.sum(), x.mean(-1, keepdim=True)

    seen = recorded(program)
    assert sum(calls.count for calls in seen.calls) == len(ROUTES) + 1  # and trunc_normal_
    assert all(calls.time_s > 0 for calls in seen.calls)
    by_op = {calls.op: calls for calls in seen.calls}
    assert by_op["binomial"].params == {"count": 9, "prob": "tensor"}
    assert by_op["mean"].params == {"dim": -1, "keepdim": True}
    for calls in seen.calls:
        plan = job_for(seen.model_copy(update={"calls": (calls,)}), "").plan
        assert [case.impl for case in plan.cases] == ["torch", "randviz"], plan.skipped


def test_recording_changes_no_number_and_names_the_users_line(device):
    def program():
        torch.manual_seed(0)
        return nn.Linear(100, 100, device=device).weight

    before, found = program(), []
    seen = recorded(lambda: found.append(program()))
    assert torch.equal(found[0], before)
    line = inspect.getsourcelines(program)[1] + 2
    assert {calls.line.rpartition("/")[2] for calls in seen.calls} == {f"test_profile.py:{line}"}


def test_a_program_may_enable_routing_itself():
    def program():
        with rk.enabled():
            torch.randn(9999)
        torch.randn(9999)

    rk.routes(clear=True)
    seen = recorded(program)
    assert (len(seen.calls), seen.was_enabled) == (2, True)
    assert [count.calls for count in rk.routes(clear=True)] == [1]


def test_a_block_that_raises_or_draws_nothing_is_still_a_run(tmp_path):
    with pytest.raises(ZeroDivisionError), randviz.profile() as failed:
        torch.randn(9999).sum().item() / 0
    assert set(failed.calls.op) == {"normal", "sum"}
    assert "was not measured" in str(failed)

    with randviz.profile() as idle, pytest.raises(randviz.InputError, match="has ended"):
        idle.to_markdown()
    for run in idle, randviz.load(idle.save(tmp_path / "idle.json")):
        assert "made no random or reducing call" in run._repr_html_()


@pytest.mark.slow
def test_a_block_is_swept_and_checked(device):
    with randviz.profile(progress=False) as p:
        for _ in range(20):
            torch.randn(2**23 if device == "cuda" else 2**18, device=device)
    assert p.complete
    assert [fit.verdict for fit in p.checks][1] == "pass"
    assert "rk.enable() would save" in str(p)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "ending"), [("ctrl-c", "was interrupted"), ("kill", "ended abruptly")]
)
def test_a_script_that_is_stopped_keeps_what_was_seen(tmp_path, how, ending):
    (tmp_path / "loop.py").write_text(
        "import os, time, torch\ntorch.randn(9)\ntime.sleep(3)\n"
        "print(os.getpid(), flush=True)\ntime.sleep(99)"
    )
    command = [sys.executable, "-m", "randviz", "profile", "-o", "p", "loop.py"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True
    ) as cli:
        script = int(cli.stdout.readline())
        os.kill(script, signal.SIGKILL) if how == "kill" else os.killpg(cli.pid, signal.SIGINT)
        cli.communicate()
    saved = json.loads((tmp_path / "p.json").read_text())
    assert (saved["profile"]["ending"], len(saved["profile"]["calls"])) == (ending, 1)
    assert saved["state"] == "complete"
