"""Decides which files need a process of their own.

Two checkouts have modules, extensions and custom operators of the same names. In one process the
second would get the first's, and "after" would be "before" again.
"""

import importlib.util
import pkgutil
import sys
from dataclasses import replace
from pathlib import Path

from randviz.sources.source import Source


def separate(sources: dict[str, Source]) -> dict[str, Source]:
    files = {k: Path(s.path).parent for k, s in sources.items() if s.path and not s.pickled}
    several = len(set(files.values())) > 1
    return sources | {
        label: replace(sources[label], folder=str(folder))
        for label, folder in files.items()
        if several or _shadows_a_module(folder)
    }


def _shadows_a_module(folder: Path) -> bool:
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    for name in names - sys.stdlib_module_names - {"__main__"}:
        module = sys.modules.get(name)
        spec = getattr(module, "__spec__", None) if module else importlib.util.find_spec(name)
        if spec and spec.origin and folder.resolve() not in Path(spec.origin).resolve().parents[:2]:
            return True
    return False
