"""From a table to its contents."""

from collections.abc import Set
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io import names
from gpubench.io.contents import Contents
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.source import Source
from gpubench.io.tables import roles
from gpubench.io.tables.categories import indicators
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import Features, read_features, read_numbers, refuse_stray_phenotypes
from gpubench.io.tables.table import Table
from gpubench.io.tables.turning import has_samples_in_columns, turn


def interpret(table: Table, source: Source, label_ids: Set[str] = frozenset()) -> Contents:
    if source.samples_in == "rows" or (source.samples_in is None and not has_samples_in_columns(table, label_ids)):
        return replace(_interpret_rows(table, source), ignored=source.ignore)
    turned = turn(table, source.ignore)
    ignored = tuple(name for name in source.ignore if names.find(name, table.names) is None)
    contents = _interpret_rows(turned.table, source.model_copy(update={"id": "sample", "ignore": ignored}))
    return replace(contents, loci=turned.loci, ignored=source.ignore).with_alleles(turned.alleles)


def _interpret_rows(table: Table, source: Source) -> Contents:
    check_size(table.origin, len(table.codes), len(table.names), MAX_CELLS)
    names.require_unique(table.origin, table.names, f"{table.axes[1]} name")
    cells = Cells(table, source.gap, source.codes)

    taken = {table.index_of(name, "--ignore") for name in source.ignore} | _sample_columns(table, source)
    asked = _asked_categories(table, source) - taken
    id_column = roles.id_column(cells, source, (taken | asked) - _group_as_id(table, source))
    taken |= {id_column} if id_column is not None else set()
    aside = roles.not_features(cells, taken | asked)
    found, remarks = roles.categories_and_remarks(cells, source, taken | asked | aside)
    categories, aside = sorted(asked.union(found)), aside | remarks
    columns = roles.remaining(cells, taken.union(aside, categories))
    features, (values, alleles, ploidy) = _features(cells, columns, categories, source)
    if source.kind is None and alleles is None and values.dtype.kind == "f":
        roles.refuse_numeric_ids(cells, columns, has_ids=id_column is not None)
    elif source.kind is None and values.dtype.kind == "i":
        refuse_stray_phenotypes(cells, columns)

    facts = pd.DataFrame({table.names[i]: table.column(i) for i in sorted(taken.union(aside))})
    notes = [*table.notes, *_notes_on_roles(table, source, id_column, sorted(aside), categories)]
    samples = _sample_ids(table, id_column, facts)
    contents = Contents.of(samples, features, values, alleles, notes, facts=facts, numbered=id_column is None)
    contents = replace(contents, decimal_comma=table.decimal_comma)
    return contents.with_data(ploidy=ploidy, categories=tuple(table.names[i] for i in categories))


def _asked_categories(table: Table, source: Source) -> set[int]:
    """One that is already spelt out as `column=word`, as `convert` writes it, needs nothing more."""
    encoded = {name.partition("=")[0] for name in table.names if "=" in name} if source.categories else set()
    return {table.index_of(name, "--categories") for name in source.categories if name not in encoded}


def _features(
    cells: Cells, columns: NDArray[np.intp], categories: list[int], source: Source
) -> tuple[list[str], Features]:
    features = [cells.table.names[i] for i in columns]
    if not categories:
        return features, read_features(cells, columns, source)
    blocks = [read_numbers(cells, columns)]
    for words, values in (indicators(cells, column) for column in categories):
        features, blocks = features + words, [*blocks, values]
    names.require_unique(cells.table.origin, features, "feature")
    return features, Features(np.hstack(blocks))


def _sample_columns(table: Table, source: Source) -> set[int]:
    """The label, group and split columns. A missing one is refused now, before it shows as a stray column of text."""
    for label in source.label_columns if source.labels is None else ():
        table.index_of(label, "--label")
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


def _notes_on_roles(
    table: Table, source: Source, id_column: int | None, aside: list[int], categories: list[int]
) -> list[str]:
    notes = []
    if id_column is not None and source.id is None and names.plain(table.names[id_column]) not in names.SAMPLE_IDS:
        notes.append(f"Sample ids are from column {table.names[id_column]!r}.")
    if categories:
        notes.append(f"Read as categories: {listed((table.names[i] for i in categories), most=20)}.")
    if aside := [i for i in aside if table.names[i] or i >= table.index_columns]:
        notes.append(f"Not used as features: {listed((table.names[i] for i in aside), most=20)}.")
    return notes
