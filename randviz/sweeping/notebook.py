"""What a sweep needs to know of the notebook that it may be running in."""

import sys
from typing import Any


def notebook_shell() -> Any:
    """IPython's shell if this process is a Jupyter kernel, and otherwise None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def stop_after_this_cell() -> None:
    """Ends the running cell as interrupted, once it is over, so that Run All stops there."""
    if shell := notebook_shell():

        def mark(result: Any) -> None:
            shell.events.unregister("post_run_cell", mark)
            if result and result.success:
                result.error_in_exec = KeyboardInterrupt()

        shell.events.register("post_run_cell", mark)
