"""Every notebook runs from top to bottom. Only the sizes and sample counts are cut down."""

import shutil
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient

from randviz.operations.studies import STUDIES

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SHRINK = """
from functools import partial
import randviz
randviz.sweep = partial(randviz.sweep, sizes=4096, samples=2**16, budget_s=0.005)
"""


def outputs_of(name, folder, first=SHRINK):
    """What each code cell shows, as text."""
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(first))
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [
        "".join(o.get("text") or o.get("data", {}).get("text/html", "") for o in cell.outputs)
        for cell in notebook.cells[1:]
        if cell.cell_type == "code"
    ]


def test_they_are_all_there_and_hold_no_outputs():
    paths = list(NOTEBOOKS.glob("*.ipynb"))
    assert {p.stem for p in paths} == {
        "cuda-kernel",
        "dashboard",
        "own-formula",
        "triton-kernel",
        *(f"study-{s}" for s in STUDIES),
    }
    assert not [c for p in paths for c in nbformat.read(p, as_version=4).cells if c.get("outputs")]


@pytest.mark.parametrize(
    "study", [pytest.param(s, marks=[] if s == "variance" else pytest.mark.slow) for s in STUDIES]
)
def test_a_study_answers_its_question(study, tmp_path):
    result, after = outputs_of(f"study-{study}", tmp_path)
    assert f"The {study} study" in result
    assert '<td class="rv-best">' in result
    assert "failed at" not in result
    assert ("the CUDA cases" in result) != torch.cuda.is_available()
    assert "randviz" in after or "the filters keep" in after or "Skipped the trace" in after


def test_the_dashboard_opens(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "dashboard.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    output, _ = notebook.cells[1].outputs  # the second is what a saved notebook keeps
    assert "application/vnd.jupyter.widget-view+json" in output.data


@pytest.mark.slow
def test_a_users_kernel_is_profiled_and_its_cheap_twin_caught(tmp_path):
    first = SHRINK + "randviz.check = partial(randviz.check, samples=2**22)\n"
    first += "randviz.sweep = partial(randviz.sweep, threads=1)"  # or a busy core voids the times
    defined, swept, checked = outputs_of("triton-kernel", tmp_path, first)
    assert ("There is no GPU" in defined) != torch.cuda.is_available()
    assert "mine is" in swept or "mine shows" in swept
    assert "failed at" not in swept
    assert '"rv-badge rv-bad">fail' in checked


@pytest.mark.slow
def test_a_users_formula_is_checked_and_timed(tmp_path):
    first = SHRINK + "randviz.check = partial(randviz.check, samples=2**22)"
    _, checked, swept = outputs_of("own-formula", tmp_path, first)
    assert ">pass<" in checked
    assert "mine is" in swept or "mine shows" in swept
    assert "failed at" not in swept


@pytest.mark.slow
def test_a_cuda_file_is_timed_checked_and_traced(tmp_path, nsys):
    shutil.copy(NOTEBOOKS / "normal.cu", tmp_path)
    chosen, swept, checked, traced = outputs_of("cuda-kernel", tmp_path)
    assert ("There is no GPU" in chosen) != torch.cuda.is_available()
    assert "failed at" not in swept
    assert ">pass<" in checked
    assert "mine" in traced
