"""`gpubench convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpubench.cli.options import READING, with_options


@with_options(*READING)
def convert(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Genotypes or a table, in any format that is read.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The file to write.")],
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of labels, to leave out.")] = None,
    **options: Any,
) -> None:
    """Write what is read from DATA: a column `sample`, then one for each feature, with gaps empty."""
    from gpubench.io import describe, export
    from gpubench.io.source import source_from

    dataset = export.convert(source_from(data=data, label=label, **options), out)
    typer.echo("\n".join([describe(dataset), *dataset.notes, f"Wrote {out}."]))
