"""`randviz dashboard`."""

import sys
from typing import Annotated

from typer import Option


def dashboard(
    port: Annotated[
        int | None, Option(min=0, max=65535, help="The default is 8866, or any that is free.")
    ] = None,
    browser: Annotated[bool, Option(help="Open it in a browser.")] = True,
    impl: Annotated[
        list[str] | None,
        Option(help="Your own implementation, as `randviz run` takes it. May be repeated."),
    ] = None,
    op: Annotated[
        list[str] | None, Option(help="Your own ops.py:name, or a SciPy law. May be repeated.")
    ] = None,
) -> None:
    """Serve the dashboard on this machine, and print its address."""
    if impl:
        from randviz.sources.labels import read_impls

        read_impls(impl)  # a mistake is reported here, not in the browser
    if op:
        from randviz.sources.operations import read_operations

        read_operations(op)
    # jsonschema imports this if it can, for a format that Voila never checks. It takes seconds.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from randviz.widgets.server import serve

    serve(port, browser, {"impls": impl or None, "ops": op or None})
