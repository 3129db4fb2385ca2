import subprocess
import sys

import pytest
from playwright.sync_api import expect

import randviz
from tests.profiler.views.synthetic import HOSTILE, NCU, NSYS, edited, made_up, with_failure


@pytest.fixture
def opened(page, tmp_path):
    def open_report(result):
        page.context.set_offline(True)
        page.goto(result.report(tmp_path / "report.html").as_uri())
        expect(page.locator(".main-svg").first).to_be_visible()
        return page

    return open_report


def test_it_opens_offline_with_the_conclusion_first(opened):
    run = edited(made_up(gpu=True), trace=NSYS)
    page = opened(run)
    expect(page.locator("h2").first).to_have_text("mine is 2.00× faster than torch")
    expect(page.locator(".rv-timelines .point")).to_have_count(12 + 6)
    expect(page.locator(".rv-panels .point")).to_have_count(8 + 8 + 4)
    text = page.inner_text("body")
    for words in ("Example GPU", "cold cache", "host-bound", "Launches per call", run.plan.command):
        assert words in text
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert {title.split()[0] for title in buttons} == {"Zoom", "Pan", "Reset", "Download"}


def test_labels_stay_text(opened):
    run = with_failure(made_up({HOSTILE: 2}, verdicts={HOSTILE: "fail"}), HOSTILE)
    page = opened(randviz.compare(run, run))
    expect(page.locator("h2").first).to_have_text(f"{HOSTILE} fails its fit check")
    page.locator(".rv-panels figure").nth(1).locator(".point").last.hover(force=True)
    expect(page.locator(".hovertext .name")).to_contain_text(HOSTILE)
    assert page.locator(".rv img, .rv a[href]").count() == 0


@pytest.mark.slow
def test_a_large_run_is_small_and_draws_only_what_is_open(opened, tmp_path):
    run = made_up(ops="all", dtypes="all", sizes="2**3..2**32")
    assert len(run.timings) > 5000
    page = opened(run)
    assert (tmp_path / "report.html").stat().st_size < 10e6
    expect(page.locator(".rv-table td.rv-good")).to_have_count(
        len({case.series for case in run.plan.cases})
    )
    expect(page.locator(".plot-container")).to_have_count(3)
    page.get_by_role("heading", name="mean · complex128").click()
    expect(page.locator(".plot-container")).to_have_count(6)


def test_printing_draws_the_figures_below_the_fold(opened):
    page = opened(made_up(ops="normal, uniform, cauchy, var, sum"))
    assert page.locator(".plot-container").count() < 15
    assert page.pdf().startswith(b"%PDF")
    expect(page.locator(".plot-container")).to_have_count(15)


@pytest.mark.slow
def test_a_study_has_a_picture_on_the_first_screen_in_either_theme(opened, page):
    page.set_viewport_size({"width": 1280, "height": 680})
    opened(made_up({"randviz": 2}, study="normal"))
    expect(page.locator(".rv-panels .point").first).to_be_in_viewport()
    expect(page.locator(".rv-untrusted")).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    expect(page.locator(".rv-plot").first).not_to_have_css("filter", "none")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_table_says_when_it_is_wider_than_the_screen(opened):
    page = opened(made_up(ops="normal, randint", dtypes="all", sizes="8, 16"))
    cue = "getComputedStyle(document.querySelector('.rv-scroll'), '::before').height"
    page.wait_for_function(f"() => {cue} == '0px'")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(f"() => {cue} != '0px'")
    page.wait_for_function("() => document.documentElement.scrollWidth == 390")


def test_counters_say_what_bounds_a_kernel():
    html = NCU._repr_html_()
    assert all(words in html for words in ("Bound by", ">memory<", "1 GiB", "fma 55%"))


def test_views_load_no_torch_and_keep_the_environment_out(tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "canary-in-the-environment")
    made_up().save(tmp_path / "run.json")
    code = (
        "import sys, randviz, randviz.widgets.api; run = randviz.load('run.json');"
        "run.report('run.html'); str(run), run.to_markdown(), run.to_csv(), run._repr_html_();"
        "assert not {'torch', 'triton', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    report = (tmp_path / "run.html").read_text()
    assert "canary-in" not in report
    assert str(tmp_path) not in report
