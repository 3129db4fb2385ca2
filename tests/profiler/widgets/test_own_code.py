"""The user's own code in the served dashboard.

Each test has a server to itself. Servers are slow to start, so it also tests one way to end it.
"""

import contextlib
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser import add, choose, dashboard_server, press, sweep, until

OPERATIONS = """
import randviz, torch
from torch.nn.functional import dropout

op = randviz.Operation(
    "dropout",
    params={"p": 0.1},
    inputs=lambda shape, dtype, device: torch.randn(shape, dtype=dtype, device=device),
    like=lambda x, p: dropout(x, p),
)

def shifted(x, p):
    return dropout(x.roll(1), p)
"""
KERNEL = """
#include <cstdint>
#include "value.h"

extern "C" void fill(float* out, int64_t n, double mean, double std, uint64_t seed, void*) {
    for (int64_t i = 0; i < n; i++) out[i] = VALUE;
}
"""


@pytest.fixture
def server(page, tmp_path):
    with dashboard_server(cwd=tmp_path) as (process, url):
        page.goto(url)
        yield process


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def end(server, ending, page):
    """Its kernel and its waiting worker must go with it, and the page must say so."""
    until(lambda: len(server.children(recursive=True)) >= 2)
    family = server.children(recursive=True)
    server.send_signal(ending)
    exit_status = server.wait(30)
    expect(page.locator(".rv-gone")).to_contain_text("start randviz dashboard again")
    until(lambda: not any(map(alive, family)))
    return exit_status


@pytest.mark.slow
def test_a_cpp_file_shows_its_errors_whole_and_its_header_is_watched(page, tmp_path, server):
    header = tmp_path / "value.h"
    header.write_text("#define VALUE first_typo + last_typo")
    (tmp_path / "k.cpp").write_text(KERNEL)
    page.set_viewport_size({"width": 1280, "height": 680})
    add(page, "Implementation", "k.cpp:fill")
    expect(page.locator(".rv-command")).to_contain_text("k.cpp:fill")
    for name in ("torch", "randviz"):
        press(page, name)
    expect(page.locator(".rv-command")).to_contain_text("cpu --impl ./k.cpp:fill")
    choose(page, "8", fit=False)
    page.get_by_label("Watch").check()
    output = page.locator(".rv-bar pre")
    expect(output).to_contain_text("last_typo")
    expect(output).to_be_in_viewport(ratio=1)
    assert output.evaluate("all => all.scrollHeight == all.clientHeight")

    header.write_text("#define VALUE 1")
    expect(page.locator(".rv-status")).to_contain_text("Finished in")
    expect(output).to_have_count(0)
    page.get_by_label("Watch").uncheck()
    choose(page, "16", fit=False)  # once this is answered, the kernel knows that Watch is off
    header.write_text("#define VALUE 22")
    expect(page.locator(".rv-staleness")).to_contain_text("the code of fill has changed")
    assert end(server, signal.SIGKILL, page) == -signal.SIGKILL


@pytest.mark.slow
def test_an_operation_is_added_and_run_and_the_run_outlives_the_kernel(page, tmp_path, server):
    (tmp_path / "ops.py").write_text(OPERATIONS)
    for kind, text in (("Implementation", "ops.py:shifted"), ("Operation", "ops.py:op")):
        add(page, kind, text)
        expect(page.locator(".rv-command")).to_contain_text(text)
    expect(page.locator(".rv-signature")).to_contain_text("dropout: f(x, p) returns the result")
    sweep(page, "2**15", fit=True)
    headline = page.get_by_role("heading", name="shifted fails its fit check")
    expect(headline).to_be_visible()
    expect(page.locator(".rv-fit .js-plotly-plot")).to_have_count(2)

    server.children()[0].kill()
    expect(page.locator(".rv-gone")).to_contain_text("kernel has ended")
    page.reload()
    page.locator(".rv-runs .rv-name").click()
    expect(headline).to_be_visible()
    assert end(server, signal.SIGINT, page) == 0
