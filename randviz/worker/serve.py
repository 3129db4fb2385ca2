"""The worker's end: answers requests one at a time, and says what went wrong."""

import contextlib
import os
import pickle
import select
import time
from multiprocessing.connection import Connection

import torch

from randviz.errors import InputError, explain, is_out_of_memory
from randviz.worker.bench import TooLargeError
from randviz.worker.protocol import Service, Trouble
from randviz.worker.service import WorkerService

AWAKE_S = 500e-6


def main(descriptor: str) -> None:
    os.set_inheritable(int(descriptor), False)
    connection = Connection(int(descriptor))
    worker = WorkerService()
    service: Service = worker
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            if not worker.shares_core:
                _stay_awake(connection)
            request = connection.recv_bytes()
            try:
                method, arguments = pickle.loads(request)
                reply = getattr(service, method)(*arguments)
            except BaseException as error:  # a user's sys.exit() too
                reply = _trouble(error)
            connection.send_bytes(pickle.dumps(reply, protocol=5))


def _stay_awake(connection: Connection) -> None:
    """A core that sleeps between samples wakes up slow, by a third or more in a virtual machine."""
    until = time.perf_counter() + AWAKE_S
    while time.perf_counter() < until and not select.select([connection], [], [], 0)[0]:
        pass


def _trouble(error: BaseException) -> Trouble:
    cause = str(error) if isinstance(error, InputError | TooLargeError) else explain(error)
    if isinstance(error, TooLargeError):
        return Trouble("too large", cause, fatal=False)
    no_room = is_out_of_memory(error) and not isinstance(error, InputError)
    return Trouble("out of memory" if no_room else "error", cause, _context_is_lost())


def _context_is_lost() -> bool:
    """After an illegal access every CUDA call fails, and only a new process recovers."""
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False
