"""The commands. Each imports what it needs when it runs, so --help is quick."""

import typer

from randviz.cli.check import check
from randviz.cli.compare import compare
from randviz.cli.dashboard import dashboard
from randviz.cli.history import history
from randviz.cli.listing import list_operations
from randviz.cli.profile import profile
from randviz.cli.report import report
from randviz.cli.run import run

app = typer.Typer(
    help="Is it faster, and is it still right? "
    "Exit status: 0 fine, 1 a gate failed, 2 bad usage or input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, check, compare, history, report, dashboard):
    app.command()(command)
app.command(context_settings={"allow_interspersed_args": False})(profile)
app.command("list")(list_operations)
app.command(
    "trace",
    help="As run, and capture the cases with Nsight. Writes NAME.nsys-rep as well.",
    context_settings={"default_map": {"tool": "nsys"}},
)(run)
