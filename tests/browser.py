"""Real Chromium, and real servers on loopback, for the tests of pages."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, opens a dialog or asks for anything off this machine."""
    opened = browser.new_page(viewport={"width": 1440, "height": 1100})
    opened.set_default_timeout(PATIENCE_MS)
    faults = []
    outside = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
    opened.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
    opened.on("pageerror", lambda error: faults.append(error.stack or str(error)))
    opened.on("dialog", lambda dialog: dialog.accept() if not dialog.message else faults.append(1))
    yield opened
    opened.close()
    assert faults == [], faults


@contextlib.contextmanager
def server(*arguments, cwd, **environment):
    """Runs `python -m ...`, and gives the process and the first address that it prints."""
    log = cwd / "server.log"
    with log.open("w") as file:
        process = psutil.Popen(
            [sys.executable, "-m", *arguments],
            cwd=cwd,
            env=os.environ | environment,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    try:
        while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\S*token=\w+\s", log.read_text())):
            with contextlib.suppress(psutil.TimeoutExpired):
                pytest.fail(f"the server ended with {process.wait(0.02)}: {log.read_text()}")
        yield process, found[0].strip()
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(30)


def dashboard_server(*options, cwd):
    return server("randviz", "dashboard", "--no-browser", "--port", "0", *options, cwd=cwd)


def lab_server(cwd):
    options = {
        "ip": "127.0.0.1",
        "port": 0,
        "LabApp.expose_app_in_browser": True,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.news_url": None,
    }
    words = [f"--{name}={value}" for name, value in options.items()]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    private = {name: str(cwd / ".jupyter") for name in folders}
    return server("jupyterlab", "--no-browser", "--allow-root", *words, cwd=cwd, **private)


def open_in_lab(page, url, notebook):
    """Opens a notebook, and waits for its kernel."""
    page.goto(url.replace("/lab?", f"/lab/tree/{notebook}?"))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )


def press(page, name):
    page.locator(".rv-board").get_by_role("button", name=name, exact=True).click()


def choose(page, sizes, fit):
    page.get_by_label("Check the output").set_checked(fit)
    page.get_by_role("textbox", name="Sizes").fill(sizes)
    expect(page.locator(".rv-command")).to_contain_text(sizes)


def sweep(page, sizes, fit=False):
    choose(page, sizes, fit)
    press(page, "Run")
    expect(page.locator("footer pre").last).to_contain_text(sizes)


def add(page, kind, text):
    """Types into one of the form's Add boxes."""
    page.get_by_label(f"{kind} to add").fill(text)
    page.keyboard.press("Enter")


def until(holds):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)
