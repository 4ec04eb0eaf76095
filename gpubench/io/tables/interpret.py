"""From a table to its contents."""

from dataclasses import replace

import pandas as pd

from gpubench.errors import InputError
from gpubench.io import names
from gpubench.io.contents import Contents
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.source import Source
from gpubench.io.tables import roles
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import read_features, refuse_stray_phenotypes
from gpubench.io.tables.table import Table
from gpubench.io.tables.turning import turn, variant_column
from gpubench.io.wording import listed


def interpret(table: Table, source: Source) -> Contents:
    if source.samples_in == "rows" or (source.samples_in is None and variant_column(table) is None):
        return replace(_interpret_rows(table, source), ignored=source.ignore)
    turned = turn(table, source.ignore)
    ignored = tuple(name for name in source.ignore if names.find(name, table.names) is None)
    contents = _interpret_rows(turned.table, source.model_copy(update={"id": "sample", "ignore": ignored}))
    return replace(contents, loci=turned.loci, ignored=source.ignore).with_alleles(turned.alleles)


def _interpret_rows(table: Table, source: Source) -> Contents:
    check_size(table.origin, len(table.codes), len(table.names), MAX_CELLS)
    names.require_unique(table.origin, table.names, f"{table.axes[1]} name")
    cells = Cells(table, source.gap)

    taken = {table.index_of(name, "--ignore") for name in source.ignore} | _sample_columns(table, source)
    id_column = roles.id_column(cells, source, taken - _group_as_id(table, source))
    taken |= {id_column} if id_column is not None else set()
    aside = roles.not_features(cells, source, taken)
    columns = roles.remaining(cells, taken.union(aside))
    values, alleles = read_features(cells, columns, source)
    if source.kind is None:
        if values.dtype.kind == "i":
            refuse_stray_phenotypes(cells, columns)
        else:
            roles.refuse_numeric_ids(cells, columns, has_ids=id_column is not None)

    facts = pd.DataFrame({table.names[i]: table.column(i) for i in sorted(taken.union(aside))})
    notes = [*table.notes, *_notes_on_roles(table, source, id_column, aside)]
    features = [table.names[i] for i in columns]
    samples = _sample_ids(table, id_column, facts)
    return Contents.of(samples, features, values, alleles, notes, facts=facts, numbered=id_column is None)


def _sample_columns(table: Table, source: Source) -> set[int]:
    """The label, group and split columns. A missing one is refused now, before it shows as a stray column of text."""
    if source.label is not None and source.labels is None:
        table.index_of(source.label, "--label")
    return {i for name in source.sample_columns if (i := names.find(name, table.names)) is not None}


def _group_as_id(table: Table, source: Source) -> set[int]:
    """A group column may hold the ids too, but only if it is distinct."""
    index = None if source.group is None else names.find(source.group, table.names)
    return set() if index is None or names.repeated(table.column(index)) else {index}


def _sample_ids(table: Table, column: int | None, facts: pd.DataFrame) -> list[str]:
    if column is None:
        return [str(row + 1) for row in range(len(table.codes))]
    ids = table.column(column)
    if "" in ids:
        raise InputError(f"{table.cell(ids.index(''), column)}, where an id should be. Fill it in, or use --id.")
    return names.unique_sample_ids(table.origin, ids, facts.get("FID"), ", or name other ids with --id")


def _notes_on_roles(table: Table, source: Source, id_column: int | None, aside: list[int]) -> list[str]:
    notes = []
    if id_column is not None and source.id is None and names.plain(table.names[id_column]) not in names.SAMPLE_IDS:
        notes.append(f"Sample ids are from column {table.names[id_column]!r}.")
    if aside:
        notes.append(f"Not used as features: {listed((table.names[i] for i in aside), most=20)}.")
    return notes
