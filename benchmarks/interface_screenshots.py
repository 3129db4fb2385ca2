"""Retakes the pictures in assets/: `python -m benchmarks.interface_screenshots [RUN.json]`."""

import sys
import tempfile
from pathlib import Path

import randviz
from benchmarks.interface import says, until_idle
from randviz.plan.limits import core_count
from tests.browser import chromium, dashboard_server, press

ASSETS = Path(__file__).parents[1] / "assets"
SETTLE_MS = 4000


def take_dashboard(page, folder):
    with dashboard_server(cwd=folder) as (server, url):
        page.goto(url)
        says(page, "points")
        if core_count() > 1:  # one thread, which other work on the machine disturbs least
            press(page, "1")
            press(page, str(core_count()))
        until_idle(server)
        press(page, "Run")
        says(page, "Finished in")
        page.mouse.move(0, 0)
        page.wait_for_timeout(SETTLE_MS)
        page.screenshot(path=ASSETS / "dashboard.png")


def take_report(page, folder, run_file):
    page.set_viewport_size({"width": 1240, "height": 1400})
    page.goto(randviz.load(run_file).report(folder / "report.html").as_uri())
    page.wait_for_timeout(SETTLE_MS)
    end = page.locator(".rv-points").first.bounding_box()["y"]
    page.screenshot(path=ASSETS / "report.png", clip={"x": 0, "y": 0, "width": 1240, "height": end})


def main(run_file=None):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 1180}, device_scale_factor=1.5)
        take_dashboard(page, Path(folder))
        if run_file:
            take_report(page, Path(folder), run_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
