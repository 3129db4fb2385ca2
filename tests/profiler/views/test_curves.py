import plotly.graph_objects as go
import pytest

from randviz.views.curves import figures
from randviz.views.sheet import Sheet
from randviz.views.timeline import timeline
from tests.profiler.views.synthetic import NSYS, made_up, with_failure


def drawn(run, overlays=None):
    """By title, and as plotly's own objects, which refuse anything that plotly.js would ignore."""
    sheet = Sheet(run, overlays)
    return {figure.title: go.Figure(figure.spec) for figure in figures(sheet, sheet.groups[0])}


def named(figure):
    return {trace.name: trace for trace in figure.data if trace.name}


def test_curves_hold_the_runs_figures_in_one_colour_each():
    run = made_up()
    panels, mine = drawn(run), run.timings[run.timings.impl == "mine"]
    lines = [named(panels[title])["mine"] for title in ("Latency", "Bandwidth", "Speedup")]
    for line, values in zip(lines, (mine.latency_s, mine.gb_per_s, [2] * 4), strict=True):
        assert list(line.x) == list(mine["size"])
        assert line.y == pytest.approx(list(values), rel=1e-3)
    assert len({line.line.color for line in lines}) == 1
    assert sum(trace.fill == "toself" for trace in panels["Latency"].data) == 2


def test_the_ceiling_and_the_caches_are_marked():
    marks = {
        s.label.text.strip(): (s.x0, s.y0) for s in drawn(made_up())["Bandwidth"].layout.shapes
    }
    assert marks == {"L1": (2**13, 0), "L2": (2**18, 0), "write ceiling 20.0": (0, 20)}


def test_threads_get_a_scaling_panel():
    line = named(drawn(made_up(threads=[1, 2, 4]))["Thread scaling"])["torch"]
    assert list(line.x) == [1, 2, 4]
    assert line.y == pytest.approx([1, 2**0.9, 4**0.9], rel=1e-2)


def test_a_failed_point_is_not_drawn():
    assert len(named(drawn(with_failure(made_up()))["Latency"])["mine"].x) == 3


@pytest.mark.parametrize("sizes", ["200x300", "100x1000, 1000x100"])
def test_sizes_that_make_no_curve_are_bars(sizes):
    assert {t.type for f in drawn(made_up(sizes=sizes)).values() for t in f.data} == {"bar"}


def test_an_overlaid_run_keeps_each_colour():
    lines = named(drawn(made_up(), {"old": made_up({"mine": 1})})["Latency"])
    assert lines["mine, old"].line.color == lines["mine"].line.color
    assert lines["mine, old"].line.dash != lines["mine"].line.dash


def test_a_timeline_shows_each_launch_of_the_first_calls():
    figure = timeline(NSYS.cases[0])
    kernels, host = go.Figure(figure.spec).data
    assert (len(kernels.x), len(host.x)) == (9, 3)
    assert figure.unit.startswith("3 launches per call")
