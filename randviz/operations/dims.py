"""A parameter called `dim` names the dimensions that an operation reduces."""

from randviz.errors import InputError
from randviz.operations.parameters import Params, show


def named_dims(params: Params) -> tuple[int, ...]:
    dim = params.get("dim")
    return () if dim is None else dim if isinstance(dim, tuple) else (dim,)


def reduced_dims(params: Params, rank: int) -> tuple[int, ...]:
    """Counted from 0. No `dim` means all of them."""
    dims = named_dims(params) or tuple(range(rank))
    if not all(-rank <= d < rank for d in dims) or len({d % rank for d in dims}) < len(dims):
        raise InputError(
            f"dim={show(params['dim'])} does not suit a {rank}-D tensor; give distinct dimensions "
            f"from {-rank} to {rank - 1}, or sizes with more dimensions, such as 1000x1000"
        )
    return tuple(d % rank for d in dims)
