"""A child process's entry point: `python launch.py PARENT_PID MODULE ARGUMENT`.

It is run by path, perhaps by an interpreter without randviz, and loads just this package from
where it lies. Putting that folder on sys.path would let our torch shadow the interpreter's own.
"""

import ctypes
import faulthandler
import importlib
import importlib.util
import os
import signal
import sys
from pathlib import Path

PR_SET_PDEATHSIG = 1


def main(parent: str, module: str, argument: str) -> None:
    if sys.platform == "linux":  # the kernel ends this process even if it hangs inside C code
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if int(parent) not in (0, os.getppid()):
        return
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("randviz needs Python 3.10 or later there")
    faulthandler.enable()
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("randviz", here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["randviz"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["randviz"])
    importlib.import_module(module).main(argument)


if __name__ == "__main__":
    main(*sys.argv[1:])
