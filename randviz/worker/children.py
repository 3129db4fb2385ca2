"""Starts and ends child processes, none of which outlives this one."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import IO, Any, TypeAlias

import psutil

from randviz.errors import InputError
from randviz.worker.forking import Forked

Process: TypeAlias = subprocess.Popen[bytes] | Forked
LAUNCH = str(Path(__file__).with_name("launch.py"))


def child_environment(interpreter: str = "") -> dict[str, str]:
    """Our own interpreter imports what the caller can. Another must not see our packages."""
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    if not interpreter:
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in sys.path)
    return environment


def start(command: list[str], log: IO[bytes], **options: Any) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only us."""
    options |= {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    started: Future[subprocess.Popen[bytes]] = Future()

    def parent() -> None:
        """Linux's parent-death signal fires when the starting *thread* ends, so this one stays."""
        try:
            started.set_result(subprocess.Popen(command, start_new_session=True, **options))
        except OSError as error:
            started.set_exception(InputError(f"cannot run {command[0]}: {error.strerror}"))
        except Exception as error:
            started.set_exception(error)
        else:
            started.result().wait()

    threading.Thread(target=parent, name="randviz-child", daemon=True).start()
    return started.result()


def kill_tree(process: Process) -> None:
    """Also reaches children in sessions of their own, such as nsys's or a daemon."""
    if process.poll() is None:
        _kill(_descendants(process))
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def kill_all_but_worker(keeper: Process) -> None:
    """The worker is its keeper's first child; see launch.py."""
    found = _descendants(keeper) if keeper.poll() is None else []
    with contextlib.suppress(psutil.Error):
        _kill(sorted(found, key=lambda child: (child.create_time(), child.pid))[1:])


def _descendants(process: Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def last_words(log: IO[bytes]) -> str:
    """The end of a child's output."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 20_000))
    return log.read().decode(errors="replace")
