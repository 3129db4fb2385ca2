"""The program that workers are forked from."""

from randviz.worker import serve
from randviz.worker.forking import serve_forks


def main(descriptor: str) -> None:
    import randviz.worker.checking  # noqa: F401 - SciPy and Numba take as long to import as torch

    serve_forks(int(descriptor), serve.main)
