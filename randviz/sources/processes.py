"""Decides which files need a process of their own.

Two checkouts have modules, extensions and custom operators of the same names. In one process the
second would get the first's, and "after" would be "before" again.
"""

import importlib.util
import pkgutil
import sys
from dataclasses import replace
from pathlib import Path

from randviz.sources.interpreter import InterpreterSource
from randviz.sources.python_file import FileSource
from randviz.sources.revision import RevisionSource
from randviz.sources.source import Source


def separate(sources: dict[str, Source]) -> dict[str, Source]:
    inner = [s.inner if isinstance(s, InterpreterSource) else s for s in sources.values()]
    several = len({Path(s.path).parent for s in inner if isinstance(s, FileSource)}) > 1

    def apart(source: Source) -> Source:
        if isinstance(source, InterpreterSource) and source.inner:
            return replace(source, inner=apart(source.inner))
        if isinstance(source, RevisionSource) and isinstance(source.inner, FileSource):
            return replace(source, inner=replace(source.inner, own_process=True))
        if isinstance(source, FileSource):
            clashes = several or _shadows_a_module(Path(source.path).parent)
            return replace(source, own_process=clashes)
        return source

    return {label: apart(source) for label, source in sources.items()}


def _shadows_a_module(folder: Path) -> bool:
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    for name in names - sys.stdlib_module_names - {"__main__"}:
        module = sys.modules.get(name)
        spec = getattr(module, "__spec__", None) if module else importlib.util.find_spec(name)
        if spec and spec.origin and folder.resolve() not in Path(spec.origin).resolve().parents[:2]:
            return True
    return False
