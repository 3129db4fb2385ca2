import pickle

import numpy as np
import pytest
import torch
from scipy import stats

import randviz
from randviz import InputError


@pytest.fixture
def normals():
    return np.random.default_rng(0).standard_normal((300, 400))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        torch.from_numpy,
        lambda x: x.astype(">f4"),
        lambda x: x[::-1, ::2],
        lambda x: torch.tensor(x, requires_grad=True).T,
        lambda x: torch.tensor(x).bfloat16(),
        lambda x: torch.tensor(x / 2**0.5).view(torch.complex128).conj(),
    ],
)
def test_arrays_and_tensors_however_they_are_held(normals, form):
    assert randviz.check(form(normals), "normal").verdict == "pass"
    assert randviz.check(form(normals * 1.05), "normal").verdict == "fail"


def test_files_give_what_the_array_gives(normals, tmp_path):
    np.save(tmp_path / "a.npy", normals)
    torch.save(torch.from_numpy(normals), tmp_path / "a b.pt")
    expected = randviz.check(normals, "normal", label="x")
    assert (expected.dtype, expected.samples) == ("float64", 120_000)
    for path in (tmp_path / "a.npy", str(tmp_path / "a b.pt")):
        assert randviz.check(path, "normal", label="x") == expected


def test_torchs_old_format_is_read_where_torch_can_do_so_safely(normals, tmp_path):
    path = tmp_path / "old.PT"
    torch.save(torch.from_numpy(normals), path, _use_new_zipfile_serialization=False)
    try:
        torch.load(path, weights_only=True)
    except pickle.UnpicklingError:
        with pytest.raises(InputError, match=r"before torch 1\.6"):
            randviz.check(path, "normal")
    else:
        expected = randviz.check(normals, "normal", label="x")
        assert randviz.check(path, "normal", label="x") == expected


def test_the_samples_are_left_as_they_were(device):
    samples = torch.randn(2**16, device=device)
    before = samples.clone()
    assert randviz.check(samples, "normal").device == device
    assert torch.equal(samples, before)
    samples.resize_(2**17)


def test_a_narrower_dtype_may_travel_in_a_wider_one(normals):
    carried = torch.from_numpy(normals).bfloat16().float().numpy()
    assert randviz.check(carried, "normal").verdict == "fail"
    assert randviz.check(carried, "normal", dtype="bfloat16").verdict == "pass"
    with pytest.raises(InputError, match="cannot hold these float64 samples"):
        randviz.check(normals, "normal", dtype="bfloat16")


@pytest.mark.parametrize(
    ("samples", "dtype"),
    [
        (np.array([0, 1, np.nan]), "bool"),
        (np.array([0, 1, np.nan]), "uint8"),
        (np.array([0, 200], np.uint8), "int8"),
        (np.array([0, -1], np.int8), "uint8"),
    ],
)
def test_naming_a_dtype_never_changes_a_value(samples, dtype):
    with pytest.raises(InputError, match="cannot hold"):
        randviz.check(samples, "bernoulli", dtype=dtype)


def test_a_nan_is_kept_in_a_narrower_float():
    assert "are NaN" in randviz.check([0, 1, np.nan], "normal", dtype="float16").summary


def test_a_big_endian_parameter(normals):
    mean = (np.arange(400) % 2).astype(">f4")
    assert randviz.check(normals + mean, "normal", {"mean": mean}).verdict == "pass"


def test_unsigned_words():
    words = np.random.default_rng(0).integers(2**32, size=2**16, dtype=np.uint32)
    assert randviz.check(words, "randint", {"high": 2**32}).verdict == "pass"
    transposed = torch.from_numpy(words).view(256, 256).T
    assert randviz.check(transposed, "randint", {"high": 2**32}).verdict == "pass"
    assert "are odd" in randviz.check(words | 1, "randint", {"high": 2**32}).summary


def test_sorted_samples_are_dependent(normals):
    assert randviz.check(np.sort(normals, axis=None), "normal").verdict == "fail"


def test_a_repeat_is_found_anywhere_and_placed(device):
    samples = torch.randn(2**23, device=device)
    samples[6_000_001:6_000_601] = samples[2_000_000:2_000_600]
    summary = randviz.check(samples, "normal").summary
    assert "from index 6,000," in summary
    assert "repeat those from index 2,000," in summary


@pytest.mark.parametrize("distinct", [3, 100_000])
def test_tensor_parameters(distinct):
    p = torch.rand(distinct).repeat(300_000 // distinct)
    mean = 10 * p

    def verdicts(order):
        coins = randviz.check(torch.bernoulli(p[order]).bool(), "bernoulli", {"p": p})
        normal = randviz.check(
            torch.normal(mean[order], 2).half(), "normal", {"mean": mean, "std": 2}
        )
        return {coins.verdict, normal.verdict}

    assert verdicts(torch.arange(len(p))) == {"pass"}
    assert verdicts(torch.arange(len(p)).roll(1)) == {"fail"}


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return self.marker.touch, ()


@pytest.mark.parametrize("name", ["objects.npy", "pickle.npy", "objects.pt"])
def test_loading_runs_no_code(name, tmp_path):
    path, payload = tmp_path / name, Payload(tmp_path / "ran")
    if name == "objects.npy":
        np.save(path, np.array([payload]))
    elif name == "pickle.npy":
        path.write_bytes(pickle.dumps(payload))
    else:
        torch.save(payload, path)
    with pytest.raises(InputError, match="more than plain numbers"):
        randviz.check(path, "normal")
    assert not payload.marker.exists()


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_bad_samples(normals, tmp_path):
    torch.save({"x": torch.ones(3)}, tmp_path / "dict.pt")
    (tmp_path / "empty.npy").touch()
    with (tmp_path / "two.npy").open("wb") as file:
        np.save(file, normals)
        np.save(file, normals)
    for source, law, options, message in [
        (tmp_path / "dict.pt", "normal", {}, "holds a dict"),
        (tmp_path / "empty.npy", "normal", {}, "damaged"),
        (tmp_path / "absent.npy", "normal", {}, "no samples file"),
        ("samples.csv", "normal", {}, "numpy.save or torch.save"),
        ("samples.npy.gz", "normal", {}, "numpy.save or torch.save"),
        (tmp_path / "two.npy", "normal", {}, "after its first array"),
        (np.ma.masked_greater(normals, 1), "normal", {}, "are masked"),
        (np.zeros(4, "V2"), "normal", {"dtype": "bfloat16"}, "not numbers"),
        (torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]), "normal", {}, "dense tensor"),
        (normals, "normal", {"params": {"mean": normals > 0}}, "real number"),
        (normals, "normal", {"params": {"mean": np.array(["a"])}}, "give floats"),
        (np.zeros(0), "normal", {}, "no samples"),
        (["a"], "normal", {}, "not numbers"),
        ([[1], [1, 2]], "normal", {}, "as an array"),
        (np.array([2**63], np.uint64), "randint", {}, "2\\*\\*63"),
        (torch.ones(3, device="meta"), "normal", {}, "dense tensor"),
        (normals, "var", {}, "is not random"),
        (normals, "normal", {"samples": 10**6}, "more than the 120,000 saved"),
        (normals, "normal", {"params": {"mean": "tensor"}}, "the very tensor"),
        (normals, "normal", {"params": {"mean": torch.ones(7)}}, "do not broadcast"),
        (normals, stats.norm(), {"params": {"loc": 1}}, "freeze them"),
    ]:
        with pytest.raises(InputError, match=message):
            randviz.check(source, law, **options)
