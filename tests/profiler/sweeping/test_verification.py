import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from scipy import stats

import randviz
from randviz import InputError
from randviz.operations.catalogue import OPERATIONS
from randviz.operations.studies import STUDIES
from randviz.results.gates import slowdowns
from randviz.timing.blocker import blocker_for
from randviz.timing.device_timer import DeviceTimer

QUICK = {"samples": 2**16, "progress": False, "budget_s": 1e-4}


def failing(run):
    assert set(run.fits.cause) == {""}
    return {row.impl: row.summary for row in run.fits.itertuples() if row.verdict == "fail"}


def test_a_sampler_is_examined_on_the_calls_that_were_timed(device):
    def wrong_if(condition):
        return lambda out: out.normal_().mul_(not condition(out))

    impls = {
        "torch": "torch",
        "large": wrong_if(lambda out: out.numel() > 2**18),
        "rows": lambda out: out.copy_(torch.randn(out.shape[-1:], device=out.device)),
        "thread": wrong_if(lambda out: out.is_cuda or torch.get_num_threads() == 1),
    }
    sizes = "64x64, 2**19"
    found = failing(randviz.sweep(impls=impls, sizes=sizes, threads=[1, 2], device=device, **QUICK))
    assert set(found) == {"large", "rows", "thread"}
    assert found["rows"].startswith("At size 64x64")


def test_what_a_sampler_returns_is_read_as_in_the_main_check():
    impls = {
        "flat": lambda out: torch.randn(out.numel()),
        "array": lambda out: torch.randn(out.shape).numpy(),
    }
    options = {"sizes": "64x64", "layouts": "contiguous, strided", "threads": 1, "device": "cpu"}
    run = randviz.sweep(impls=impls, **options, **QUICK)
    assert failing(run) == {}
    assert run.streams.digest.nunique() == 1


def test_a_reduction_is_examined_too_and_may_not_write_to_its_input(device):
    impls = {
        "torch": "torch",
        "dense": lambda x, dim: x.var(dim) if x.is_contiguous() else x.sum(dim),
        "cube": lambda x, dim: x.sum(dim) if x.shape == (8, 8, 8) else x.var(dim),
        "writes": lambda x, dim: x.mul_(1).var(dim),
    }
    options = {"sizes": "8x8x8", "params": {"dim": 1}, "layouts": "transposed", "threads": 1}
    run = randviz.sweep("var", impls=impls, device=device, **options, **QUICK)
    assert list(run.fits.verdict == "fail") == [False, True, True, True]
    assert "writes to its input" in run.timings.cause[3]


@pytest.mark.parametrize(
    "selection",
    [
        {"ops": ["uniform", "normal", "var", "sum"], "dtypes": "f16, complex64"},
        {"ops": "normal", "params": {"mean": "expanded", "std": "tensor"}, "dtypes": "bf16"},
        {"ops": "bernoulli", "params": {"p": "tensor"}, "dtypes": "bool"},
    ],
)
@pytest.mark.slow
def test_sound_kernels_are_left_alone(selection, device):
    options = {"impls": "randviz", "sizes": "1, 3x5, 700x701", "threads": 1, "device": device}
    assert failing(randviz.sweep(**selection, **options, **QUICK)) == {}


def past_the_end(out, extra):
    return out.as_strided([out.numel() + extra], [1])


def only_at(size, spoil):
    """Sound everywhere but at this one size, which no check of its own would choose."""

    def sampler(out):
        return spoil(out) if out.numel() == size else out.normal_()

    return sampler


def tiled(period):
    return lambda out: out.view(-1, period).copy_(torch.randn(period, device=out.device))


def partly_new(out):
    """Its first row is whatever the allocator had there, which may be an earlier sound result."""
    result = torch.empty_like(out)
    result[1:].normal_()
    return result


