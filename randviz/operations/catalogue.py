"""The built-in operations. One entry enrols it in the dashboard, the CLI and the generic tests."""

from randviz.operations.families import FAMILIES
from randviz.operations.operation import Operation
from randviz.operations.reductions import REDUCTIONS
from randviz.operations.samplers import SAMPLERS
from randviz.operations.transforms import TRANSFORMS

OPERATIONS = {
    operation.name: operation for operation in (*SAMPLERS, *FAMILIES, *TRANSFORMS, *REDUCTIONS)
}

# What people call them in torch and NumPy.
_ALIASES = {
    "rand": "uniform",
    "randn": "normal",
    "gaussian": "normal",
    "lognormal": "log_normal",
    "random": "randint",
    "integers": "randint",
    "truncated_normal": "trunc_normal",
    "permutation": "randperm",
    "variance": "var",
}


def find_builtin(spelling: str) -> Operation | None:
    name = spelling.strip().lower().replace("-", "_").removeprefix("torch.").rstrip("_")
    return OPERATIONS.get(_ALIASES.get(name, name))


def is_builtin(operation: Operation) -> bool:
    """A user's operation may have a built-in one's name, and another meaning."""
    return OPERATIONS.get(operation.name) is operation
