"""torch's own samples for each routed operator give the same kind of result, or the same error."""

import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves

import randviz_kernels as rk

pytestmark = pytest.mark.slow  # the samples take ten seconds to import

RANDOM = (
    "uniform", "normal", "log_normal", "exponential", "cauchy", "geometric", "bernoulli", "randn",
    "rand_like", "randn_like", "randint", "randint_like", "multinomial", "nn.functional.dropout",
    "nn.functional.dropout2d", "nn.functional.alpha_dropout",
)  # fmt: skip
REDUCING = ("var", "std", "var_mean", "std_mean", "logsumexp", "linalg.vector_norm")
DTYPES = torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.complex64


def outcome(info, sample, compares_values):
    """What a program can see of one call."""
    sample = sample.transform(
        lambda x: x.detach().clone().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            results = tree_leaves(info(sample.input, *sample.args, **sample.kwargs))
        except Exception as error:
            return (type(error), str(error).partition("\n")[0]), []
    facts = [(type(x), x.dtype, x.shape, x.stride(), x.device, x.requires_grad) for x in results]
    facts += [x._version for x in results if not x.requires_grad and x is sample.input]
    facts += [str(warning.message)[:40] for warning in caught if "freedom" in str(warning.message)]
    if results[0].requires_grad and torch.is_tensor(sample.input) and sample.input.requires_grad:
        results += torch.autograd.grad(results[0].abs().sum(), sample.input, materialize_grads=True)
        facts.append((results[-1].shape, results[-1].dtype))
    return facts, results * compares_values


@pytest.mark.parametrize("name", RANDOM + REDUCING)
def test_samples_and_errors(name, device, any_size):
    from torch.testing._internal.common_methods_invocations import op_db

    for info in (info for info in op_db if info.name == name):
        samples = [
            sample
            for dtype in DTYPES
            if info.supports_dtype(dtype, device)
            for grad in {False, info.supports_autograd and dtype.is_floating_point}
            for sample in info.sample_inputs(device, dtype, requires_grad=grad)
        ]
        if info.error_inputs_func and device == "cpu":  # some would end a GPU's context
            samples += [error.sample_input for error in info.error_inputs(device)]
        for sample in samples:
            is_narrow = getattr(sample.input, "dtype", None) == torch.bfloat16
            compares = name in REDUCING and not is_narrow
            facts, values = outcome(info, sample, compares)
            with rk.enabled():
                routed_facts, routed_values = outcome(info, sample, compares)
            assert routed_facts == facts, sample
            torch.testing.assert_close(routed_values, values, equal_nan=True, rtol=1e-4, atol=1e-4)
    is_routed = (name, device) != ("linalg.vector_norm", "cuda")
    assert any(count.routed for count in rk.routes()) == is_routed
    assert not [count for count in rk.routes() if "raised" in count.reason]
