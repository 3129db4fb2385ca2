from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import randviz_kernels as rk


def words(device, n=64, **source):
    return rk.random_(torch.empty(n, dtype=torch.int64, device=device), **source)


def test_manual_seed_repeats_a_sequence_of_distinct_calls(device):
    runs = []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        runs.append(torch.cat([words(device) for _ in range(3)]))
    assert torch.equal(runs[0], runs[1])
    assert torch.cat([*runs, words(device, seed=1)]).unique().numel() == 7 * 64


def test_a_generator_or_a_seed_leaves_the_global_state_alone(device):
    module = torch.cuda if device == "cuda" else torch
    before, generator = module.get_rng_state(), torch.Generator(device).manual_seed(3)
    state = generator.get_state()
    first = words(device, generator=generator)
    assert not torch.equal(first, words(device, generator=generator))
    assert torch.equal(first, words(device, generator=generator.set_state(state)))
    assert torch.equal(words(device, seed=-1), words(device, seed=2**64 - 1))
    assert torch.equal(before, module.get_rng_state())


def test_python_threads_never_share_words(device):
    with ThreadPoolExecutor(4) as pool:
        drawn = torch.cat(
            list(pool.map(lambda i: words(device, 40_000 if i < 20 else 8), range(2000)))
        )
    assert drawn.unique().numel() == drawn.numel()


@pytest.mark.gpu
def test_a_generator_on_the_wrong_device_is_refused():
    with pytest.raises(ValueError, match="generator is on cpu"):
        words("cuda", generator=torch.Generator())


def test_a_compiled_key_comes_from_four_separate_draws():
    """Inductor's CPU code gives each draw a seed of only 32 bits."""
    targets = []

    def backend(graph, _):
        targets.extend(node.target for node in graph.graph.nodes)
        return graph

    torch.compile(lambda x: rk.random_(x), backend=backend, fullgraph=True)(torch.empty(3))
    assert targets.count(torch.randint) == 4
