"""C++ and CUDA files, built with the real compilers."""

import os
import shutil
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

import randviz
from randviz import InputError, Operation
from randviz.cli.app import app
from randviz.operations.catalogue import OPERATIONS
from randviz.sources.labels import read_source
from randviz.sources.native import build

EXAMPLE = Path(__file__).parents[3] / "notebooks" / "normal.cu"
KERNELS = """
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include "rate.h"

static double uniform(uint64_t& state) {  // SplitMix64
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9, z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return (((z ^ z >> 31) >> 11) + 0.5) * 0x1p-53;
}

template <class T> void typed(T* out, long long n, double lambd, uint64_t seed, void*) {
    if (lambd == 7) throw std::runtime_error("seven is unlucky");
    for (int64_t i = 0; i < n; i++) out[i] = -std::log(uniform(seed)) / (lambd * RATE);
}

extern "C" void fill(float* __restrict__ out, int64_t n, double lambd, uint64_t seed, void* s) {
    typed(out, n, lambd, seed, s);
}

void coins(float* out, int64_t n, const float* p, uint64_t seed, void*) {
    for (int64_t i = 0; i < n; i++) out[i] = uniform(seed) < p[i];
}

void total(float* out, const float* x, int64_t outer, int64_t n, int64_t inner, void*) {
#pragma omp parallel for
    for (int64_t o = 0; o < outer * inner; o++) {
        double sum = 0;
        for (int64_t i = 0; i < n; i++) sum += x[(o / inner * n + i) * inner + o % inner];
        out[o] = sum;
    }
}

void largest(float* value, int64_t* index, const float* x, int64_t rows, int64_t columns, void*) {
    for (int64_t r = 0; r < rows; r++, x += columns) {
        index[r] = 0;
        for (int64_t c = 0; c < columns; c++) if (x[c] > x[index[r]]) index[r] = c;
        value[r] = x[index[r]];
    }
}

void drop(float* out, const float* x, int64_t rows, int64_t columns, double p,
          uint64_t seed, void*) {
    for (int64_t i = 0; i < rows * columns; i++) out[i] = uniform(seed) < p ? 0 : x[i] / (1 - p);
}

void narrow(float* out, int n, double lambd, uint64_t seed, void*) {}
int status(float* out, int64_t n, double lambd, uint64_t seed, void*) { return 0; }
void declared(float* out, int64_t n, double lambd, uint64_t seed, void*);
"""


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "cache_folder", lambda: folder)
        folder = tmp_path_factory.mktemp("cache")
        yield folder / "native"


@pytest.fixture
def file(tmp_path):
    folder = tmp_path / "my $kernels #1"
    folder.mkdir()
    (folder / "rate.h").write_text("#ifndef RATE\n#define RATE 1\n#endif\n")
    (folder / "k.cpp").write_text(KERNELS)
    return folder / "k.cpp"


def check(file, name, op="exponential", *arguments, **options):
    options = {"device": "cpu", "samples": 2**19} | options
    return randviz.check(f"{file}:{name}", op, *arguments, **options)


def test_a_sampler_is_built_again_only_when_something_has_changed(file, cache, monkeypatch):
    def builds():
        return {path: path.stat().st_ino for path in cache.glob("*.so")}

    fit = check(file, "fill", "exponential", {"lambd": 3})
    assert (fit.verdict, fit.notes) == ("pass", ())
    first = builds()
    file.touch()
    assert check(file, "fill") and builds() == first
    monkeypatch.setenv("CXXFLAGS", "-DRATE=2")
    assert not check(file, "fill")
    monkeypatch.delenv("CXXFLAGS")
    before = read_source(f"{file}:fill").version()
    file.with_name("rate.h").write_text("#define RATE 1.5\n")
    assert not check(file, "fill")
    assert read_source(f"{file}:fill").version() != before
    assert len(builds()) == len(first) + 2


def test_signatures_follow_from_the_operands(file):
    assert check(file, "typed<double>", dtype="float64")
    assert check(file, "coins", "bernoulli", {"p": "tensor"})
    assert check(file, "drop", "dropout", {"p": 0.3})
    assert check(file, "total", "sum", {"dim": [None, 1]}, samples=2**12, sizes="5x70x3")
    largest = Operation(
        "max",
        inputs=lambda shape, dtype, device: torch.randn(shape, dtype=dtype, device=device),
        reference=lambda x: tuple(x.max(-1)),
    )
    assert check(file, "largest", largest, sizes="33x65")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fill", {"dtype": "float64"}, r"out, should be double\* and is float\*, which suits .*32"),
        ("fill", {"op": "normal"}, r"takes 5 arguments.*\n.*double mean, double std, uint64_t"),
        ("fill", {"params": {"lambd": 7}}, r"seven is unlucky \(k.cpp\)"),
        ("narrow", {}, "argument 2, n, should be int64_t and is int"),
        ("status", {}, "not a function that returns void"),
        ("absent", {}, "k.cpp defines no function absent"),
        ("declared", {}, "k.cpp defines no function declared"),
        ("typed", {}, r"typed<float>"),
    ],
)
def test_a_function_that_does_not_match_is_refused(file, name, options, message):
    with pytest.raises(InputError, match=message):
        check(file, name, **options)


