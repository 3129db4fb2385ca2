"""With `rk.enable()`, a program behaves as before, apart from which numbers are drawn."""

import math
import subprocess
import sys

import pytest
import torch
from scipy import stats
from torch import distributions, nn
from torch._subclasses import FakeTensorMode
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import randviz_kernels as rk

N = 2**15
pytestmark = pytest.mark.usefixtures("any_size")


def routed():
    return {count.op for count in rk.routes(clear=True) if count.routed}


def reasons():
    return {count.reason for count in rk.routes(clear=True)}


def full(value, device):
    return torch.full((N,), float(value), device=device)


LAWS = {
    "normal_": (lambda d: torch.randn(N, device=d), stats.norm()),
    "uniform_": (lambda d: nn.init.uniform_(nn.Parameter(full(0, d)), 1, 3), stats.uniform(1, 2)),
    "trunc_normal_": (
        lambda d: nn.init.trunc_normal_(full(0, d), 0, 2),
        stats.truncnorm(-1, 1, 0, 2),
    ),
    "normal": (lambda d: distributions.Normal(full(1, d), 3).sample(), stats.norm(1, 3)),
    "exponential_": (lambda d: distributions.Exponential(full(2, d)).sample(), stats.expon(0, 0.5)),
    "_standard_gamma": (lambda d: distributions.Gamma(full(0.4, d), 1).sample(), stats.gamma(0.4)),
    "_sample_dirichlet": (lambda d: distributions.Beta(full(2, d), 3).sample(), stats.beta(2, 3)),
    "poisson": (lambda d: torch.poisson(full(30, d)), stats.poisson(30)),
    "binomial": (lambda d: torch.binomial(full(9, d), full(0.3, d)), stats.binom(9, 0.3)),
    "bernoulli_": (lambda d: torch.bernoulli(full(0.2, d)), stats.bernoulli(0.2)),
    "random_": (lambda d: torch.randint(3, 9, (N,), device=d), stats.randint(3, 9)),
    "randperm": (lambda d: torch.randperm(N, device=d)[: N // 8], stats.randint(0, N)),
    "multinomial": (lambda d: full(1, d)[:300].multinomial(N, True), stats.randint(0, 300)),
    "dropout": (lambda d: functional.dropout(full(0.75, d), 0.25), stats.bernoulli(0.75)),
}


@pytest.mark.parametrize("op", LAWS)
def test_torchs_calls_reach_the_kernels_and_keep_their_laws(op, device):
    draw, law = LAWS[op]
    theirs = draw(device)
    with rk.enabled():
        torch.manual_seed(1)
        x = draw(device)
        assert routed() == {op}
        torch.manual_seed(1)
        assert torch.equal(draw(device), x)
        assert not torch.equal(draw(device), x)
    assert (x.dtype, x.stride(), x.requires_grad) == (
        theirs.dtype,
        theirs.stride(),
        theirs.requires_grad,
    )
    values = x.detach().double().cpu().numpy()
    low, high = law.cdf(values - hasattr(law, "pmf")), law.cdf(values)
    ranks = low + (high - low) * stats.uniform.rvs(size=len(values), random_state=0)
    assert stats.kstest(ranks, "uniform").pvalue > 1e-6


def test_one_draw_from_short_rows_is_routed(device):
    with rk.enabled():
        drawn = distributions.Categorical(torch.eye(8, device=device).repeat(512, 1)).sample()
        assert "multinomial" in routed()
    assert drawn.tolist() == list(range(8)) * 512


def test_disabling_gives_back_torchs_own_numbers():
    def draw():
        torch.manual_seed(0)
        return torch.cat([torch.randn(N), nn.init.trunc_normal_(torch.empty(N))])

    before = draw()
    with rk.enabled():
        with rk.enabled():
            rk.enable()
        assert not torch.equal(draw(), before)
    assert torch.equal(draw(), before)


def test_small_calls_stay_with_torch_and_importing_changes_nothing():
    script = """
import torch
def draw(n): return torch.randn(n, generator=torch.Generator().manual_seed(0))
small, large = draw(100), draw(10_000)
import randviz_kernels as rk
assert draw(10_000).equal(large) and not rk.routes()
rk.enable()
assert draw(100).equal(small) and not draw(10_000).equal(large)
print(rk.routes())"""
    shown = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True
    )
    assert [line.split(maxsplit=3) for line in shown.stdout.splitlines()] == [
        ["1", "normal_", "cpu", "randviz"],
        ["1", "normal_", "cpu", "torch: too small"],
    ], shown.stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.uniform_(-3e38, 3e38),
        lambda x: x.geometric_(1),
        lambda x: x.normal_(0, -1),
        lambda x: x.long().normal_(),
        lambda x: x[:1].expand(9).uniform_(),
        lambda x: x.requires_grad_().normal_(),
        lambda x: torch.poisson(-x),
        lambda x: torch.bernoulli(2 * x),
        lambda x: x.bernoulli_(x.long()),
        lambda x: torch.multinomial(0 * x, 1),
        lambda x: torch.multinomial(x.view(1, 1, -1), 1),
        lambda x: torch.binomial(x, x.double()),
        lambda x: torch.normal(x, -x),
        lambda x: torch.randperm(999, dtype=torch.uint8),
        lambda x: x.var(3),
    ],
)
def test_errors_are_torchs(call):
    with pytest.raises((RuntimeError, IndexError, ValueError)) as before:
        call(torch.ones(99))
    with rk.enabled(), pytest.raises(before.type) as after:
        call(torch.ones(99))
    assert str(after.value) == str(before.value)


