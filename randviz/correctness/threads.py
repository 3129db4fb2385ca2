"""Thread counts: the function gets its case's, and an oracle's own small operations get one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

_WORTH_THREADS = 2**21  # elements


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if count != before:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if torch.get_num_threads() != before:
            torch.set_num_threads(before)


def threads_for(elements: int) -> AbstractContextManager[None]:
    """On a busy machine, each of thousands of threaded operations would wait for a time slice."""
    return using_threads(1 if elements < _WORTH_THREADS else torch.get_num_threads())
