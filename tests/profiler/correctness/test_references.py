"""The `reference` oracle, with operations of a user's own."""

import pytest
import torch
from torch.nn import functional

import randviz
from randviz import InputError, Operation
from tests.profiler.correctness.examples import LOGSUMEXP, normal_inputs


def check(function, operation, device="cpu", **options):
    return randviz.check(function, operation, device=device, samples=2**14, **options)


def shifted_logsumexp(x):
    top = x.float().amax(-1)
    return ((x.float() - top[..., None]).exp().sum(-1).log() + top).to(x.dtype)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize("sizes", [None, "40x300"])
def test_a_textbook_logsumexp_passes_and_its_special_values_are_noted(dtype, sizes, device):
    fit = check(shifted_logsumexp, LOGSUMEXP, device, dtype=dtype, sizes=sizes)
    assert fit.verdict == "pass", fit
    assert any('"an infinity"' in note for note in fit.notes)


@pytest.mark.parametrize(
    ("function", "finding"),
    [
        (lambda x: x.exp().sum(-1).log(), '"huge mean"'),
        (lambda x: x[..., :4096].logsumexp(-1), "of size 16,383"),
        (lambda x: x.nan_to_num(0, torch.inf, -torch.inf).logsumexp(-1), '"a NaN"'),
        (lambda x: x.logsumexp(-1, keepdim=True), "has shape (1,); expected ()"),
    ],
)
def test_broken_logsumexps_fail(function, finding, device):
    fit = check(function, LOGSUMEXP, device)
    assert fit.verdict == "fail"
    assert any(finding in sentence for sentence in fit.findings), fit


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.softmax(-1),
        lambda x: x.log_softmax(-1),
        lambda x: x.cumsum(-1),
        lambda x: x.max(-1),
        lambda x: functional.layer_norm(x, x.shape[-1:]),
        lambda x: torch.linalg.vector_norm(x, dim=-1),
        functional.gelu,
        torch.sin,
        torch.log,
    ],
)
def test_torchs_own_functions_do_not_fail_against_themselves(function, dtype, device):
    fit = check(
        "reference", Operation("mine", reference=function), device, dtype=dtype, sizes="9x100"
    )
    assert fit, fit


def test_terms_that_cancel_are_no_fault(device):
    def inputs(shape, dtype, device):
        return normal_inputs(shape, dtype, device), normal_inputs((shape[-1], 33), dtype, device)

    matmul = Operation("matmul", inputs=inputs, reference=torch.matmul)
    assert check(lambda a, b: (a[..., None] * b).sum(-2), matmul, device, sizes="50x300")
    assert not check(lambda a, b: a[:, :-1] @ b[:-1], matmul, device, sizes="50x300")
    assert not check(
        lambda a, b: (a.bfloat16() @ b.bfloat16()).float(), matmul, device, sizes="50x300"
    )


def test_integer_results_must_be_exact(device):
    top = Operation("max", inputs=normal_inputs, reference=lambda x: x.max(-1))

    def last_of_ties(x):
        values, indices = x.flip(-1).max(-1)
        return values, x.shape[-1] - 1 - indices

    assert check(
        lambda x: x.max(-1), top, device, dtype="bf16", sizes="500x500"
    ).summary.startswith("Equal")
    assert "result 2" in check(last_of_ties, top, device, dtype="bf16", sizes="500x500").summary
    total = Operation("total", reference=lambda x: x.sum(), dtypes="int32")
    assert check(torch.sum, total, device)
    assert not check(lambda x: x.sum() + 1, total, device)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_float8_inputs_and_results(dtype, device):
    total = Operation("total", reference=lambda x: x.sum(-1))
    assert check(lambda x: x.float().sum(-1), total, device, dtype=dtype)
    assert not check(lambda x: x.float()[..., 1:].sum(-1), total, device, dtype=dtype)
    narrow = getattr(torch, dtype)
    cast = Operation("cast", inputs=normal_inputs, reference=lambda x: (x * 3).to(narrow))
    assert check(lambda x: (x * 3).to(narrow), cast, device)
    assert not check(lambda x: (x * 5).to(narrow), cast, device)


def test_numpy_arrays_and_python_numbers_are_results_too():
    total = Operation("total", reference=lambda x: x.sum())
    assert check(lambda x: x.numpy().sum(), total)
    assert check(lambda x: x.double().sum().item(), total)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one of law, like and reference; got none"),
        ({"like": print, "reference": print}, "got like and reference"),
        ({"reference": 3}, "reference is a int"),
        ({"reference": print, "params": ["p"]}, "params="),
        ({"reference": print, "dtypes": "float9"}, "unknown dtype"),
        ({"reference": torch.sum, "inputs": lambda *_: 3}, "inputs gave a int"),
        ({"reference": torch.sum, "inputs": lambda shape: 3}, "inputs raised.*TypeError"),
        ({"reference": lambda x: x @ torch.ones(3)}, "reference, run in float64, raised"),
    ],
)
def test_a_mistake_in_an_operation_is_named(options, message):
    with pytest.raises(InputError, match=message):
        check(torch.sum, Operation("mine", **options))


def rms_norm(x, wide=torch.Tensor.float):
    return (wide(x) * (wide(x).square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype)


def test_a_reference_that_casts_to_float32_is_still_run_in_float64(device):
    operation = Operation("rms_norm", reference=lambda x: rms_norm(x, lambda y: y.float()))
    for wide in (torch.Tensor.double, torch.Tensor.float):
        assert check(lambda x, wide=wide: rms_norm(x, wide), operation, device, dtype="bfloat16")


def test_integers_and_bits_follow_the_arithmetic_that_was_written():
    def quantised(x):
        return (x.float() * 1234567.0).round().int(), x.float().view(torch.int32) >> 23

    assert check(quantised, Operation("quantise", inputs=normal_inputs, reference=quantised))


def test_a_reference_may_have_weights_and_a_width_of_its_own(device):
    layer = torch.nn.Linear(64, 8, device=device).requires_grad_(False)
    operation = Operation("linear", reference=layer)
    assert check(lambda x: x @ layer.weight.T + layer.bias, operation, device, sizes="32x64")
    assert not check(lambda x: x @ layer.weight.T, operation, device, sizes="32x64")
    with pytest.raises(InputError, match="give them as sizes"):
        check(layer, operation, device)


def test_shapes_that_the_operation_refuses_are_left_out():
    operation = Operation("top", reference=lambda x: x.topk(8).values)
    assert check(lambda x: x.sort(descending=True).values[..., :8].clone(), operation)


def test_a_mask_must_not_become_nan(device):
    def online(x):
        first = x[..., :256].amax(-1, keepdim=True)
        return x.softmax(-1) + (first - first)

    fit = check(online, Operation("softmax", reference=lambda x: x.softmax(-1)), device)
    assert fit.verdict == "fail"
    assert '"a mask"' in fit.summary


def test_mistakes_in_the_operation_are_named():
    with pytest.raises(InputError, match="give it as like="):
        check(functional.dropout, Operation("dropout", reference=lambda x: functional.dropout(x)))
    fixed = Operation("sine", inputs=lambda shape, *_: torch.randn(shape), reference=torch.sin)
    with pytest.raises(InputError, match=r"gave torch\.float32 when asked for bfloat16"):
        check(torch.sin, fixed, dtype="bf16")
    with pytest.raises(InputError, match="default of p is a list"):
        Operation("sine", params={"p": [1, 2]}, reference=torch.sin)
