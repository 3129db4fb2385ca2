"""The style sheet and the scripts that every page carries, so that none needs the network."""

import gzip
from functools import cache
from importlib.resources import files


@cache
def static(name: str, package: str = "randviz.views") -> str:
    return (files(package) / "static" / name).read_text(encoding="utf-8")


@cache
def packed_plotly() -> bytes:
    """plotly.js, gzipped to a third of its size. figures.js unpacks it."""
    source = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return gzip.compress(source, compresslevel=4, mtime=0)
