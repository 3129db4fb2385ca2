"""The worker's end: answers requests one at a time, and says what went wrong in one line."""

import contextlib
import os
import pickle
import select
import sys
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

from randviz.errors import InputError
from randviz.plan.case import Case
from randviz.sources.source import Source
from randviz.timing import ranges
from randviz.worker.bench import Bench, TooLargeError, library_versions

AWAKE_S = 500e-6
_STARTED = time.time()


class Requests:
    """Its methods, and the bench's, are what the caller may ask for."""

    bench: Bench
    versions = staticmethod(library_versions)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.bench, name)

    def stale(self) -> bool:
        """Whether any code that this process has loaded has been edited since."""
        for module in list(sys.modules.values()):
            with contextlib.suppress(OSError, TypeError):
                if os.stat(vars(module).get("__file__")).st_mtime > _STARTED:  # type: ignore[arg-type]  # noqa: PTH116
                    return True
        return False

    def begin(self, sources: dict[str, Source], cold: bool, gpu: int) -> None:
        self.bench = Bench(sources, cold, gpu)
        torch.manual_seed(0)
        ranges.push(ranges.SWEEP)

    def end(self) -> None:
        ranges.pop()
        self.bench = Bench({}, False, 0)
        torch.cuda.empty_cache()

    def check(self, timed: list[Case], samples: int | None) -> str:
        from randviz.worker.checking import check_series  # needs more than torch

        return check_series(self.bench, timed, samples).model_dump_json()

    def apply(self, case: Case, exchange: str) -> None:
        """Runs the function on tensors from another interpreter's fit check."""
        function, accepted = self.bench.bind(case)
        tensor, params = torch.load(exchange, weights_only=True)
        returned = function(tensor, **{name: params[name] for name in accepted})
        torch.save(returned if isinstance(returned, torch.Tensor) else tensor, exchange)


def main(descriptor: str) -> None:
    os.set_inheritable(int(descriptor), False)
    connection, requests = Connection(int(descriptor)), Requests()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            _stay_awake(connection)
            request, arguments = pickle.loads(connection.recv_bytes())
            try:
                reply = "ok", getattr(requests, request)(*arguments), False
            except BaseException as error:  # a user's sys.exit() too
                reply = _status(error), _cause(error), _context_is_lost()
            connection.send_bytes(pickle.dumps(reply, protocol=5))


def _stay_awake(connection: Connection) -> None:
    """A core that sleeps between samples wakes up slow, by a third or more in a virtual machine."""
    until = time.perf_counter() + AWAKE_S
    while time.perf_counter() < until and not select.select([connection], [], [], 0)[0]:
        pass


def _status(error: BaseException) -> str:
    if isinstance(error, TooLargeError):
        return "too large"
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return "out of memory"
    # torch's CPU allocator raises a plain RuntimeError that says "can't", and mmap says "Cannot".
    return "out of memory" if "t allocate mem" in str(error) else "error"


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError | TooLargeError):
        return str(error)
    lines = str(error).strip().splitlines() or [""]
    # Triton's compiler puts the reason last, after an excerpt of the kernel.
    line = lines[-1] if type(error).__name__ == "CompilationError" else lines[0]
    package = str(Path(__file__).parents[1]) + os.sep
    frames = traceback.extract_tb(error.__traceback__)
    theirs = next((frame for frame in frames if not frame.filename.startswith(package)), None)
    place = f" ({Path(theirs.filename).name}:{theirs.lineno})" if theirs else ""
    return f"{type(error).__name__}: {line}".removesuffix(": ") + place


def _context_is_lost() -> bool:
    """After an illegal access every CUDA call fails, and only a new process recovers."""
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False