def test_values_at_the_edges_give_what_torch_gives(device):
    def edges():
        count = torch.tensor([0, -3, 5, 5, 5.0], device=device)
        prob = torch.tensor([0.5, 0.5, 0, 1, 7], device=device)
        return torch.binomial(count, prob), torch._standard_gamma(count[:1]) < 1e-30

    before = edges()
    with rk.enabled():
        torch.testing.assert_close(edges(), before)
    assert routed() == {"binomial", "_standard_gamma"}


def test_versions_move_once_and_inference_tensors_work(device):
    x = torch.empty(99, device=device)
    with rk.enabled():
        assert (x.normal_()._version, torch.randn_like(x)._version) == (
            1,
            torch.empty_like(x)._version,
        )
        assert torch.poisson(x.abs())._version == 0
        with torch.inference_mode():
            assert functional.dropout(torch.rand(99, device=device)).count_nonzero() < 80


def test_rsample_has_torchs_gradients(device):
    concentration = full(2, device).requires_grad_()
    with rk.enabled():
        distributions.Gamma(concentration, 4).rsample().mean().backward()
    assert concentration.grad.sum().item() == pytest.approx(1 / 4, rel=0.02)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_the_mask_under_autocast(device, reentrant):
    block = nn.Sequential(nn.Linear(64, 64), nn.Dropout(0.5), nn.Linear(64, 64)).to(device)
    x = torch.randn(32, 64, device=device, requires_grad=True)

    def gradient(run):
        torch.manual_seed(3)
        with rk.enabled():
            with torch.autocast(device, torch.bfloat16):
                y = run()
            assert y.dtype == torch.bfloat16
            x.grad = None
            y.sum().backward()
        return x.grad

    assert torch.equal(
        gradient(lambda: block(x)), gradient(lambda: checkpoint(block, x, use_reentrant=reentrant))
    )
    assert routed() == {"dropout"}


def test_dropout_passes_back_batched_and_sparse_gradients(device):
    x, rows = torch.ones(5, 4, device=device, requires_grad=True), torch.tensor([1], device=device)
    with rk.enabled():
        y = functional.dropout(x)
    eye = torch.eye(20, device=device).view(20, 5, 4)
    (batched,) = torch.autograd.grad(y, x, eye, retain_graph=True, is_grads_batched=True)
    assert torch.equal(batched.sum(0), y)
    functional.embedding(rows, y, sparse=True).sum().backward()
    assert torch.equal(x.grad.to_dense()[1], y[1])


def test_watching_the_operators_does_not_change_a_cpus_dropout():
    x = torch.randn(40, 50).T
    with rk.enabled():
        torch.manual_seed(0)
        fused = functional.dropout(x, 0.3)
        torch.manual_seed(0)
        with FlopCounterMode(display=False):
            torch.testing.assert_close(functional.dropout(x, 0.3), fused, check_stride=True)
    assert routed() == {"dropout", "bernoulli_"}


