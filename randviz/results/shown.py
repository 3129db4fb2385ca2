"""The ways in which a Run or a Comparison is shown and judged.

Views load only when one is asked for.
"""

from pathlib import Path
from typing import Any

from randviz.errors import InputError
from randviz.plan.sizes import read_share
from randviz.results.files import PathLike, write_text


class Shown:
    def report(self: Any, path: PathLike, overwrite: bool = False) -> Path:
        """Writes the one-file HTML report."""
        from randviz.views.report import report_html

        return write_text(path, report_html(self), overwrite)

    def to_markdown(self: Any) -> str:
        """The conclusion and the tables, for a pull request."""
        from randviz.views.markdown import to_markdown

        return to_markdown(self)

    def to_csv(self: Any) -> str:
        """One row for each point. No label can become a spreadsheet formula."""
        from randviz.views.csv import to_csv

        return to_csv(self)

    def gate(
        self: Any,
        fail_if_slower: str | float | None = None,
        fail_on_fit: bool = False,
        fail_on_unclear: bool = False,
    ) -> None:
        """The command's gates. Raises AssertionError, with a line for each reason."""
        from randviz.results.gates import failures

        __tracebackhide__ = True  # for pytest
        if fail_if_slower is None and not fail_on_fit and not fail_on_unclear:
            raise InputError("choose a gate: fail_if_slower='5%', fail_on_fit or fail_on_unclear")
        allowed = None if fail_if_slower is None else read_share(fail_if_slower, "fail_if_slower")
        if reasons := failures(self, allowed, fail_on_fit, fail_on_unclear):
            raise AssertionError("\n".join(reasons))

    def _repr_html_(self: Any) -> str:
        from randviz.views.display import result_html

        return result_html(self)

    def __str__(self: Any) -> str:
        from randviz.views.terminal import to_text

        return to_text(self)
