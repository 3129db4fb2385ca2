import pytest
import torch

import randviz_kernels as rk
from randviz_kernels.runtime import targets


@pytest.fixture(autouse=True)
def restore_threads():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def results():
    x = rk.normal_(torch.empty(1000, 1003), seed=1)
    wide = rk.normal_(x.double(), seed=2)  # float32 results would hide the order of additions
    moments = [moment for dim in (None, 0, 1) for moment in rk.var_mean(wide, dim)]
    moments += [*rk.var_mean(x), rk.logsumexp(x, None)]
    counts = rk.poisson_(x.clone(), x.abs() * 30, seed=3)
    return x, counts, rk.normal_(x.clone().T, seed=1), *moments, rk.sum(wide.view(20, 50, -1), 1)


@pytest.mark.parametrize("openmp", [True, False])
def test_any_thread_count_gives_the_same_bits_and_is_left_alone(monkeypatch, openmp):
    if not openmp:
        monkeypatch.setattr(targets, "forks", 1)
    torch.set_num_threads(1)
    expected = results()
    for count in 2, 5:
        torch.set_num_threads(count)
        assert all(map(torch.equal, results(), expected))
        assert torch.get_num_threads() == count


class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        torch.set_num_threads(2)
        return rk.normal_(torch.empty(100_000))[-1].item()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_run_and_differ():
    torch.set_num_threads(2)
    results()
    loader = torch.utils.data.DataLoader(
        Noise(), None, num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert len(set(loader)) == 4
