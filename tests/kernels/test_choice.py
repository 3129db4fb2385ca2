"""`rk.multinomial` and `rk.sample_logits`, against laws that are worked out here by sorting."""

import itertools
import math

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

import randviz_kernels as rk

INF, NAN = math.inf, math.nan
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
# Each reaches another of multinomial's methods: one draw, a few in turn, and many.
METHODS = [(1, False), (3, True), (3, False), (300, True), (20, False)]


def law(logits, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0):
    x = logits.double().cpu()
    if not temperature:
        return torch.zeros_like(x).index_fill_(0, x.argmax(), 1)
    if 0 < top_k < len(x):
        x = x.masked_fill(x < x.topk(top_k).values[-1], -INF)
    p = ((x - x.max()) / temperature).softmax(0)
    ordered = p.sort(descending=True).values
    if top_p < 1:
        p = p * (p >= ordered[max(int((ordered.cumsum(0) - ordered < top_p).sum()) - 1, 0)])
    p = p * (p >= min_p * p.max())
    return p / p.sum()


def assert_follows(drawn, p):
    counts, p = torch.bincount(drawn.flatten().cpu(), minlength=len(p)), p.double().cpu()
    assert not counts[p == 0].any()
    expected = p / p.sum() * counts.sum()
    rare = expected < 20
    seen, wanted = (torch.cat([n[~rare], n[rare].sum()[None]]).double() for n in (counts, expected))
    statistic = ((seen - wanted) ** 2 / wanted.clamp(min=20)).sum()
    assert stats.chi2(len(seen)).sf(statistic) > 1e-6


def per_row(count, device, **settings):
    """As tensors, all settings share one kernel."""
    every = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0} | settings
    return {
        name: torch.tensor(v, dtype=torch.int64 if name == "top_k" else torch.float64)
        .to(device)
        .expand(count)
        for name, v in every.items()
    }


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_filter_has_its_exact_law(device, dtype):
    for spread, given_settings in itertools.product(
        (0.3, 3),
        [{}, {"temperature": 0.6}, {"top_k": 7}, {"top_k": 300}, {"top_p": 0.83}, {"top_p": 0.11},
         {"min_p": 0.3}, {"temperature": 1.7, "top_k": 40, "top_p": 0.7, "min_p": 0.2}],
    ):  # fmt: skip
        logits = (torch.randn(1301) * spread).to(device, dtype)
        logits[::5] = -INF
        drawn = rk.sample_logits(logits.expand(6000, -1), **per_row(6000, device, **given_settings))
        assert_follows(drawn, law(logits, **given_settings))


@pytest.mark.parametrize(
    "given_settings", [{}, {"temperature": 0}, {"top_k": 5}, {"top_p": 0.5}, {"min_p": 0.2}]
)
def test_numbers_do_what_tensors_do(device, given_settings):
    logits = torch.randn(64, 2000, device=device)
    as_tensors = rk.sample_logits(logits, **per_row(64, device, **given_settings), seed=3)
    for _ in range(2):  # the second call goes straight to its plan
        assert torch.equal(rk.sample_logits(logits, **given_settings, seed=3), as_tensors)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    levels=st.lists(st.integers(-3, 3), min_size=1, max_size=12),
    count=st.sampled_from([70, 1500, 4099]),
    filler=st.sampled_from([-INF, -3e38, -1e4]),
    offset=st.sampled_from([0, -100, 2**20]),
    temperature=st.sampled_from([0, 0.5, 1, 3]),
    top_k=st.integers(0, 14),
    top_p=st.sampled_from([0, 0.3141, 0.7777, 1]),
    min_p=st.sampled_from([0, 0.2718, 1]),
)
def test_ties_stay_together_and_nothing_else_is_drawn(device, levels, count, filler, offset, **how):
    logits = torch.full((count,), filler)
    places = torch.randperm(count, generator=torch.Generator().manual_seed(len(levels)))
    logits[places[: len(levels)]] = torch.tensor(levels) / 2 + offset
    rows = logits.to(device).expand(1500, -1)
    assert_follows(
        rk.sample_logits(rows, **per_row(1500, device, **how), seed=1), law(logits, **how)
    )


@pytest.mark.parametrize("count", [1, 3, 10, 33, 64])
def test_short_rows(device, count):
    logits = torch.randn(count, device=device) * 2
    logits[1::4] = -INF
    rows = logits.repeat(50_001, 1)
    assert_follows(rk.sample_logits(rows, 0.7), law(logits, 0.7))
    assert_follows(rk.multinomial(rows.exp() * 1e30, 1), law(logits))
    drawn = rk.multinomial(rows.exp(), 3, True, seed=1)
    assert_follows(drawn, law(logits))
    assert_follows(drawn[:, 0] * count + drawn[:, 2], law(logits).outer(law(logits)).flatten())
    assert torch.equal(rk.multinomial(rows[:7].exp(), 3, True, seed=1), drawn[:7])
    assert (rk.multinomial(rows.exp().cpu(), 3, True, seed=1) != drawn.cpu()).sum() < 5

    weights = torch.ones(5, count, device=device)
    weights[1], weights[2, -1], weights[3, 0], weights[4, -1] = 0, NAN, -1, INF
    assert rk.multinomial(weights, 1, validate=False)[1:].eq(count).all()
    assert rk.sample_logits(weights.log(), validate=False)[1:].eq(count).all()
    with pytest.raises(ValueError, match=r"weights\[1\] is all 0"):
        rk.multinomial(weights, 1)


