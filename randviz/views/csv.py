"""CSV for a spreadsheet, in which a label is only ever text."""

import re

import pandas as pd

from randviz.privacy import without_home
from randviz.results.comparison import Comparison
from randviz.results.frames import POINT_KEYS, SERIES_KEYS
from randviz.views.sheet import Result

_FORMULA = re.compile(r"^(?=\s*[-=+@＝＋－＠]|[\t\r\n])|(?<=[;\t\r\n])(?=[\s\"]*[-=+@])")  # noqa: RUF001


def to_csv(result: Result) -> str:
    """A run's timings with their speedups, or a comparison's speedups; both with fit verdicts."""
    if isinstance(result, Comparison):
        fits = result.fits[[*SERIES_KEYS, "before"]].rename(columns={"before": "fit_before"})
        table = _joined(result.speedups, fits, SERIES_KEYS)
    else:
        renamed = {"low": "speedup_low", "high": "speedup_high"}
        speedups = result.speedups().drop(columns=["host_bound", "fit"]).rename(columns=renamed)
        fits = result.fits[[*SERIES_KEYS, "verdict"]].rename(columns={"verdict": "fit"})
        table = result.timings.assign(baseline=result.plan.baseline)
        table = _joined(_joined(table, speedups, POINT_KEYS), fits, SERIES_KEYS)
    return inert_csv(table)


def inert_csv(table: pd.DataFrame) -> str:
    return table.map(_inert).to_csv(index=False, lineterminator="\n")


def _joined(table: pd.DataFrame, extra: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.merge(extra.astype(table.dtypes[keys].to_dict()), how="left", on=keys)


def _inert(value: object) -> object:
    """An apostrophe makes text of a formula, also where a spreadsheet splits at semicolons."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", without_home(value) if "/" in value else value)
