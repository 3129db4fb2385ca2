"""The `randviz` command. This file imports nothing slow, so an early Ctrl-C ends it quietly."""

import sys

INTERRUPTED = 130


def main() -> None:
    try:
        from randviz.cli.app import app
        from randviz.errors import InputError

        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        try:
            app(prog_name="randviz")
        except InputError as error:
            print(f"randviz: {error}", file=sys.stderr)
            sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
