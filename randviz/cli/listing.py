"""`randviz list`."""

import contextlib
from typing import Annotated

from typer import Argument

from randviz.cli.output import write
from randviz.operations.catalogue import OPERATIONS, is_builtin
from randviz.operations.dtypes import COMPLEX, DTYPES, FLOATS, INTEGERS
from randviz.operations.operation import Operation, named_arguments
from randviz.operations.parameters import Required
from randviz.operations.studies import STUDIES

_FAMILIES = {"floats": FLOATS, "complex": COMPLEX, "integers": INTEGERS}
_ORACLES = {"law": "its exact law", "like": "a trusted function", "reference": "a reference"}


def list_operations(
    op: Annotated[str | None, Argument(metavar="[OP]", help="A name, or ops.py:name.")] = None,
) -> None:
    """Show the operations, with their parameters, dtypes and implementations."""
    from tabulate import tabulate

    from randviz.sources.libraries.registry import LIBRARIES
    from randviz.sources.operations import read_operations

    def table(rows: list[list[str]], *headers: str) -> str:
        return tabulate(
            rows, headers, tablefmt="simple" if headers else "plain", disable_numparse=True
        )

    if op is not None:
        write("\n\n".join(table(_details(one.operation)) for one in read_operations(op)) + "\n")
        return
    operations = [
        [
            name,
            _params(one),
            _dtypes(one.dtypes),
            ", ".join(k for k, lib in LIBRARIES.items() if lib.has(one)),
        ]
        for name, one in OPERATIONS.items()
    ]
    libraries = [[name, one.missing() or one.summary] for name, one in LIBRARIES.items()]
    parts = (
        table(operations, "Operation", "Parameters", "Dtypes", "Implementations"),
        table(libraries, "Implementation", "What it runs"),
        table([[name, study.question] for name, study in STUDIES.items()], "Study", "Question"),
    )
    write("\n\n".join(parts) + "\n")


def _details(operation: Operation) -> list[list[str]]:
    from randviz.sources.libraries.registry import LIBRARIES

    tensors = [name for name, parameter in operation.params.items() if parameter.tensor_range]
    routines = [
        f"{name} ({' and '.join(library.devices)}; {_dtypes(dtypes)})"
        for name, library in LIBRARIES.items()
        if library.has(operation)
        for dtypes in [library.routines[operation.name].dtypes or operation.dtypes]
    ]
    if operation.trusted and not is_builtin(operation):
        routines.append(operation.oracle)
    rows = {
        operation.name: operation.summary or "An operation of your own",
        "Your function": _signature(operation),
        "In C++ or CUDA": _c_signature(operation),
        "Parameters": _params(operation),
        "Rules": "; ".join(rule.text for rule in operation.rules),
        "May be tensors": ", ".join(tensors),
        "Dtypes": "any" if operation.any_dtype else ", ".join(operation.dtypes),
        "Judged by": _ORACLES[operation.oracle],
        "Implementations": "\n".join(routines),
    }
    return [[name, text] for name, text in rows.items() if text]


def _signature(operation: Operation) -> str:
    """With the names that the operation's own function gives its inputs."""
    function = operation.trusted or operation.law
    named = (named_arguments(function) if callable(function) else None) or {}
    inputs = [
        name
        for name, argument in named.items()
        if argument.kind is argument.POSITIONAL_OR_KEYWORD and argument.default is argument.empty
        if name not in (*operation.params, "dtype")
    ]
    return operation.signature.replace("*inputs", ", ".join(inputs) or "*inputs")


def _c_signature(operation: Operation) -> str:
    """For the default dtype and parameters. Empty where those give no call to derive it from."""
    from randviz.sources.native.operands import Operands, example_call
    from randviz.sources.native.signature import declaration

    dtype = operation.default_dtype
    params = {k: 1.0 if v is Required.REQUIRED else v for k, v in operation.defaults(dtype).items()}
    named = [v for v in params.values() if isinstance(v, str) and v in DTYPES]
    with contextlib.suppress(Exception):  # the operation's own code may refuse the example
        if example := example_call(operation, dtype.name, params):
            wanted = Operands(operation, named).of(*example)[1]
            return declaration("fill" if operation.fills else "run", wanted)
    return ""


def _params(operation: Operation) -> str:
    return ", ".join(f"{k}={v}".rstrip("=") for k, v in operation.show_defaults().items())


def _dtypes(names: tuple[str, ...]) -> str:
    whole = {family: members for family, members in _FAMILIES.items() if {*members} <= {*names}}
    rest = [name for name in names if not any(name in members for members in whole.values())]
    return ", ".join([*whole, *rest])
