"""Keeps home folders, and so user names, out of what gets shared."""

import re
from pathlib import Path


def without_home(text: str) -> str:
    """Paths under the working folder become relative, and those under a home folder start at ~."""
    for folder, short in ((Path.cwd(), "."), (Path.home(), "~")):
        if folder != folder.parent:
            text = re.sub(rf"(?<![\w.~/]){re.escape(str(folder))}(?![\w.-])", short, text)
    return re.sub(r"(?<![\w.~])/(?:home|Users)/[^/\s'\"]+", "~", text)
