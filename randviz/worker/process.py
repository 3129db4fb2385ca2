"""The caller's end of a worker process. Whatever goes wrong there arrives as a Failure."""

import atexit
import contextlib
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

from randviz.privacy import without_home
from randviz.worker import children
from randviz.worker.forking import Forked
from randviz.worker.protocol import Service, Status, Trouble

START_S = 600.0  # for importing torch, and for a user's file that compiles as it loads
EXIT_S = 10.0  # a profiler writes its buffers out as the process exits
MOST_CAUSE = 20_000  # characters: room for a compiler's whole complaint


class Failure(Exception):
    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status, self.cause = status, without_home(cause)[:MOST_CAUSE]


class _Proxy:
    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, request: str) -> Callable[..., Any]:
        return partial(self._ask, request)


def as_service(ask: Callable[..., Any]) -> Service:
    """`ask` takes a request's name and its arguments."""
    return cast(Service, _Proxy(ask))


class Worker:
    def __init__(
        self, interpreter: str = "", template: "Template | None" = None, module: str = "serve"
    ) -> None:
        self.surroundings = surroundings()
        self.alive, self.owner = True, os.getpid()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = [str(self.owner), f"randviz.worker.{module}", str(theirs.fileno())]
            forked = template.fork(theirs.fileno(), self._log.fileno()) if template else None
            self._process: children.Process = forked or children.start(
                [interpreter or sys.executable, children.LAUNCH, *arguments],
                self._log,
                env=children.child_environment(interpreter),
                pass_fds=[theirs.fileno()],
            )
        self._connection = Connection(os.dup(self._socket.fileno()))
        _RUNNING.add(self)

    def service(self, timeout_s: float = START_S) -> Service:
        """Each of its methods is one request, which may take this long."""
        return as_service(partial(self.ask, timeout_s=timeout_s))

    def ask(self, request: str, *arguments: Any, timeout_s: float) -> Any:
        deadline = time.monotonic() + timeout_s
        try:
            self._connection.send_bytes(pickle.dumps((request, arguments), protocol=5))
            while not self._connection.poll(min(0.1, timeout_s)):
                if self._process.poll() is not None:
                    raise EOFError
                if time.monotonic() > deadline:
                    self.kill()
                    raise Failure("timeout", f"no answer in {timeout_s:g} s")
            answer = pickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            raise Failure("crashed", self._cause_of_death()) from None
        except KeyboardInterrupt:
            self.kill()  # its answer would be taken for that of the next request
            raise
        if isinstance(answer, Trouble):
            if answer.fatal:
                self.kill()
            raise Failure(answer.status, answer.cause)
        return answer

    def kill(self) -> None:
        """Safe from any thread. A waiting `ask` returns at once."""
        if self._process.returncode is None or self.alive:
            children.kill_tree(self._process)
        self.dismiss()

    def dismiss(self) -> None:
        """Lets it exit by itself. Whatever it has started is ended now."""
        if self.alive:
            children.kill_all_but_worker(self._process)
        self.alive = False
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _cause_of_death(self) -> str:
        if self.alive:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(EXIT_S)
        self.kill()
        code, output = self._process.returncode or 0, children.last_words(self._log)
        if code >= 0:
            last_line = output.strip().rpartition("\n")[2]
            return f"the worker exited with status {code}: {last_line}".removesuffix(": ")
        cause = f"the worker died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
        if -code == signal.SIGKILL:
            return f"{cause}; the system does this when memory runs out"
        place = re.search(r'Current thread.*\n\s+File "(.+)", line (\d+)', output)
        return f"{cause} at {Path(place[1]).name}:{place[2]}" if place else cause

    def reap(self, timeout_s: float = 0) -> None:
        """Frees what a dismissed worker held, once it has exited."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout_s)
            _RUNNING.discard(self)
            for resource in (self._connection, self._socket, self._log):
                resource.close()


class Template(Worker):
    """It answers no requests; see forking.py."""

    def __init__(self) -> None:
        super().__init__(module="template")

    def fork(self, connection: int, log: int) -> Forked | None:
        """None if the template has gone. A worker that is started afresh will then say why."""
        status, theirs = socket.socketpair()
        with theirs, contextlib.suppress(OSError):
            socket.send_fds(self._socket, [b"f"], [connection, log, theirs.fileno()])
        with contextlib.suppress(OSError):
            if pid := int.from_bytes(status.recv(4), "little"):
                return Forked(pid, status)
        status.close()
        return None


_RUNNING: set[Worker] = set()


def surroundings() -> tuple[object, ...]:
    """What a worker inherits. One started under other surroundings is not used again."""
    return Path.cwd(), children.child_environment()


def reap_dismissed() -> None:
    for worker in list(_RUNNING):
        if not worker.alive:
            worker.reap()


@atexit.register
def _end_all() -> None:
    workers = [worker for worker in _RUNNING if worker.owner == os.getpid()]
    for worker in workers:
        worker.dismiss()
    for worker in workers:
        worker.reap(EXIT_S)
        worker.kill()
