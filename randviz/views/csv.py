"""CSV for a spreadsheet, in which a label is only ever text."""

import re

from randviz.privacy import without_home
from randviz.results.comparison import Comparison
from randviz.results.frames import POINT_KEYS, SERIES_KEYS
from randviz.views.sheet import Result

_FORMULA = re.compile(r"^(?=\s*[-=+@＝＋－＠]|[\t\r\n])|(?<=[;\t\r\n])(?=[\s\"]*[-=+@])")  # noqa: RUF001


def to_csv(result: Result) -> str:
    """A run's timings with their speedups and fit verdicts, or a comparison's speedups."""
    if isinstance(result, Comparison):
        table = result.speedups
    else:
        renamed = {"low": "speedup_low", "high": "speedup_high"}
        speedups = result.speedups().drop(columns=["host_bound", "fit"]).rename(columns=renamed)
        fits = result.fits[[*SERIES_KEYS, "verdict"]].rename(columns={"verdict": "fit"})
        table = result.timings.assign(baseline=result.plan.baseline)
        for extra, keys in ((speedups, POINT_KEYS), (fits, SERIES_KEYS)):
            table = table.merge(extra.astype(table.dtypes[keys].to_dict()), how="left", on=keys)
    return table.map(_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    """An apostrophe makes text of a formula, also where a spreadsheet splits at semicolons."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", without_home(value) if "/" in value else value)
