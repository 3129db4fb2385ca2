"""`randviz dashboard`, driven in Chromium. The tests that share a server pass in any order."""

import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import randviz
from tests.browser import add, choose, dashboard_server, press, server, sweep, until
from tests.profiler.views.synthetic import edited, made_up

KERNELS = """
import time

def clipped(out):
    if out.numel() == 2**14:
        raise RuntimeError("<b>no</b> such size")
    if out.numel() == 3000:
        time.sleep(50)
    return out.normal_().clamp_(-3, 3)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("dashboard")
    (made / "kernels.py").write_text(KERNELS)
    (made / "private.png").write_text("private")
    return made


@pytest.fixture(scope="module")
def served(folder):
    with dashboard_server("--impl", "kernels.py:clipped", cwd=folder) as running:
        yield running


@pytest.fixture
def board(page, served):
    page.goto(served[1])
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_enabled()
    return page


def download(page, kind):
    with page.expect_download() as started:
        press(page, kind)
    return Path(started.value.path())


def test_a_request_without_the_token_is_refused(page, served):
    root = served[1].partition("?")[0]
    for url in (root, f"{root}?token=wrong", f"{root}api/kernels/a-b-c-d-e/channels"):
        assert page.request.get(url).status == 403
    assert page.request.get(served[1], headers={"Host": "elsewhere.invalid"}).status == 403


def test_it_listens_only_on_loopback_and_serves_no_files(board, served):
    process, url = served
    family = [process, *process.children(recursive=True)]
    assert {c.laddr.ip for p in family for c in p.net_connections()} == {"127.0.0.1"}
    token = urlsplit(url).query
    for path in ("private.png", "voila/files/private.png", "voila/files/dashboard.ipynb"):
        assert board.request.get(url.replace("?", f"{path}?")).status == 403
    assert not any(token.partition("=")[2] in " ".join(p.cmdline()) for p in family)


def test_the_form_explains_itself_to_the_eye_and_to_a_screen_reader(board):
    board.get_by_role("button", name="int8", exact=True).click(force=True)
    expect(board.get_by_text("normal has no dtype int8")).to_be_visible()
    expect(board.get_by_role("slider", name="Largest size")).to_be_visible()
    controls = re.findall(
        r"- (?:textbox|combobox|slider|checkbox|button)\b.*",
        board.locator(".rv-board").aria_snapshot(),
    )
    assert len(controls) > 50
    assert [control for control in controls if not re.match(r'- \w+ "', control)] == []

    add(board, "Implementation", "nothing.py:f")
    box = board.get_by_label("Implementation to add")
    expect(board.get_by_text("there is no file nothing.py")).to_be_visible()
    box.fill("kernels.py:cliped")
    expect(board.get_by_text("there is no file")).to_have_count(0)
    box.press("Enter")
    expect(board.locator(".rv-command")).to_contain_text("cliped")
    press(board, "Remove cliped")
    expect(board.locator(".rv-command")).not_to_contain_text("cliped")


def test_run_and_the_forms_errors_stay_in_view(board):
    board.get_by_role("textbox", name="Sizes").fill("9..1")
    for width in (1280, 390):
        board.set_viewport_size({"width": width, "height": 680})
        board.get_by_label("Run file").scroll_into_view_if_needed()
        expect(board.get_by_text("Study", exact=True).first).not_to_be_in_viewport()
        expect(board.get_by_text("runs backwards")).to_be_in_viewport()
        expect(board.locator(".rv-go")).to_be_in_viewport()
    board.get_by_role("textbox", name="Sizes").fill("8")
    expect(board.locator(".rv-go")).to_be_enabled()


def test_run_draws_curves_checks_and_causes_that_survive_a_reload(board, served):
    expect(board.get_by_text(re.compile(r"\d+ points: about \d+ s and \d+ MiB"))).to_be_visible()
    sweep(board, "2**10..2**14:4", fit=True)
    for _ in ("as it ran", "after a reload"):
        expect(board.locator("h2").first).to_have_text("clipped fails its fit check")
        expect(board.locator(".rv-caveats")).to_contain_text("<b>no</b> such size")
        expect(board.locator(".rv-panels .point")).to_have_count(5 + 5 + 2)
        expect(board.locator(".rv-fit .plot-container")).to_have_count(2)
        board.reload()
    [kernel] = served[0].children()
    assert not [area for area in kernel.memory_maps() if "libtorch" in area.path]


@pytest.mark.slow
def test_points_stream_in_are_saved_as_they_come_and_cancel_keeps_them(board, folder):
    choose(board, "1000,2000,3000", fit=False)
    press(board, "Run")
    expect(board.locator("footer")).to_have_count(0)
    expect(board.locator(".rv-panels .point")).to_have_count(4 + 4 + 2)
    expect(board.locator(".widget-hprogress")).to_be_visible()
    latest = max(folder.glob("randviz-runs/*.json"), key=lambda path: path.stem)
    until(lambda: latest.stat().st_size and len(randviz.load(latest).timings) == 4)
    board.reload()
    press(board, "Cancel")
    expect(board.locator(".rv-caveats")).to_contain_text("It holds 4 of 6 planned points")
    assert len(randviz.load(download(board, "JSON")).timings) == 4
    expect(board.locator(".rv-runs tr").first).to_contain_text("unfinished")


def test_downloads_export_and_the_list_of_runs(board, folder):
    for name, speedup, day in (("old", 1, 1), ("new", 3, 2)):
        run = edited(made_up({"mine": speedup}), created=f"2025-01-0{day}T12:00:00+00:00")
        run.save(folder / f"{name}.json")
    board.get_by_label("Run file").fill("new.json")
    board.get_by_label("Run file").press("Enter")
    expect(board.locator("h2").first).to_have_text("mine is 3.00× faster than torch")
    assert download(board, "HTML").read_text().startswith("<!doctype html>")
    assert download(board, "CSV").read_text().count("\n") == 9
    assert download(board, "Markdown").read_text().startswith("- **mine")

    press(board, "Keep as baseline")
    board.get_by_label("Run file").fill("old.json")
    press(board, "Open")
    expect(board.locator("h2").first).to_have_text("mine is 3.00× faster than before")
    board.get_by_role("button", name="Export").dblclick()
    expect(board.locator(".rv-status")).to_contain_text(".before.json")

    board.locator(".rv-runs").evaluate("list => list.open = true")
    expect(board.locator(".rv-legend")).to_contain_text("before")
    expect(board.locator(".rv-panels .point")).to_have_count(16 + 16 + 8)
    earlier = board.locator(".rv-panels figure").nth(1).locator(".trace:has(.point)").nth(2)
    earlier.locator(".point").last.click(force=True)  # mine's, which picks its twin in the new run
    expect(board.locator(".rv-panels .point[style*='stroke-width: 2px']")).to_have_count(3)
    press(board, "Overlay: old")
    expect(board.locator(".rv-legend")).not_to_contain_text("before")
    expect(board.locator(".rv-panels .point")).to_have_count(8 + 8 + 8)
    expect(board.locator(".rv-status")).to_be_hidden()
    assert len(list(folder.glob("randviz-*.before.json"))) == 1
    press(board, "Rename new")
    board.keyboard.type("<b>fused\n")
    expect(board.get_by_label("Speedup over")).to_contain_text("<b>fused (baseline)")
    press(board, "Remove <b>fused")
    expect(board.locator("h2").first).to_have_text("mine is as fast as torch")


@pytest.mark.slow
def test_a_clicked_point_is_traced(nsys, board, folder):
    board.set_viewport_size({"width": 1280, "height": 680})
    sweep(board, "2**9..2**10")
    points = board.locator(".rv-panels figure").nth(1).locator(".point")
    expect(points).to_have_count(4)  # the figure is drawn a moment after the footer
    points.nth(-2).click(force=True)
    expect(board.locator(".rv-nsight select")).to_have_value(re.compile(" 512 "))
    expect(points.nth(-2)).to_have_css("stroke-width", "2px")
    expect(board.get_by_role("button", name="Trace")).to_be_in_viewport()
    press(board, "Trace")
    expect(board.locator(".rv-timelines figcaption")).to_contain_text(" 512 ")
    expect(board.locator(".rv-timelines .point").first).to_be_in_viewport()
    [capture] = folder.glob("*.nsys-rep")
    assert randviz.load(capture.with_suffix(".json")).trace.file == capture.name


def test_the_browser_is_sent_to_the_token_through_a_file(tmp_path):
    seen, program = tmp_path / "seen.html", tmp_path / "browser"
    program.write_text('#!/bin/sh\ncp "${1#file://}" copy && mv copy seen.html\n')
    program.chmod(0o700)
    command = ("randviz", "dashboard", "--port", "0")
    with server(*command, cwd=tmp_path, BROWSER=str(program)) as (_, url):
        until(seen.exists)
    assert url in seen.read_text()


def test_a_port_in_use_is_a_one_line_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--no-browser", "--port", str(taken.getsockname()[1])]
        command = [sys.executable, "-m", "randviz", "dashboard", *options]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "choose another --port" in done.stderr
