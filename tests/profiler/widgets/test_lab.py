"""The dashboard, and results as cell outputs, in JupyterLab."""

import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import randviz
from tests.browser import add, lab_server, open_in_lab, press
from tests.profiler.views.synthetic import made_up

ROOT = Path(__file__).parents[3]
NOTEBOOK = "jupyterapp.shell.currentWidget"
MINE = "def mine(out):\n    return out.normal_(0, {})"
BOARD = """
import randviz
board = randviz.dashboard(impls={"mine": mine}, sizes="2**10..2**12")
board.form.impls.chips.value, board.form.fit.value = ["mine"], False
board
"""
# A recorded H100 sweep, which stops halfway while `gate` is clear, and a trace of GPU kernels.
REPLAY = f"""
import sys, threading
sys.path.insert(0, {str(ROOT)!r})
import randviz.tracing.api, randviz.widgets.board
from tests.profiler.views.synthetic import NSYS
from tests.profiler.widgets.replay import RECORDED_GPU_RUN, replaying

gate = threading.Event()
randviz.widgets.board.Session = replaying(lambda job: randviz.load(RECORDED_GPU_RUN), gate)
randviz.widgets.board.Dashboard.warm = lambda self: None
randviz.tracing.api.trace_point = lambda *_: NSYS
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with lab_server(folder) as (_, url):
        yield folder, url


@pytest.fixture
def notebook(page, lab, request):
    """Opens a new notebook with these cells, in a folder and a workspace of its own."""
    folder = lab[0] / request.node.name

    def open_notebook(*cells):
        cells = [nbformat.v4.new_code_cell(c.strip()) if isinstance(c, str) else c for c in cells]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        folder.mkdir()
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / "a.ipynb")
        page.set_viewport_size({"width": 1500, "height": 2400})
        open_in_lab(page, f"{lab[1]}&reset", f"{folder.name}/a.ipynb")
        return folder

    yield open_notebook
    page.goto("about:blank")


def command(page, name):
    page.evaluate(f"void jupyterapp.commands.execute({name!r})")


def run_cell(page, index, source=None):
    page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = {index}")
    if source:
        page.evaluate(f"s => {NOTEBOOK}.content.activeCell.model.sharedModel.setSource(s)", source)
    command(page, "notebook:run-cell")


def output(page, index):
    return page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea")


@pytest.mark.slow
def test_the_loop_of_editing_a_cell_and_coming_back_later(page, notebook):
    folder = notebook(MINE.format(1), BOARD)
    command(page, "notebook:run-all-cells")
    board = page.locator(".rv-board")
    press(page, "Run")
    expect(board.locator(".rv-status")).to_contain_text("Finished in")
    run_cell(page, 0, MINE.format(2))
    expect(board.get_by_text("the code of mine has changed")).to_be_visible()
    expect(board.get_by_role("button", name="Trace")).to_be_disabled()
    expect(board.locator(".rv-conclusion")).to_have_css("opacity", "0.55")
    board.get_by_label("Watch").check()
    expect(board.locator(".rv-caveats")).to_contain_text("The stream for a fixed seed has changed")
    expect(board.get_by_text("the code of mine has changed")).to_have_count(0)
    runs = [randviz.load(path) for path in folder.glob("randviz-runs/*.json")]
    assert len({run.record.code["mine"].digest for run in runs}) == 2

    add(page, "Implementation", "nothing.py:f")  # JupyterLab has its own uses for Enter
    expect(board.get_by_text("there is no file nothing.py")).to_be_visible()
    board.locator(".rv-runs").evaluate("list => list.open = true")
    board.get_by_role("button", name="Rename").first.click()
    page.keyboard.type("wider\n")
    expect(board.locator(".rv-runs summary")).to_contain_text("after: wider")
    assert page.evaluate(f"{NOTEBOOK}.content.mode") == "command"

    expect(page.locator(".rv-snapshot h1")).to_have_text("normal: before and after")
    expect(page.locator(".rv-snapshot")).to_be_hidden()
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    expect(board.locator(".rv-panels .point")).to_have_count(6 + 6 + 3)
    page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    expect(board.locator(".rv-gone")).to_contain_text("Run its cell again")
    page.reload()
    expect(page.locator(".rv-snapshot .rv-panels .point")).to_have_count(6 + 6 + 3)
    expect(page.get_by_text("Error displaying widget")).to_be_hidden()


def test_a_gpu_sweep_and_trace_are_replayed_and_every_way_of_stopping_works(page, notebook):
    notebook(
        REPLAY,
        "board = randviz.dashboard()\nboard",
        "board.start()\nprint(repr(board.wait()))",
        "print('went on')",
    )
    command(page, "notebook:run-all-cells")
    board, status = page.locator(".rv-board"), page.locator(".rv-status")
    expect(board.locator("header")).to_contain_text("H100")
    press(page, "Cancel")  # while the third cell waits
    expect(output(page, 2)).to_contain_text("<Run: 4 points, 0 fit checks, unfinished>")
    expect(page.locator(".jp-InputPrompt").nth(3)).to_have_text("[ ]:")

    for stop in (lambda: command(page, "notebook:interrupt-kernel"), lambda: run_cell(page, 1)):
        press(page, "Run")
        expect(status).to_contain_text(re.compile(r"[1-4] of 8"))
        expect(board.locator(".rv-panels .point").first).to_be_visible()
        stop()
        expect(board.locator(".rv-go")).to_be_enabled()
    expect(board.locator(".rv-runs tr", has_text="unfinished")).to_have_count(3)

    run_cell(page, 3, "gate.set()")
    press(page, "Run")
    expect(board.locator("h2").first).to_have_text("randviz is 1.47× faster than torch")
    expect(board.get_by_text("write ceiling 3,296")).to_be_visible()
    expect(board.locator(".rv-fit .plot-container").first).to_be_visible()
    expect(board.get_by_role("button", name="ncu")).to_be_enabled()
    press(page, "Trace")
    expect(board.locator(".rv-timelines .point")).to_have_count(12 + 6)

    page.set_viewport_size({"width": 900, "height": 680})
    board.locator("footer").scroll_into_view_if_needed()
    expect(board.locator(".rv-go")).to_be_in_viewport()
    page.evaluate("document.body.dataset.jpThemeLight = false")  # as the dark theme does
    expect(board).to_have_css("background-color", "rgb(17, 20, 24)")


@pytest.mark.slow
def test_outputs_outlive_a_restart_an_interrupt_and_a_second_view(page, notebook):
    html = {"text/html": made_up()._repr_html_()}
    untrusted = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", html)])
    stuck = "lambda out: time.sleep(60 * (len(out) > 8))"
    folder = notebook(
        "import randviz, time\nrandviz.dashboard()",
        "time.sleep(60)",
        "print('went on')",
        untrusted,
    )
    expect(page.get_by_text("The figures are not drawn")).to_be_visible()
    assert page.locator(".rv-plot").first.bounding_box()["height"] == 0
    command(page, "notebook:run-all-cells")
    expect(page.locator(".rv-empty")).to_be_visible()  # it has asked the busy kernel for plotly
    page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")

    made_up().save(folder / "run.json")
    run_cell(page, 0, "import randviz, time\nrandviz.load('run.json')")
    expect(output(page, 0).locator(".rv-panels .point")).to_have_count(8 + 8 + 4)

    run_cell(page, 1, f"run = randviz.sweep(impls={stuck}, sizes=[8, 16], device='cpu')")
    run_cell(page, 2)
    expect(output(page, 1).locator("progress")).to_have_attribute("value", "1")
    command(page, "notebook:interrupt-kernel")
    expect(output(page, 1)).to_contain_text("The sweep was interrupted")
    expect(page.locator(".jp-InputPrompt").nth(2)).to_have_text("[ ]:")
    expect(output(page, 1).locator("progress, .jupyter-widgets")).to_have_count(0)
    checks = ROOT / "tests/profiler/results/format1/checks.json"
    run_cell(page, 2, f"print(repr(run))\nrandviz.load({str(checks)!r}).checks[0].figure()")
    expect(output(page, 2)).to_contain_text("<Run: 1 points")
    expect(output(page, 2).locator(".main-svg").first).to_have_attribute("height", "420")

    page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = 0")
    command(page, "notebook:create-output-view")
    expect(page.locator(".jp-LinkedOutputView .rv-panels .point")).to_have_count(8 + 8 + 4)
