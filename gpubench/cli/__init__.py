"""The command line: options in, a Study out. Commands import their work late, so that `--help` is quick."""

import sys

import typer

from gpubench.cli.convert import convert
from gpubench.cli.features import features
from gpubench.cli.report import report
from gpubench.cli.run import demo, run
from gpubench.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def overview() -> None:
    """Which classifier to trust on your data, and how wrong your labels can be before it breaks."""


app.command()(demo)
app.command()(run)
app.command()(report)
app.command()(convert)
app.command()(features)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