def test_transforms(device):
    def noisy(x):
        return functional.dropout(x) + torch.randn_like(x)

    x = torch.ones(3, 500, device=device)
    with rk.enabled():
        same, different = (torch.vmap(noisy, randomness=how)(x) for how in ("same", "different"))
        assert torch.equal(same[0], same[1])
        assert not torch.equal(different[0], different[1])
        with pytest.raises(RuntimeError, match="randomness"):
            torch.vmap(noisy)(x)
        assert set(torch.func.grad(lambda x: noisy(x).sum())(x).unique().tolist()) == {0, 2}
        tangent = torch.func.jvp(lambda x: (x * torch.arange(500, device=device)).var(), (x,), (x,))
        assert tangent[1].item() == pytest.approx(2 * tangent[0].item(), rel=1e-4)
    assert not [reason for reason in reasons() if "raised" in reason]


def test_meta_and_fake_tensors():
    with rk.enabled():
        for mode in torch.device("meta"), FakeTensorMode():
            with mode:
                layer = nn.Linear(300, 300)
                assert functional.dropout(layer(torch.randn(300, 300))).var().shape == ()
    assert not routed()


@pytest.mark.parametrize(
    "backend", ["eager", "aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_torch_compile(device, backend):
    def noisy(x):
        return functional.dropout(x) * torch.poisson(x * 50), x.var()

    x = torch.ones(999, device=device, requires_grad=True)
    with rk.enabled():
        torch.compiler.reset()
        compiled = torch.compile(noisy, fullgraph=True, backend=backend)
        first, second = compiled(x)[0], compiled(x)[0]
        torch.compile(lambda x: nn.init.trunc_normal_(x).random_(5), backend=backend)(
            x.detach().clone()
        )
    assert not torch.equal(first, second)
    assert first.mean().item() == pytest.approx(50, rel=0.2)
    assert not [reason for reason in reasons() if "raised" in reason]


class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.rand(N), sum(count.calls for count in rk.routes() if count.routed)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_dataloader_workers_differ_and_repeat():
    def epoch():
        torch.manual_seed(0)
        options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
        return next(zip(*torch.utils.data.DataLoader(Noise(), None, **options), strict=True))

    with rk.enabled():
        torch.rand(N)
        first, second = epoch(), epoch()
    assert len({x.sum().item() for x in first}) == 4
    assert all(map(torch.equal, first, second))


def test_a_small_model_trains_to_the_same_loss(device):
    x = torch.randn(512, 16, device=device)
    y = (x[:, :4].sum(1) > 0).long() + (x[:, 4] > 0)

    def loss():
        model = nn.Sequential(nn.Linear(16, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, 3)).to(
            device
        )
        optimiser = torch.optim.Adam(model.parameters(), 3e-3)
        for _ in range(150):
            batch = torch.randperm(512, device=device)[:256]
            optimiser.zero_grad()
            functional.cross_entropy(
                model(x[batch] + 0.3 * torch.randn_like(x[batch])), y[batch]
            ).backward()
            optimiser.step()
        return functional.cross_entropy(model.eval()(x), y).item()

    before = loss()
    with rk.enabled():
        assert loss() == pytest.approx(before, rel=0.1)
    assert before < math.log(3) / 3
    assert routed() == {"uniform_", "normal_", "randperm", "dropout"}


GPU_CALLS = [op for op in LAWS if op not in ("normal", "trunc_normal_")]


def bare(op):
    """`torch.distributions` would wait for the GPU, to check its arguments."""
    x = full(0.5, "cuda")
    own = {
        "uniform_": x.clone().uniform_,
        "exponential_": x.clone().exponential_,
        "_standard_gamma": lambda: torch._standard_gamma(x),
        "_sample_dirichlet": lambda: torch._sample_dirichlet(x),
    }
    return own.get(op, lambda: LAWS[op][0]("cuda"))


@pytest.mark.gpu
@pytest.mark.parametrize("op", GPU_CALLS)
def test_nothing_waits_for_the_gpu_and_graphs_draw_afresh(op):
    draw = bare(op)
    with rk.enabled():
        draw()
        torch.cuda._sleep(10**9)
        draw()
        assert not torch.cuda.current_stream().query()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            x = draw()
    assert reasons() == {""}
    graph.replay()
    first = x.clone()
    graph.replay()
    assert not torch.equal(first, x)


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["torch.poisson(-x)", "torch.multinomial(-x, 1)"])
def test_a_bad_value_on_a_gpu_is_an_assertion_as_in_torch(call):
    script = f"""
import torch, randviz_kernels as rk
rk.enable(); x = torch.ones(2**20, device="cuda"); {call}
print(rk.routes(), flush=True); torch.cuda.synchronize()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "randviz" in done.stdout
    assert "device-side assert" in done.stderr