def test_the_compilers_complaint_is_whole(file, monkeypatch):
    file.write_text("int a = first_slip;\n\nint b = second_slip;\n")
    with pytest.raises(InputError, match=r"(?s)k.cpp:1:9: error.*k.cpp:3:9: error: .second_slip"):
        check(file, "fill")
    file.write_text('#include <cstdint>\n#error "not yet"\n')
    with pytest.raises(InputError, match="not yet") as caught:
        check(file, "fill")
    assert "stdint" not in str(caught.value)
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match="CXX names no-such-compiler"):
        check(file, "fill")
    monkeypatch.delenv("CXX")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs a compiler; install a C"):
        check(file, "fill")


def test_a_sweep_times_it_and_stops_at_once_on_a_mismatch(file, cache, monkeypatch):
    monkeypatch.setenv("RANDVIZ_CACHE_DIR", str(cache.parent))
    options = {"impls": ["torch", f"{file}:fill"], "sizes": 4096, "device": "cpu", "threads": 1}
    run = randviz.sweep("exponential", **options, layouts="contiguous, strided", samples=2**16)
    assert list(run.timings.impl) == ["torch", "fill", "torch"]
    assert all(run.checks) and run.streams.digest.notna().all()
    assert run.plan.skipped == ("fill takes pointers, so it has no strided layout",)
    with pytest.raises(InputError, match=r"fill cannot start: .*should be double\*"):
        randviz.sweep("exponential", dtypes="f32, f64", **options)


def test_list_prints_every_operations_signature():
    shown = CliRunner().invoke(app, ["list", "all"]).output
    assert shown.count('extern "C" void') == len(OPERATIONS)
    assert "fill(float* out, int64_t n, double lambd, uint64_t seed, void* stream)" in shown
    assert "run(__nv_bfloat16* out, const float* x, int64_t rows, int64_t columns, const c" in shown


EXTENSION = """
#include <pybind11/pybind11.h>
void fill(pybind11::object out, double mean) { out.attr("normal_")(mean); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("fill", &fill); }
"""
OPERATORS = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
at::Tensor fill(at::Tensor out, double std) { return out.normal_(0, std); }
TORCH_LIBRARY(randviz_test, m) { m.def("fill(Tensor(a!) out, float std) -> Tensor(a!)", &fill); }
"""


@pytest.mark.parametrize(
    ("code", "taken", "other"),
    [(EXTENSION, "mean", "std"), (OPERATORS, "std", "mean")],
    ids=["pybind11", "operators"],
)
@pytest.mark.slow
def test_a_torch_extension(file, monkeypatch, code, taken, other):
    monkeypatch.setenv("CXXFLAGS", "-O0 -g0")  # quicker to build
    file.write_text(code)
    assert check(file, "fill", "normal", {taken: 2})
    with pytest.raises(InputError, match=f"fill takes no {other}"):
        check(file, "fill", "normal", {other: 2})


def test_the_cuda_example_builds_with_line_information(monkeypatch):
    if not shutil.which("nvcc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nvcc")
    monkeypatch.setenv("CUDAFLAGS", "-arch=sm_90 -no-compress")
    function = read_source(f"{EXAMPLE}:fill").load(OPERATIONS["normal"])
    function.refuse_mismatch("float32", {"mean": 0.0, "std": 1.0})
    assert f'.file\t1 "{EXAMPLE}"'.encode() in Path(function._library._name).read_bytes()
    with pytest.raises(InputError, match="runs only on a GPU"):
        check(EXAMPLE, "fill", "normal")


@pytest.mark.gpu
def test_the_cuda_example_is_right_and_a_failed_launch_is_named(tmp_path):
    assert check(EXAMPLE, "fill", "normal", device="cuda", samples=2**32).verdict == "pass"
    (tmp_path / "k.cu").write_text(EXAMPLE.read_text().replace("threads = 256", "threads = 2048"))
    with pytest.raises(InputError, match=r"invalid .*\(k.cu\)"):
        check(tmp_path / "k.cu", "fill", "normal", device="cuda")
