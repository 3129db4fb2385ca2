"""`randviz check`."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from randviz.cli.options import read_params
from randviz.errors import InputError


def check(
    law: Annotated[
        str,
        Argument(
            metavar="LAW", help="An operation such as normal, or a SciPy law: 'gamma(2, scale=3)'."
        ),
    ],
    file: Annotated[
        str | None, Argument(metavar="[SAMPLES]", help="A .npy or .pt file of saved samples.")
    ] = None,
    impl: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL=]NAME|FILE.py:FUNCTION",
            help="What to check; repeat it or use commas. [default: torch and randviz]",
        ),
    ] = None,
    dtype: Annotated[str | None, Option(help="[default: float32, or the file's]")] = None,
    device: Annotated[
        str | None, Option(help="[default: cuda if there is one; cpu for a file]")
    ] = None,
    param: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A parameter, such as std=2 or p=tensor."),
    ] = None,
    samples: Annotated[
        str | None, Option(metavar="2**28", help="[default: 2**30 on a GPU, 2**26 on a CPU]")
    ] = None,
    seed: Annotated[int, Option(help="Seeds torch's generators.")] = 0,
    json: Annotated[bool, Option("--json", help="Print each result as a line of JSON.")] = False,
) -> None:
    """Test whether a sampler follows its law, or a reduction is accurate. Exits 1 on `fail`."""
    if file and impl:
        raise InputError(f"give either the samples file {file} or --impl, not both")
    if file and (_is_samples(law) or ".py:" in law):
        law, file = file, law
    if _is_samples(law):
        raise InputError(f"name the law too, as in: randviz check normal {law}")
    params = {}
    for name, values in read_params(param).items():
        if len(values) > 1:
            raise InputError(f"check takes one value of {name}; got {', '.join(values)}")
        params[name] = values[0]
    subject, params = _read_law(law, params)
    if not isinstance(subject, str) and not (file or impl):
        raise InputError(f"to check {law}, give a samples file or --impl file.py:function")

    from randviz.checking.api import check as run_check
    from randviz.plan.labels import read_impls

    sources = {Path(file).name: file} if file else read_impls(impl or ["torch", "randviz"])
    failed = False
    for label, source in sources.items():
        fit = run_check(source, subject, params, dtype, device, samples, label=label, seed=seed)
        print(fit.model_dump_json() if json else fit, flush=True)
        failed |= fit.verdict == "fail"
    if failed:
        raise typer.Exit(1)


def _is_samples(text: str) -> bool:
    return Path(text).suffix.lower() in (".npy", ".pt", ".pth")


def _read_law(text: str, params: dict[str, str]) -> tuple[Any, dict[str, str]]:
    """An operation's name with its parameters, or a frozen law that has taken them as its own."""
    from randviz.catalogue.operations import find_operation

    head, bracket, rest = text.strip().partition("(")
    name = head.strip().removeprefix("scipy.").removeprefix("stats.")
    positional, named = _arguments(f"law({rest}", text) if bracket else ([], {})
    try:
        operation = find_operation(head)
    except InputError as error:
        return _scipy_law(name, positional, named, params, error), {}
    names = [parameter.name for parameter in operation.parameters]
    if len(positional) > len(names):
        raise InputError(
            f"too many arguments in {text!r}; {operation.name} takes {', '.join(names)}"
        )
    return operation.name, dict(zip(names, positional, strict=False)) | named | params


def _arguments(call: str, text: str) -> tuple[list[str], dict[str, str]]:
    """The text of each argument. Nothing is evaluated."""
    try:
        tree = ast.parse(call, mode="eval").body
    except (SyntaxError, ValueError):
        tree = None
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)):
        raise InputError(
            f"bad law {text!r}; write NAME or NAME(NUMBERS), as in 'gamma(2, scale=3)'"
        )
    return list(map(ast.unparse, tree.args)), {
        str(k.arg): ast.unparse(k.value) for k in tree.keywords
    }


def _scipy_law(
    name: str,
    positional: list[str],
    named: dict[str, str],
    params: dict[str, str],
    error: InputError,
) -> Any:
    from scipy import stats

    from randviz.catalogue.parameters import Parameter

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"{error}, or a scipy.stats law such as 'gamma(2)'")
    names = [*(family.shapes or "").replace(",", " ").split(), "loc"]
    names += ["scale"] * isinstance(family, stats.rv_continuous)
    given = dict(zip(names, positional, strict=False)) | named | params
    if len(positional) > len(names) or not {*names[: family.numargs]} <= {*given} <= {*names}:
        raise InputError(f"wrong arguments for {name}; it takes {name}({', '.join(names)})")
    numbers: dict[str, Any] = {key: Parameter(key, None).read(text) for key, text in given.items()}
    return family(
        **{key: int(x) if x % 1 == 0 and abs(x) < 2**53 else x for key, x in numbers.items()}
    )
