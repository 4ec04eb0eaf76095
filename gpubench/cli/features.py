"""`gpubench features`."""

from pathlib import Path
from typing import Annotated

import typer


def list_features(wanted: bool) -> None:
    if wanted:
        from gpubench.rna import FEATURES

        print("\n".join(FEATURES))
        raise typer.Exit


def features(
    fasta: Annotated[Path, typer.Argument(metavar="FASTA", help="Hairpin sequences, gzipped or not.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The table to write.")],
    chosen: Annotated[
        str, typer.Option("--features", metavar="NAMES", help="all, fast, slow or feature names, with commas between.")
    ] = "all",
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles behind each z-score and p-value.")] = 100,
    _list: Annotated[
        bool, typer.Option("--list", is_eager=True, callback=list_features, help="Name every feature and exit.")
    ] = False,
) -> None:
    """Compute sequence, structure and energy features of RNA hairpins."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from gpubench.rna.export import export_features

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Hairpins", total=None)
        summary = export_features(
            fasta,
            out,
            [name.strip() for name in chosen.split(",")],
            shuffles=shuffles,
            on_progress=lambda done, total: progress.update(task, completed=done, total=total),
        )
    print(summary)
