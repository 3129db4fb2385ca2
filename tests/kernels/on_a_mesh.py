"""Run by torchrun. Every sharded result is compared with what one device gives."""

import os
import sys

import pytest
import torch
from torch import distributed, nn

import randviz_kernels as rk

rk.enable()  # before DTensor is imported, as a script may do

from torch.distributed.device_mesh import init_device_mesh  # noqa: E402
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor  # noqa: E402
from torch.distributed.tensor.placement_types import _StridedShard  # noqa: E402

DEVICE, RANK = sys.argv[1], int(os.environ["RANK"])
MESH = init_device_mesh(DEVICE, (2, 2) if DEVICE == "cpu" else (1, 1))
PLACEMENTS = [
    (Shard(0), Shard(1)), (Shard(1), Replicate()), (Shard(0), Shard(0)), (Replicate(), Replicate()),
    (_StridedShard(0, split_factor=MESH.size(1)), Shard(0)),
]  # fmt: skip
# Even, uneven, and with ranks that hold nothing.
SHAPES = (8, 64), (7, 37), (1, 3)


def spread(x, placements):
    return distribute_tensor(x, MESH, placements, src_data_rank=None)


def seeded(seed=None):
    """Each rank has another generator, and the first one's counts."""
    torch.manual_seed(RANK if seed is None else seed)


def assert_holds(x, whole):
    assert torch.equal(x.to_local(), spread(whole, x.placements).to_local()), (
        x.shape,
        x.placements,
    )


def samplers(shape, placements):
    whole, rate = torch.empty(shape, device=DEVICE), torch.linspace(1, 9, shape[1], device=DEVICE)
    x, rates = spread(whole.clone(), placements), spread(rate, [Replicate()] * 2)
    seeded()
    rk.normal_(x, 1, 2)
    seeded(0)
    assert_holds(x, rk.normal_(whole, 1, 2))
    assert_holds(rk.gamma_(x, rates, seed=5), rk.gamma_(whole, rate, seed=5))

    whole.requires_grad_(), x.requires_grad_()
    seeded()
    dropped = rk.dropout(x, 0.4)
    dropped.backward(spread(torch.ones_like(whole), [Replicate(), Shard(1)]))
    seeded(0)
    (expected := rk.dropout(whole, 0.4)).sum().backward()
    assert_holds(dropped, expected.detach())
    assert_holds(x.grad, whole.grad)


def other_forms():
    whole = torch.empty(6, 32, device=DEVICE)
    parts = DTensor.from_local(whole.clone(), MESH, [Partial(), Replicate()])
    assert torch.equal(rk.normal_(parts, seed=1).full_tensor(), rk.normal_(whole, seed=1))
    assert torch.equal(rk.dropout(parts, seed=2).full_tensor(), rk.dropout(whole, seed=2))
    x = spread(whole, [Shard(0), Shard(1)])
    assert_holds(rk.normal(x, 1, seed=3), rk.normal(whole, 1, seed=3))
    seeded(0)
    rk.normal_(x.T)
    seeded(0)
    assert_holds(x, rk.normal_(whole.T).T)
    with pytest.raises(TypeError, match="a DTensor too"):
        rk.normal_(x, whole)


def initialise(model):
    for layer in model:
        layer.reset_parameters()
        nn.init.trunc_normal_(layer.weight, std=0.5)
    nn.init.normal_(model[0].weight)
    return torch.rand_like(model[1].weight), nn.functional.dropout(model[0].weight, 0.3)


def a_models_init():
    """The first weight is large enough for the kernels. The rest stay with torch."""
    width = 301 if DEVICE == "cpu" else 4201
    dense, sharded = (
        nn.Sequential(nn.Linear(width, width), nn.Linear(9, 5)).to(DEVICE) for _ in range(2)
    )
    for layer in sharded:
        layer.weight = nn.Parameter(spread(layer.weight.detach(), PLACEMENTS[0]))
        layer.bias = nn.Parameter(spread(layer.bias.detach(), [Shard(0), Replicate()]))
    seeded()
    found = initialise(sharded)
    seeded(0)
    wanted = initialise(dense)
    for x, whole in zip(
        [*found, *sharded.parameters()], [*wanted, *dense.parameters()], strict=True
    ):
        assert_holds(x, whole.detach())
    assert not [count for count in rk.routes() if "raised" in count.reason], rk.routes()


for placements in PLACEMENTS:
    for shape in SHAPES:
        samplers(shape, placements)
other_forms()
a_models_init()
print("agreed")
distributed.destroy_process_group()
