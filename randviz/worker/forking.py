"""Workers as forks of one that has done the imports. Many then start in the time of one.

The template runs no user's code and no operator, so it has no threads and no CUDA context.
"""

import os
import select
import signal
import socket
import subprocess
from collections.abc import Callable
from typing import NoReturn

from randviz.worker.launch import adopt_orphans, die_with_parent, keep


class Forked:
    """The caller's handle on a fork's keeper, with as much of Popen as a Worker uses."""

    def __init__(self, pid: int, status: socket.socket) -> None:
        """The keeper writes how the worker ended into `status`."""
        self.pid, self._status = pid, status
        self.returncode: int | None = None

    def __del__(self) -> None:
        self._status.close()

    def poll(self) -> int | None:
        return self._ended(0)

    def wait(self, timeout: float | None = None) -> int:
        if (code := self._ended(timeout)) is None:
            raise subprocess.TimeoutExpired("worker", timeout or 0)
        return code

    def _ended(self, timeout_s: float | None) -> int | None:
        if self.returncode is None and select.select([self._status], [], [], timeout_s)[0]:
            # Only a peek, since another thread may be asking too. A killed keeper writes nothing.
            self.returncode = int(self._status.recv(16, socket.MSG_PEEK) or -signal.SIGKILL)
        return self.returncode


def serve_forks(descriptor: int, serve: Callable[[str], None]) -> None:
    """The template's loop. Each message brings a worker's socket, log and status socket."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # keepers need no reaping
    with socket.socket(fileno=descriptor) as requests:
        while descriptors := socket.recv_fds(requests, 1, 3)[1]:
            if not os.fork():
                requests.close()
                _keeper(serve, *descriptors)
            for received in descriptors:
                os.close(received)


def _keeper(serve: Callable[[str], None], connection: int, log: int, status: int) -> NoReturn:
    code = 1
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for stream in (1, 2):
            os.dup2(log, stream)
        adopt_orphans()
        os.write(status, os.getpid().to_bytes(4, "little"))
        if worker := os.fork():
            os.close(connection)  # the caller must see it close when the worker dies
            os.write(status, str(keep(worker)).encode())
        else:
            os.close(status)
            die_with_parent()
            serve(str(connection))
        code = 0
    finally:
        os._exit(code)
