"""`gpubench features`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpubench.api.keywords import ClusterKeywords
from gpubench.cli.options import with_options


def list_features(wanted: bool) -> None:
    if wanted:
        from gpubench.rna import FEATURES

        print("\n".join(FEATURES))
        raise typer.Exit


@with_options(ClusterKeywords)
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
    **options: Any,
) -> None:
    """Compute sequence, structure and energy features of RNA hairpins."""
    from gpubench._utils.terminal import Terminal, printable
    from gpubench.rna.export import export_features
    from gpubench.runner.executors import Resources, open_executor
    from gpubench.study.layers import listed

    with open_executor(Resources(**options), with_gpu=False) as executor, Terminal().progress("Hairpins") as update:
        summary = export_features(
            fasta, out, listed(chosen), shuffles=shuffles, map_chunks=executor.map_chunks, on_progress=update
        )
    print(printable(summary))