def test_each_row_takes_its_own_settings(device):
    logits = torch.randn(4, 1, 1100, device=device)
    own = [(0, 0, 1, 0), (1, 3, 1, 0), (2, -1, 0.05, 0), (0.5, 5000, 1, 0.3)]
    columns = torch.tensor(own, dtype=torch.float64, device=device).T[..., None]
    temperature, top_k, top_p, min_p = columns
    drawn = rk.sample_logits(logits.expand(4, 3000, -1), temperature, top_k.long(), top_p, min_p)
    for row, found, values in zip(logits, drawn, own, strict=True):
        assert_follows(found, law(row[0], *values))


@pytest.mark.parametrize("count", [1, 2, 65, 50_257, 151_936, 600_001])
def test_rows_of_any_length_and_alignment_keep_to_themselves(device, count):
    """Each row has one token that can be drawn, at either end or anywhere, between NaNs."""
    memory = torch.full((9, count + 3), NAN, device=device).bfloat16()
    logits, wanted = memory[:, 1:-2].fill_(-INF), torch.randint(count, (9,), device=device)
    wanted[:2] = torch.tensor([0, count - 1])
    logits[range(9), wanted] = -5.0
    assert torch.equal(rk.sample_logits(logits, **per_row(9, device, top_k=2, top_p=0.5)), wanted)
    assert torch.equal(rk.sample_logits(logits[3], **per_row((), device)), wanted[3])


def test_top_k_finds_the_exact_cut_in_long_rows(device):
    """So hot that all the kept tokens are about as likely."""
    logits = torch.randn(70_001, device=device).sort().values.roll(77)
    for k, row in (1, logits), (30, logits), (30, logits[torch.randperm(70_001)]):
        drawn = rk.sample_logits(
            row.expand(600, -1), **per_row(600, device, top_k=k, temperature=99)
        )
        assert torch.equal(drawn.unique(), row.topk(k).indices.sort().values)


def test_extreme_logits_and_temperatures(device):
    logits = torch.tensor([3e38, -3e38, 3e38, 2.9e38], device=device).expand(2000, -1)
    for temperature in 1e-300, 1, 1e37:
        drawn = rk.sample_logits(logits, **per_row(2000, device, temperature=temperature))
        assert_follows(drawn, law(logits[0], temperature))


def test_a_seeded_row_ignores_the_rows_after_it_and_the_threads(device):
    logits = torch.randn(300, 40_001, device=device)

    def draws(rows):
        x = logits[:rows]
        tokens = rk.sample_logits(x, **per_row(rows, device, top_p=0.8), seed=5)
        return [tokens, *(rk.multinomial(x[:8].abs(), *how, seed=5) for how in METHODS)]

    whole, threads = draws(300), torch.get_num_threads()
    for rows, thread_count in (1, 1), (3, 2):
        torch.set_num_threads(thread_count)
        try:
            assert all(torch.equal(a, b[:rows]) for a, b in zip(draws(rows), whole, strict=True))
        finally:
            torch.set_num_threads(threads)


def test_generators_repeat_and_advance(device):
    logits, generator = torch.zeros(50, 2000, device=device), torch.Generator(device)
    first = rk.sample_logits(logits, generator=generator.manual_seed(1))
    assert not torch.equal(rk.sample_logits(logits, generator=generator), first)
    assert torch.equal(rk.sample_logits(logits, generator=generator.manual_seed(1)), first)


