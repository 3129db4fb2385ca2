"""Starts and ends child processes, none of which outlives this one."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import psutil

LAUNCH = str(Path(__file__).with_name("launch.py"))


@cache
def _starter(pid: int) -> ThreadPoolExecutor:
    """Linux's parent-death signal fires when the starting *thread* ends. This one lasts."""
    return ThreadPoolExecutor(1, "randviz-children")


def child_environment(interpreter: str = "") -> dict[str, str]:
    """Our own interpreter imports what the caller can. Another must not see our packages."""
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    if not interpreter:
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in sys.path)
    return environment


def start(command: list[str], log: IO[bytes], **options: Any) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only us and `kill` reaches its children."""
    options |= {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    popen = partial(subprocess.Popen, command, start_new_session=True, **options)
    return _starter(os.getpid()).submit(popen).result()


def kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """For a tool that starts its own children in other sessions, as nsys does."""
    if process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        kill(process)
        process.wait()


def last_words(log: IO[bytes]) -> str:
    """The end of a child's output."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 20_000))
    return log.read().decode(errors="replace")
