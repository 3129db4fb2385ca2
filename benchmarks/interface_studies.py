"""Times each notebook from top to bottom, in full: `python -m benchmarks.interface_studies`."""

import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    print("| Notebook | Time, s |\n|---|---|")
    for path in sorted((Path(__file__).parents[1] / "notebooks").glob("[st]*.ipynb")):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            notebook = nbformat.read(path, as_version=4)
            NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
            print(f"| {path.name} | {time.perf_counter() - start:.0f} |", flush=True)
