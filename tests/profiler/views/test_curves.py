import plotly.graph_objects as go
import pytest

import randviz
from randviz.views.curves import figures
from randviz.views.glance import glance
from randviz.views.lines import legend
from randviz.views.sheet import Sheet
from randviz.views.timeline import timeline
from tests.profiler.views.synthetic import NSYS, contended, made_up, with_failure, with_last_point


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


@pytest.mark.parametrize(
    "sizes", ["200x300", "100x1000, 1000x100", "2**28, 2**28+5", "2**10, 2**28, 2**28+5"]
)
def test_sizes_that_make_no_curve_are_bars(sizes):
    assert {t.type for f in drawn(made_up(sizes=sizes)).values() for t in f.data} == {"bar"}


def test_an_overlaid_run_keeps_each_colour():
    lines = named(drawn(made_up(), {"old": made_up({"mine": 1})})["Latency"])
    assert lines["mine, old"].line.color == lines["mine"].line.color
    assert lines["mine, old"].line.dash != lines["mine"].line.dash


def test_before_is_overlaid_unless_it_is_left_out():
    both = randviz.compare(made_up(), made_up())
    assert "mine, before" in named(drawn(both)["Latency"])
    assert "mine, before" in named(drawn(both, {"old": both.before})["Latency"])
    assert "mine, before" not in named(drawn(both, {})["Latency"])


def keys(run):
    sheet = Sheet(run)
    return [key.text for key in legend(sheet, sheet.groups[0])]


def test_a_contended_point_is_a_cross_off_the_line():
    run = with_last_point(made_up(), flags=("contended",))
    for figure in drawn(run).values():
        line, cross = (trace for trace in figure.data if trace.name == "mine")
        assert (len(line.x), list(cross.x), cross.marker.symbol) == (3, [2**22], "x-thin")
    assert keys(run)[-1] == "no verdict"
    assert named(drawn(contended(made_up(sizes=8)))["Speedup"])["mine"].text == ("×",)


def test_a_contended_ceiling_is_only_a_bound():
    run = contended(made_up())
    labels = [shape.label.text for shape in drawn(run)["Bandwidth"].layout.shapes]
    assert " write ceiling ≥ 20.0, contended" in labels
    assert "Of ceiling:" in made_up().to_markdown()
    assert "5%" not in run.to_markdown()


def test_bars_have_a_key_for_threads_and_leave_room_for_the_ceiling():
    run = made_up(sizes="2**28, 2**28+5", threads=[1, 2])
    assert keys(run) == ["torch", "mine", "2 threads", "1 thread"]
    layout = drawn(run)["Bandwidth"].layout
    assert layout.xaxis.categoryarray == ("2^28", "2^28+5")
    assert layout.xaxis.domain[1] < 1
    assert {shape.label.textposition for shape in layout.shapes} == {"end"}


def test_a_study_at_a_glance_has_a_bar_for_each_section():
    rates, speedups = glance(Sheet(made_up({"randviz": 2}, study="distributions")))
    assert [len(bars.x) for bars in go.Figure(rates.spec).data] == [7, 7]
    assert named(go.Figure(speedups.spec))["randviz"].x == pytest.approx([2] * 7, rel=1e-2)


def test_a_contended_study_keeps_its_picture_and_says_what_it_is():
    [rates] = glance(Sheet(contended(made_up({"randviz": 2}, study="init", threads=1))))
    bars = named(go.Figure(rates.spec))["randviz"]
    assert (set(bars.text), set(bars.marker.opacity)) == ({"2.00, contended"}, {0.3})
    assert bars.y[:2] == ("std=0.02 float32", "std=1 float32")


def test_a_timeline_shows_each_launch_of_the_first_calls():
    figure = timeline(NSYS.cases[0])
    kernels, host = go.Figure(figure.spec).data
    assert (len(kernels.x), len(host.x)) == (9, 3)
    assert figure.unit.startswith("3 launches per call")