@pytest.mark.parametrize(("draws", "replacement"), METHODS)
def test_multinomial_has_its_law_at_any_scale(device, draws, replacement):
    for scale in 1e-42, 1, 3e38:
        weights = (torch.rand(4001, device=device) ** 30 * scale).index_fill_(
            0, torch.arange(0, 4001, 3, device=device), 0
        )
        drawn = rk.multinomial(weights.expand(3000 // draws + 300, -1), draws, replacement)
        assert_follows(drawn if replacement else drawn[:, 0], weights)
        assert (weights[drawn] > 0).all()
        assert replacement or (drawn.sort().values.diff() > 0).all()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("draws", [2, 17])
def test_small_weights_keep_their_order_after_a_huge_one(device, dtype, draws):
    weights = torch.zeros(90, dtype=torch.float64, device=device)
    weights[30:60] = torch.arange(1, 31).double() * torch.finfo(dtype).tiny
    weights[40] = torch.finfo(dtype).max
    drawn = rk.multinomial(weights.to(dtype).expand(5000, -1), draws)
    assert (drawn[:, 0] == 40).all()
    assert_follows(drawn[:, 1], weights.index_fill(0, drawn[0, 0], 0) / torch.finfo(dtype).tiny)


@pytest.mark.parametrize("draws", [16, 2**17])
def test_small_weights_keep_their_share_beyond_2_to_the_24_categories(device, draws):
    """In a float32 running sum, all that follows the first weight would be lost."""
    weights = torch.full((2**24 + 1001,), 2.0**-26, device=device)
    weights[0], weights[-1] = 1, 0.25
    drawn = rk.multinomial(weights.expand(1 if draws > 16 else 20, -1), draws, True)
    assert_follows((drawn > 0).long() + (drawn == 2**24 + 1000), torch.tensor([1, 0.25, 0.25]))


@pytest.mark.parametrize(("draws", "replacement"), METHODS)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [(NAN, "holds nan"), (-1e-30, "holds -1"), (INF, "holds inf"), (0, "is all 0")],
)
def test_a_bad_row_of_weights(device, draws, replacement, bad, cause):
    weights = torch.rand(2, 3, 3000, device=device)
    weights[1, 2, slice(None) if bad == 0 else 2999] = bad
    with pytest.raises(ValueError, match=rf"weights\[1, 2\] {cause}"):
        rk.multinomial(weights, draws, replacement)
    drawn = rk.multinomial(weights, draws, replacement, validate=False).flatten(0, 1)
    assert (drawn[5] == 3000).all()
    assert (drawn[:5] < 3000).all()


@pytest.mark.parametrize("draws", [3, 20])
def test_too_few_weights_above_zero(device, draws):
    weights = torch.zeros(3000, device=device).index_fill_(
        0, torch.tensor([4, 9], device=device), 1
    )
    with pytest.raises(ValueError, match="has only 2 above 0"):
        rk.multinomial(weights, draws)
    assert rk.multinomial(weights, draws, validate=False).sort().values[:3].tolist() == [4, 9, 3000]


def test_bad_logits_and_settings(device):
    logits = torch.randn(3, 2000, device=device)
    for bad, cause in (NAN, "holds nan"), (INF, "holds inf"), (-INF, "is all -inf"):
        broken = logits.clone()
        broken[1] = -INF
        broken[1, 77] = bad
        for how in {}, per_row(3, device, temperature=0):
            with pytest.raises(ValueError, match=rf"logits\[1\] {cause}"):
                rk.sample_logits(broken, **how)
            drawn = rk.sample_logits(broken, **how, validate=False)
            assert (drawn == 2000).tolist() == [False, True, False]
    for name, value in (
        ("temperature", -1),
        ("temperature", INF),
        ("top_k", -2),
        ("top_p", NAN),
        ("min_p", 1.5),
    ):
        for how in {name: value}, per_row(3, device, **{name: value}):
            with pytest.raises(ValueError, match=f"{name} must be"):
                rk.sample_logits(logits, **how)
    with pytest.raises(ValueError, match="whole number"):
        rk.sample_logits(logits, top_k=0.9)
    with pytest.raises(ValueError, match="one value for each row"):
        rk.sample_logits(logits, top_p=logits[0])
    with pytest.raises(TypeError, match="no kernel for dtype int64"):
        rk.sample_logits(logits.long())
    with pytest.raises(ValueError, match="replacement=True"):
        rk.multinomial(logits, 2001)
    with pytest.raises(ValueError, match="last dimension"):
        rk.multinomial(logits[:, :0], 1)


def test_views_empty_batches_and_gradients(device):
    logits = torch.randn(1200, 5, 3, device=device, requires_grad=True).permute(1, 2, 0)
    assert torch.equal(rk.sample_logits(logits, 0), logits.argmax(-1))
    assert rk.sample_logits(logits[:0]).shape == (0, 3)
    assert rk.multinomial(logits, 0).shape == (5, 3, 0)
    assert rk.multinomial(logits.to("meta"), 2).shape == (5, 3, 2)


def test_under_torch_compile(device):
    def both(x, top_p, seed=None):
        return rk.sample_logits(x, 0.9, 40, top_p, seed=seed), rk.multinomial(x.exp(), 2, seed=seed)

    x, top_p = torch.randn(30, 2000, device=device), torch.rand(30, device=device)
    compiled = torch.compile(both, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x, top_p, 4), both(x, top_p, 4))
    assert not torch.equal(compiled(x, top_p)[1], compiled(x, top_p)[1])


@pytest.mark.gpu
@pytest.mark.parametrize("how", [None, *METHODS])
def test_a_cuda_graph_draws_afresh_from_the_present_input(how):
    x = torch.rand(8, 50_257, device="cuda")

    def draw():
        return rk.multinomial(x, *how) if how else rk.sample_logits(x, top_k=500, top_p=0.9)

    draw()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        drawn = draw()
    x[:, 1000:] = 0
    graph.replay()
    first = drawn.clone()
    graph.replay()
    assert not torch.equal(first, drawn)
    assert drawn.max() < 1000


@pytest.mark.gpu
def test_the_extra_memory_is_under_a_tenth_of_the_input():
    logits = torch.randn(32, 32_000, device="cuda", dtype=torch.bfloat16)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    rk.sample_logits(logits, top_k=50, top_p=0.9)
    assert torch.cuda.max_memory_allocated() - before < logits.nbytes / 10
