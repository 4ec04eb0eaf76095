"""`gpubench report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run folder.")]) -> None:
    """Write a run's statistics, figures and report.html."""
    from gpubench.cli.closing import print_answers
    from gpubench.report import write_answers
    from gpubench.results import Results

    write_answers(results := Results(folder))
    print_answers(results, folder, page=True)
