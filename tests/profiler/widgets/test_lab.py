"""The dashboard, and results as cell outputs, in JupyterLab."""

import nbformat
from playwright.sync_api import expect

from tests.browser import lab_server, press, run_in_lab
from tests.profiler.views.synthetic import made_up

CELLS = """
import randviz

def mine(out):
    return out.normal_()

board = randviz.dashboard(impls={"mine": mine}, sizes="2**10..2**12")
board.form.fit.value = False
board
----
randviz.load("run.json")
"""


def test_a_cells_function_runs_and_the_plots_survive_a_reload(page, tmp_path):
    made_up().save(tmp_path / "run.json")
    cells = [nbformat.v4.new_code_cell(source.strip()) for source in CELLS.split("----")]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "a.ipynb")
    page.set_viewport_size({"width": 1600, "height": 2400})
    with lab_server(tmp_path) as (_, url):
        run_in_lab(page, url, "a.ipynb")
        press(page, "Run")
        expect(page.get_by_text("Finished in")).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        for reload in (False, True):
            if reload:
                page.reload()
            expect(page.locator(".rv-board .rv-panels .point")).to_have_count(6 + 6 + 3)
            expect(page.locator(".jp-RenderedHTML .rv-panels .point")).to_have_count(8 + 8 + 4)
        page.goto("about:blank")
