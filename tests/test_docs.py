"""The examples in the README and the manual work."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from randviz.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SLOW_PAGES = (
    "check-kernel.md",
    "ci.md",
    "fit-checks.md",
    "operations.md",
    "speed-up.md",
    "tracing.md",
    "usage.md",
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW_PAGES))
        for page in PAGES
        if blocks(page, "python")
    ],
)
def test_python_examples_run(page, tmp_path, request):
    script = "\n".join(blocks(page, "python"))
    if "randviz.trace(" in script:
        request.getfixturevalue("nsys")
    (tmp_path / "examples.py").write_text(script)
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)


def test_commands_parse():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("randviz ")]
    assert len(commands) > 5
    for _, name, *arguments in commands:
        typer.main.get_command(app).commands[name].make_context(name, arguments)


def test_the_readmes_check_finds_its_fault():
    (line,) = re.findall(r"^randviz check .*", PAGES[0].read_text(), re.MULTILINE)
    command = [sys.executable, "-m", *shlex.split(line, comments=True)]
    assert subprocess.run(command, capture_output=True).returncode == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
