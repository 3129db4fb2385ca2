"""Times the dashboard and a large report in Chromium: `python -m benchmarks.interface`."""

import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil

import randviz
from tests.browser import chromium, dashboard_server, press
from tests.profiler.views.synthetic import edited, made_up

REPEATS = 5
VIEWPORT = {"width": 1440, "height": 1100}
# Ten sizes beside each of the default's seven.
MANY_SIZES = ",".join(str(2**power + i) for power in range(10, 23, 2) for i in range(10))
times = defaultdict(list)


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    times[name].append(time.perf_counter() - start)


def until(page, condition):
    """Checked at every frame: Playwright's locators back off to half a second."""
    page.wait_for_function(condition, timeout=120_000)


def says(page, text):
    until(page, f"document.querySelector('.rv-bar')?.textContent.includes({text!r})")


def until_idle(server):
    """The worker is warm once the server's processes have stopped using the CPU."""

    def used_s():
        return sum(sum(child.cpu_times()[:2]) for child in server.children(recursive=True))

    before = -1
    while (now := used_s()) - before > 0.02:
        before = now
        time.sleep(1)


def time_dashboard(browser, folder):
    page = browser.new_page(viewport=VIEWPORT)
    start = time.perf_counter()
    with dashboard_server(cwd=folder) as (server, url):
        page.goto(url, wait_until="commit")
        until(
            page, "document.querySelector('.rv-go') && document.querySelector('.rv-chips button')"
        )
        times["`randviz dashboard` to usable controls"].append(time.perf_counter() - start)
        until_idle(server)
        with timed("The default selection, complete"):
            with timed("Run to the first point drawn"):
                page.locator(".rv-go").dispatch_event("click")
                until(page, "document.querySelector('.rv-panels .point')")
            says(page, "Finished in")
        until_idle(server)
        press(page, "Run")
        says(page, "checking")
        with timed("Cancel, during a fit check"):
            page.get_by_text("Cancel", exact=True).dispatch_event("click")
            says(page, "Cancelled after")
        page.get_by_role("textbox", name="Sizes").fill(MANY_SIZES)
        until(page, "document.body.textContent.includes('140 points')")
        until_idle(server)
        with timed("Ten times the default's points, complete"):
            press(page, "Run")
            says(page, "Finished in")
    page.close()


def large_run():
    """Made-up timings of every operation and dtype, each with a real fit check's figure."""
    run = made_up(ops="all", dtypes="all", sizes="2**3..2**32")
    fit = randviz.check("torch", "normal", device="cpu", samples=2**22)
    checks = [check.model_copy(update={"fit": fit}) for check in run.record.checks]
    return edited(run, checks=checks)


def time_report(browser, folder, record):
    with timed(f"A report of {len(record.points):,} points, written"):
        path = randviz.Run(record).report(folder / "large.html", overwrite=True)
    page = browser.new_page(viewport=VIEWPORT)
    with timed(f"That report ({path.stat().st_size / 1e6:.1f} MB), drawn"):
        page.goto(path.as_uri(), wait_until="commit")
        until(page, "document.querySelector('.rv-panels .point')")
    page.close()


def main():
    load = psutil.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for _ in range(REPEATS):
            time_dashboard(browser, Path(folder))
        record = large_run().record
        for _ in range(REPEATS):
            time_report(browser, Path(folder), record)
    print(f"{psutil.cpu_count()} cores, load {load:.1f} at the start\n")
    print("| Step | Median, s | Range, s |\n|---|---|---|")
    for name, found in times.items():
        print(f"| {name} | {statistics.median(found):.2f} | {min(found):.2f} to {max(found):.2f} |")


if __name__ == "__main__":
    main()
