"""Views that outlive their memory, as FSDP leaves them, and tracers that would miss a kernel."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import randviz_kernels as rk

CALLS = {
    "output": rk.normal_,
    "input": rk.sum,
    "input with grad": lambda y: rk.sum(y.detach().requires_grad_()),
    "parameter": lambda y: rk.normal(0.0, y),
    "real mean of a complex output": lambda y: rk.normal_(
        y.new_empty(y.shape, dtype=torch.complex64), y
    ),
}
VIEWS = {
    "whole": lambda x: x,
    "offset": lambda x: x[10:],
    "strided": lambda x: x[1::2],
    "scalar": lambda x: x[-1],
}
ERROR = "needs 400 bytes of storage, which has been freed or shrunk"


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_freed_or_shrunk_storage_is_refused(device, call, view):
    y = view(torch.ones(100, device=device))
    call(y)  # so that the call is a known one
    for size in 399, 0:
        y.untyped_storage().resize_(size)
        with pytest.raises(RuntimeError, match=ERROR):
            call(y)


def test_a_freed_number_is_refused(device):
    high = torch.ones(100, device=device)[-1]
    high.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match=f"high {ERROR}"):
        rk.uniform_(torch.empty(3, device=device), 0, high)


def test_storage_freed_before_the_backward_pass_is_refused(device):
    y = torch.ones(100, device=device)[10:].requires_grad_()
    loss = rk.var(y)
    y.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match=ERROR):
        loss.backward()


@pytest.mark.parametrize("call", [rk.normal_, rk.sum])
def test_a_view_of_a_wrapper_is_refused(device, call):
    x = torch.ones(100, device=device)
    call(x[10:])
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.func.functionalize(lambda x: call(x[10:]))(x)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("call", [rk.normal_, rk.sum])
@pytest.mark.parametrize("trace", [getattr(torch.jit, "trace", None), lambda f, x: make_fx(f)(x)])
def test_a_tracer_is_refused(device, call, trace):
    if trace is None:
        pytest.skip("this torch has no jit.trace")
    x = torch.ones(100, device=device)
    call(x)
    with pytest.raises(RuntimeError, match="cannot see the kernels"):
        trace(lambda x: call(x), x)


@pytest.mark.filterwarnings("ignore:.*data pointer")
def test_a_sampler_refuses_a_tensor_without_memory():
    with FakeTensorMode(), pytest.raises(TypeError, match="without plain memory"):
        rk.normal_(torch.empty(100))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_an_inference_tensor_is_filled_only_in_inference_mode(device, view):
    with torch.inference_mode():
        x = rk.uniform_(view(torch.empty(100, device=device)), 1, 2)
    with pytest.raises(RuntimeError, match="inference tensor"):
        rk.uniform_(x, 1, 2)
    assert torch.equal(rk.normal(x, 0), x)
