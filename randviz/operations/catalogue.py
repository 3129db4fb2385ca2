"""The built-in operations. One entry enrols it in the dashboard, the CLI and the generic tests."""

from randviz.operations.choices import CHOICES
from randviz.operations.families import FAMILIES
from randviz.operations.operation import Operation
from randviz.operations.reductions import REDUCTIONS
from randviz.operations.samplers import SAMPLERS
from randviz.operations.transforms import TRANSFORMS

# Under the headings that the dashboard gives them.
BY_FAMILY = {
    "Basic samplers": SAMPLERS,
    "Laws with a shape": FAMILIES,
    "Random transforms": TRANSFORMS,
    "Indices from weights": CHOICES,
    "Reductions": REDUCTIONS,
}
OPERATIONS = {operation.name: operation for family in BY_FAMILY.values() for operation in family}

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
    "categorical": "multinomial",
    "variance": "var",
}


def find_builtin(spelling: str) -> Operation | None:
    name = spelling.strip().lower().replace("-", "_").removeprefix("torch.").rstrip("_")
    return OPERATIONS.get(_ALIASES.get(name, name))


def is_builtin(operation: Operation) -> bool:
    """A user's operation may have a built-in one's name, and another meaning."""
    return OPERATIONS.get(operation.name) is operation
