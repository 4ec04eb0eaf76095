"""GenomeStudio's Full Data Table: for each sample, a column SAMPLE.GType of calls among others of intensities."""

from gpubench.io.contents import Contents
from gpubench.io.formats.variant_rows import VariantRows, column_named, has_columns
from gpubench.io.source import Source
from gpubench.io.tables.table import Table

CALLS = ".GType"


def recognises(table: Table) -> bool:
    return has_columns(table, "name") and any(name.endswith(CALLS) for name in table.names)


def read(table: Table, source: Source) -> Contents:
    samples = {column: name.removesuffix(CALLS) for column, name in enumerate(table.names) if name.endswith(CALLS)}
    variants = table.column(column_named(table, "name"))
    return VariantRows(table, "a GenomeStudio table", variants, samples).read(source)
