"""`randviz check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from randviz.cli.laws import read_law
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
    subject, params = read_law(law, params)
    if not isinstance(subject, str) and not (file or impl):
        raise InputError(f"to check {law}, give a samples file or --impl file.py:function")

    from randviz.correctness.api import check as run_check
    from randviz.sources.labels import read_impls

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
