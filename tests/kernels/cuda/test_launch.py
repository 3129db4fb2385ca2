import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import randviz_kernels as rk

pytestmark = pytest.mark.gpu


def test_a_graph_draws_afresh_at_each_replay():
    x, y, p = torch.full((3, 100_003), 0.5, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rk.normal_(x), rk.normal_(y)
        coins, variance = rk.bernoulli(p), rk.var(x)

    def replay():
        graph.replay()
        assert variance == rk.var(x)
        assert abs(coins.mean() - 0.5) < 0.01
        return torch.cat([x[:4], y[:4]])

    torch.manual_seed(1)
    drawn = torch.stack([replay() for _ in range(3)])
    assert drawn.unique().numel() == drawn.numel()
    torch.manual_seed(1)
    assert torch.equal(replay(), drawn[0])


def test_work_goes_to_the_current_stream():
    x = rk.uniform_(torch.empty(1000, device="cuda"))
    rk.sum(x).item()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x.fill_(-1)
        total = rk.sum(rk.uniform_(x))
    torch.cuda.synchronize()
    assert total == rk.sum(x) > 0


@pytest.mark.parametrize("fill", [0, 1, -1, 0x7FF5_A3C9_7FB6_0001])
def test_reductions_on_several_streams_agree_whatever_their_scratch_held(fill):
    x = torch.randn(3, 2_000_003, device="cuda", dtype=torch.float64)
    expected, results = torch.stack(rk.var_mean(x, 1)), []
    torch.cuda.synchronize()
    for stream in [torch.cuda.Stream() for _ in range(4)] * 50:
        with torch.cuda.stream(stream):
            torch.full((2**16,), fill, device="cuda")  # freed at once, and handed out again
            results.append(torch.stack(rk.var_mean(x, 1)))
    torch.cuda.synchronize()
    assert (torch.stack(results) == expected).all()


def test_graphs_captured_on_one_stream_replay_side_by_side():
    x = torch.randn(3, 2_000_003, device="cuda")

    def results():
        return torch.stack([rk.var(x, 1), rk.sample_logits(x, seed=1).float()])

    expected, graphs = results(), {}
    for graph in [torch.cuda.CUDAGraph() for _ in range(4)]:
        with torch.cuda.graph(graph):
            graphs[graph] = torch.cuda.Stream(), torch.stack([results() for _ in range(20)])
    for graph, (stream, _) in list(graphs.items()) * 5:
        with torch.cuda.stream(stream):
            graph.replay()
    torch.cuda.synchronize()
    assert all((found == expected).all() for _, found in graphs.values())


def test_a_new_thread_can_launch_at_once():
    x = torch.empty(1000, device="cuda")
    expected = rk.normal_(x, seed=1).clone()
    x.zero_()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(rk.normal_, x, seed=1).result()
    assert torch.equal(x, expected)


def test_a_first_call_needs_no_c_compiler_even_inside_a_graph(tmp_path):
    script = """
import torch, randviz_kernels as rk
x = torch.ones(2**22, device="cuda")
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    total = rk.sum(x)
graph.replay(), graph.replay()
assert total == 2**22
"""
    env = os.environ | {"CC": "false", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_work_goes_to_the_tensors_own_gpu():
    first, second = (rk.normal_(torch.empty(1000, device=i), seed=1) for i in (0, 1))
    assert torch.equal(first, second.to(0))
    assert rk.var(first).item() == rk.var(second).item()


def test_more_than_2_to_the_32_elements():
    n = 2**32 + 12_345
    if torch.cuda.mem_get_info()[0] < 5 * n:
        pytest.skip("needs 22 GB of GPU memory")
    x = torch.zeros(n, dtype=torch.float16, device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    variance, mean = rk.var_mean(rk.uniform_(x, 1, 2, seed=1))
    assert torch.cuda.max_memory_allocated() - before < 2**20
    assert x.min() == 1
    assert not torch.equal(x[:1000], x[2**32 :][:1000])
    assert (variance.item(), mean.item()) == pytest.approx((1 / 12, 1.5), rel=2e-3)
    rk.uniform_(x[:: 2**20], 4, 5)
    assert x[2**32] >= 4 > x[2**32 + 1]
    assert rk.mean(x[:: 2**20]) > 4


def test_a_graph_replays_loops_and_dropout_and_marks_bad_parameters():
    x, rate = torch.full((2, 100_003), 30.0, device="cuda")
    rate[7] = -1
    x.requires_grad_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counts, order = rk.poisson_(torch.empty_like(rate), rate), rk.randperm(999, device="cuda")
        kept, coins = rk.dropout(x), rk.bernoulli(rate)
        (grad,) = torch.autograd.grad(kept.sum(), x)
    seen = []
    for _ in range(2):
        graph.replay()
        assert counts.isnan().nonzero().tolist() == [[7]]
        assert abs(counts.nanmean() - 30) < 0.1
        assert torch.equal(grad * 30, kept)
        assert torch.equal(coins, (rate > 0).float())
        seen.append([counts[8:].clone(), order.clone(), kept.clone()])
    assert not any(map(torch.equal, *seen))


def test_without_validation_nothing_waits():
    x, rate = torch.ones(2, 1000, device="cuda")
    rk.poisson_(x, rate, validate=False)
    torch.cuda._sleep(10**9)
    rk.poisson_(x, rate, validate=False)
    assert not torch.cuda.current_stream().query()


def test_cudnn_keeps_its_rnn_dropout_state():
    """Rebuilding it would draw a new seed from the generator."""
    lstm, x = torch.nn.LSTM(4, 4, 2, dropout=0.5).cuda(), torch.ones(3, 1, 4, device="cuda")
    lstm(x)
    rk.normal_(x)
    before = torch.cuda.get_rng_state()
    lstm(x)
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_a_call_jumps_past_the_advance_of_a_huge_attention_call():
    generator = torch.Generator("cuda")
    rk.normal_(torch.empty(3, device="cuda"), generator=generator)
    assert generator.get_offset() > 64 * 2**17 * 2**17