def sampler_faults(size):
    """Each is wrong in its own way, with what its finding should say."""
    return {
        "nothing": (lambda out: out, "never written"),
        "block": (tiled(256), "repeat"),
        "quarters": (tiled(size // 4), "repeat those from index"),
        "tail": (lambda out: out.view(-1)[:-100].normal_(), "100 of"),
        "hole": (
            lambda out: out.normal_().view(-1)[size // 3 :][:300].zero_(),
            "values from index",
        ),
        "row": (lambda out: out.normal_()[7].fill_(torch.nan), "NaN"),
        "column": (lambda out: out.normal_()[:, -1].mul_(0.2), "in column"),
        "after": (lambda out: past_the_end(out, 15).normal_(), "15 elements past its end"),
        "new": (partly_new, ""),
        "lazy": (lambda out: out.normal_() if out.view(-1)[0].isnan() else out, "repeat"),
        "wide": (lambda out: out.normal_(0, 1.1), "scaled by 1."),
    }


@pytest.mark.parametrize(
    ("device", "side"), [("cpu", 1536), pytest.param("cuda", 2**14, marks=pytest.mark.gpu)]
)
def test_every_part_of_a_timed_output_is_verified(device, side):
    faults = sampler_faults(side**2)
    impls = {name: only_at(side**2, spoil) for name, (spoil, _) in faults.items()}
    run = randviz.sweep(impls=impls, sizes=[(side, side)], threads=1, device=device, **QUICK)
    found = failing(run)
    assert found.keys() == faults.keys()
    for name, (_, finding) in faults.items():
        assert found[name].startswith("At size ")
        assert any(finding in s for s in run.checks[list(faults).index(name)].findings), found[name]


@pytest.mark.slow
def test_small_sizes_and_the_gaps_of_a_view_are_verified(device):
    impls = {
        "gaps": lambda out: out.as_strided([2 * len(out) - 1], [1]).normal_(),
        "eight": lambda out: out.normal_(2 * (len(out) == 8)),
        "raises": lambda out: out.normal_() if len(out) != 8 else 1 / 0,
    }
    run = randviz.sweep(
        impls=impls, sizes=[8, 9], layouts="strided", threads=1, device=device, **QUICK
    )
    found = failing(run)
    assert "in the gaps of its strided view" in found["gaps"]
    assert found["eight"].startswith("At size 8")
    assert "At size 8 it could not be timed: ZeroDivisionError" in found["raises"]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("op", ["var", "mean", "sum"])
@pytest.mark.parametrize(
    ("device", "size"), [("cpu", 2**21), pytest.param("cuda", 2**30, marks=pytest.mark.gpu)]
)
@pytest.mark.slow
def test_every_part_of_a_reductions_input_matters(op, dtype, device, size):
    reduce, memory = getattr(torch, op), {}

    def at_size(wrong):
        return lambda x: wrong(x) if x.numel() == size else reduce(x)

    def remembered(x):
        if x.data_ptr() not in memory:
            memory[x.data_ptr()] = reduce(x)
        return memory[x.data_ptr()]

    def zeroes_its_input(x):
        result = reduce(x)
        torch.from_dlpack(x.__dlpack__())[-1] = 0  # behind torch's back
        return result

    wrong = {
        "quarter": lambda x: reduce(x[: size // 4]),
        "every other": lambda x: reduce(x[::2]),
        "no last": lambda x: reduce(x[:-1]),
        "double": lambda x: reduce(x).double(),
        "remembered": remembered,
        "zeroes": zeroes_its_input,
    }
    impls = {"torch": "torch"} | {name: at_size(function) for name, function in wrong.items()}
    run = randviz.sweep(
        op,
        impls=impls,
        sizes=[size],
        dtypes=dtype,
        threads=1,
        device=device,
        **QUICK | {"samples": 2**10},
    )
    assert failing(run).keys() == wrong.keys()
    assert "impossible" not in run.timings["flags"][0]


@pytest.mark.slow
def test_a_time_that_the_memory_cannot_give_has_no_verdict(device):
    impls = {"torch": "torch", "ours": "randviz", "idle": lambda x: x[0]}
    run = randviz.sweep(
        "sum", impls=impls, sizes=[2**24], threads=1, device=device, fit=False, progress=False
    )
    assert ["impossible" in flags for flags in run.timings["flags"]] == [False, False, True]
    assert run.speedups().verdict[1] == "unclear"
    assert any("faster than the memory allows" in reason for reason in slowdowns(run, 0.05))


def test_work_that_is_left_to_another_thread_gets_no_time(device):
    pools = []

    def slowly(out, wait_s=0.001):
        time.sleep(wait_s)
        out.normal_()

    def in_a_pool(out):
        pools[:] = pools or [ThreadPoolExecutor(1)]
        pools[0].submit(slowly, out)

    def waits(out):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(slowly, out)

    def allocates(out):
        result = torch.zeros_like(out)
        # Long enough that the work is still to do at the return, on a busy machine too.
        threading.Thread(target=slowly, args=[result, 0.03]).start()
        return result

    run = randviz.sweep(
        impls=[waits, in_a_pool, allocates],
        sizes=[4096],
        threads=1,
        device=device,
        fit=False,
        progress=False,
    )
    assert list(run.timings.status) == ["ok", "error", "error"]
    assert all("after it had returned" in cause for cause in run.timings.cause[1:])


def on_a_side_stream(streams):
    def sampler(out):
        streams[:] = streams or [torch.cuda.Stream()]
        with torch.cuda.stream(streams[0]):
            out.normal_()

    return sampler


@pytest.mark.gpu
def test_work_on_another_stream_is_timed():
    impls = {"torch": "torch", "side": on_a_side_stream([])}
    run = randviz.sweep(impls=impls, sizes=[2**12, 2**26], device="cuda", **QUICK)
    assert run.speedups().speedup.max() < 1.5
    assert run.checks


@pytest.mark.gpu
@pytest.mark.parametrize("size", [2**12, 2**26])
def test_an_older_driver_refuses_other_streams(size, monkeypatch):
    out = torch.empty(size, device="cuda").normal_()
    aside = partial(on_a_side_stream([]), out)
    monkeypatch.setattr(blocker_for(0), "sees_every_stream", False)
    DeviceTimer(lambda count: [out.normal_] * count, 1e-5)
    with pytest.raises(InputError, match="current CUDA stream"):
        DeviceTimer(lambda count: [aside] * count, 1e-5)


@pytest.mark.parametrize(
    "study", [pytest.param(s, marks=[] if s == "variance" else pytest.mark.slow) for s in STUDIES]
)
def test_torch_is_not_failed_in_any_study(study, device):
    sizes = None if device == "cuda" else "4096, 2**17+1"
    threads = None if device == "cuda" else [1, 2]
    options = {"sizes": sizes, "threads": threads, "device": device, **QUICK | {"samples": 2**19}}
    run = randviz.sweep(study=study, impls="torch", **options)
    assert [fit for fit in run.checks if not fit and not is_confirmed(fit)] == []


def is_confirmed(fit):
    """Whether a direct count shows a fault of torch's."""
    x = torch.empty(
        2**28 if fit.device == "cuda" else 2**22, dtype=getattr(torch, fit.dtype), device=fit.device
    )
    if fit.op == "geometric":
        return bool((x.geometric_(**fit.params) == 0).any())
    if fit.op != "trunc_normal":
        return False
    bound, law = fit.params["a"], OPERATIONS[fit.op].law(**fit.params)
    step = torch.finfo(x.dtype).eps
    torch.nn.init.trunc_normal_(x, **fit.params)
    due = len(x) * law.cdf(bound * (1 - step / 4))
    piled_up = stats.poisson.sf(int((x == bound).sum()) - 1, 2 * due) < 1e-9
    due = len(x) * law.sf(-bound * (1 - step))
    cut_short = stats.poisson.cdf(int((x >= -bound * (1 - step)).sum()), due / 2) < 1e-9
    return piled_up or cut_short
