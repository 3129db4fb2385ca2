"""torch's operators in the terms of the catalogue."""

from typing import Any

_MOMENTS = "dim", "correction", "keepdim"
# The operation, and its name for each of the operator's arguments. "" is the tensor that gives the
# call its shape and dtype; where there is none, the largest parameter does.
_NAMES = {
    "uniform_": ("uniform", "", "low", "high"),
    "normal_": ("normal", "", "mean", "std"),
    "normal": ("normal", "mean", "std"),
    "trunc_normal_": ("trunc_normal", "", "mean", "std", "a", "b"),
    "log_normal_": ("log_normal", "", "mean", "std"),
    "exponential_": ("exponential", "", "lambd"),
    "cauchy_": ("cauchy", "", "median", "sigma"),
    "geometric_": ("geometric", "", "p"),
    "bernoulli_": ("bernoulli", "", "p"),
    "random_.from": ("randint", "", "low", "high"),
    "random_.to": ("randint", "", "high"),
    "_standard_gamma": ("gamma", "concentration"),
    "_sample_dirichlet": ("dirichlet", ""),
    "poisson": ("poisson", "rate"),
    "binomial": ("binomial", "count", "prob"),
    "randperm": ("randperm",),
    "multinomial": ("multinomial", "", "num_samples", "replacement"),
    "dropout": ("dropout", "", "p"),
    "var": ("var", "", *_MOMENTS),
    "var_mean": ("var", "", *_MOMENTS),
    "std": ("std", "", *_MOMENTS),
    "std_mean": ("std", "", *_MOMENTS),
    "logsumexp": ("logsumexp", "", "dim", "keepdim"),
    "linalg_vector_norm": ("norm", "", "ord", "dim", "keepdim"),
    "sum": ("sum", "", "dim", "keepdim"),
    "mean": ("mean", "", "dim", "keepdim"),
}


def named(
    operator: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[str, Any, dict[str, Any]]:
    """The operation, the tensor that it fills or reads, and the parameters that were given."""
    op, *names = _NAMES.get(operator) or _NAMES[operator.partition(".")[0]]
    params = dict(zip(names, args, strict=False)) | {n: kwargs[n] for n in names if n in kwargs}
    tensors: list[Any] = [
        value for value in (*params.values(), kwargs.get("out")) if hasattr(value, "shape")
    ]
    x = params.pop("") if "" in params else max(tensors, key=lambda tensor: tensor.numel())
    if isinstance(dims := params.get("dim"), list | tuple):
        params["dim"] = dims[0] if len(dims) == 1 else tuple(dims) or None
    return op, x, {name: value for name, value in params.items() if value is not None}
