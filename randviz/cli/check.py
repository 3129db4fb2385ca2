"""`randviz check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from randviz.cli.options import typed_params
from randviz.cli.output import write
from randviz.errors import InputError, one_of
from randviz.operations.catalogue import is_builtin


def check(
    law: Annotated[
        str,
        Argument(metavar="OP", help="normal, ops.py:name, or a SciPy law: 'gamma(2, scale=3)'."),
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
    dtype: Annotated[
        list[str] | None,
        Option(
            "--dtype", "--dtypes", help="One or several, or all. [default: float32, or the file's]"
        ),
    ] = None,
    sizes: Annotated[
        list[str] | None,
        Option("--sizes", "--size", help="Shapes to examine whole, such as 64x4096."),
    ] = None,
    device: Annotated[
        str | None, Option(help="[default: cuda if there is one; cpu for a file]")
    ] = None,
    param: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A parameter, such as std=2, std=1,2 or p=tensor."),
    ] = None,
    samples: Annotated[
        str | None, Option(metavar="2**28", help="[default: 2**30 on a GPU, 2**26 on a CPU]")
    ] = None,
    seed: Annotated[int, Option(help="Seeds torch's generators.")] = 0,
    style: Annotated[str, Option("--format", help="What to print: text or markdown.")] = "text",
    json: Annotated[bool, Option("--json", help="Print each result as a line of JSON.")] = False,
) -> None:
    """Test whether a function's output, or saved samples, are right. Exits 1 unless they are."""
    if file and ".py:" in file:
        raise InputError(f"check takes one operation; to check the function {file}, use --impl")
    if file and impl:
        raise InputError(f"give either the samples file {file} or --impl, not both")
    if file and (_is_samples(law)):
        law, file = file, law
    if _is_samples(law):
        raise InputError(f"name the law too, as in: randviz check normal {law}")
    shown_as = one_of("format", style, Literal["text", "table", "markdown", "md"])

    from randviz.correctness.api import check as run_check
    from randviz.correctness.fit import Fit, Fits
    from randviz.plan.build import default_sources
    from randviz.sources.labels import read_impls
    from randviz.sources.operations import read_operation

    params = typed_params(param, [law])
    chosen = read_operation(law, params)
    operation = chosen.operation
    if not (file or impl or is_builtin(operation) or operation.trusted):
        raise InputError(f"to check {law}, give a samples file or --impl file.py:function")
    sources = (
        {Path(file).name: file}
        if file
        else read_impls(impl)
        if impl
        else default_sources([operation])
    )
    fits: list[Fit] = []
    for label, source in sources.items():
        found = run_check(
            source, chosen, params, dtype, device, samples, sizes=sizes, label=label, seed=seed
        )
        for fit in found if isinstance(found, Fits) else [found]:
            fits.append(fit)
            if json or shown_as in ("text", "table"):
                write(f"{fit.model_dump_json() if json else fit}\n")
    if shown_as in ("markdown", "md") and not json:
        write(Fits(fits).to_markdown())
    if not all(fits):
        raise typer.Exit(1)


def _is_samples(text: str) -> bool:
    return Path(text).suffix.lower() in (".npy", ".pt", ".pth")
