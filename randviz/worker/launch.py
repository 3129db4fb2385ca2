"""A child process's entry point: `python launch.py PARENT_PID MODULE ARGUMENT`.

It is run by path, perhaps by an interpreter without randviz, and loads just this package from
where it lies. Putting that folder on sys.path would let our torch shadow the interpreter's own.
"""

import contextlib
import ctypes
import faulthandler
import importlib
import importlib.util
import os
import resource
import signal
import sys
from pathlib import Path

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def die_with_parent(how: int = signal.SIGKILL) -> None:
    """The kernel then ends this process even if it hangs inside C code."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, how)


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def keep(worker: int) -> int:
    """Once the worker or our parent has gone, ends all that is left. Gives the worker's status."""
    signal.signal(signal.SIGTERM, lambda *_: os.kill(worker, signal.SIGKILL))
    die_with_parent(signal.SIGTERM)
    while (ended := os.wait())[0] != worker:
        pass
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while orphans := _children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return os.waitstatus_to_exitcode(ended[1])


def _keep_a_worker(module: str, socket: int) -> None:
    """Starts the worker, and stays as its keeper.

    The keeper adopts whatever the user's code starts, and ends all of that when the worker or the
    caller has gone. Then it exits as the worker did.
    """
    adopt_orphans()
    # A new program and not a fork, which a profiler around the caller would not follow.
    command = [sys.executable, __file__, str(os.getpid()), module, str(socket), "kept"]
    worker = os.posix_spawn(sys.executable, command, os.environ)
    os.close(socket)  # the caller must see it close when the worker dies
    if (code := keep(worker)) < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def main(parent: str, module: str, argument: str, kept: str = "") -> None:
    if sys.platform == "linux":
        die_with_parent()
    if int(parent) not in (0, os.getppid()):
        return
    if int(parent) and not kept and sys.platform == "linux":  # a tracer's program has parent 0
        _keep_a_worker(module, int(argument))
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
