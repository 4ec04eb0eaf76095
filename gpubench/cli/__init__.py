"""The command line: options in, a Study out. Commands import their work late, so that `--help` is quick."""

import atexit
import gc
import sys

import typer

from gpubench._utils.errors import InputError
from gpubench.cli.convert import convert
from gpubench.cli.doctor import doctor
from gpubench.cli.features import features
from gpubench.cli.report import report
from gpubench.cli.run import demo, run
from gpubench.cli.time import time
from gpubench.cli.use import audit, fit, predict

# Searching the libraries' objects for cycles, as they load and at exit, is a quarter of a small run's time.
GC_THRESHOLD = 200_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def overview() -> None:
    """Which model to trust on your data, and how wrong your labels can be before it breaks."""


app.command()(demo)
app.command()(run)
app.command()(report)
app.command()(fit)
app.command()(predict)
app.command()(audit)
app.command()(time)
app.command()(convert)
app.command()(features)
app.command()(doctor)


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        _stop(str(error), 2)
    except (OSError, MemoryError) as error:  # a full disk, say, or a cluster that went away
        _stop(
            f"{str(error) or 'Out of memory'}. Put that right, and the same command does what is missing.",
            1,
        )


def _stop(message: str, status: int) -> None:
    from gpubench._utils.terminal import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
