"""`gpubench report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run folder.")]) -> None:
    """Write a run's statistics, figures and report.html."""
    from gpubench.report.painters import Painters

    with Painters() as painters:
        painters.start()  # they load their libraries while this process loads its own
        from gpubench.api.results import Results
        from gpubench.cli.closing import print_answers

        (results := Results(folder)).report.write(painters=painters)
    print_answers(results, folder, page=True)
