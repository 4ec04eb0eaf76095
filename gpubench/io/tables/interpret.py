"""From a table to its contents."""

import re
from dataclasses import replace

import pandas as pd

from gpubench.errors import InputError
from gpubench.io import names
from gpubench.io.contents import Contents
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.loci import loci_in
from gpubench.io.source import Source
from gpubench.io.tables import roles
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import read_features, refuse_stray_phenotypes
from gpubench.io.tables.table import Table
from gpubench.io.wording import listed

ABOUT_VARIANTS = (
    *(*names.VARIANT_IDS, *names.CHROMOSOMES, *names.POSITIONS, "", "id", "name", "index"),
    *("cm", "ref", "alt", "a1", "a2", "allele1", "allele2", "alleles", "counted", "strand", "maf"),
)


def interpret(table: Table, source: Source) -> Contents:
    loci = None
    if source.samples_in == "columns" or (source.samples_in is None and _variant_column(table) is not None):
        table, loci = _with_samples_in_rows(table, source)
        source = source.model_copy(update={"id": "sample", "ignore": _still_present(table, source.ignore)})
    check_size(table.origin, *table.codes.shape, MAX_CELLS)
    names.require_unique(table.origin, table.names, f"{table.axes[1]} name")
    cells = Cells(table, source.gap)

    taken = {table.index_of(name, "--ignore") for name in source.ignore} | _sample_columns(table, source)
    id_column = roles.id_column(cells, source, taken if source.group is None else taken - _group_as_id(table, source))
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
    return Contents.of(samples, features, values, alleles, notes, facts=facts, loci=loci, numbered=id_column is None)


def _sample_columns(table: Table, source: Source) -> set[int]:
    """The label, group and split columns. A missing one is refused now, before it shows as a stray column of text."""
    if source.label is not None and source.labels is None:
        table.index_of(source.label, "--label")
    return {i for name in source.sample_columns if (i := names.find(name, table.names)) is not None}


def _group_as_id(table: Table, source: Source) -> set[int]:
    """A group column may hold the ids too, but only if it is distinct."""
    index = names.find(source.group or "", table.names)
    return set() if index is None or names.repeated(table.column(index)) else {index}


def _sample_ids(table: Table, column: int | None, facts: pd.DataFrame) -> list[str]:
    if column is None:
        return [str(row + 1) for row in range(len(table.codes))]
    ids = table.column(column)
    if "" in ids:
        raise InputError(f"{table.cell(ids.index(''), column)}, where an id should be. Fill it in, or use --id.")
    return names.unique_sample_ids(table.origin, ids, facts.get("FID"))


def _notes_on_roles(table: Table, source: Source, id_column: int | None, aside: list[int]) -> list[str]:
    notes = []
    if id_column is not None and source.id is None and names.plain(table.names[id_column]) not in names.SAMPLE_IDS:
        notes.append(f"Sample ids are from column {table.names[id_column]!r}.")
    if aside:
        notes.append(f"Not used as features: {listed((table.names[i] for i in aside), most=20)}.")
    return notes


def _variant_column(table: Table) -> int | None:
    """The column that shows each row to be a variant: by its name, or by holding rs numbers."""
    for column in names.find_usual(names.VARIANT_IDS, table.names[:10]):
        words = table.column(column)
        if len(set(words)) > 0.9 * len(words) and not all(re.fullmatch(r"-?\d?(\.\d*)?|NA|[A-Z]{2}", w) for w in words):
            return column
    first = table.column(0)
    return 0 if 2 * sum(bool(re.fullmatch(r"rs\d+", word)) for word in first) > len(first) else None


def _with_samples_in_rows(table: Table, source: Source) -> tuple[Table, pd.DataFrame | None]:
    """Turn a table with a row for each feature. Its leading columns about variants are no samples."""
    named = _variant_column(table) or 0
    variants = table.column(named)
    loci = loci_in(table, variants)
    about = {named} | {i for name in source.ignore if (i := names.find(name, table.names)) is not None}
    about |= _columns_about_variants(table)
    if len(about) == len(table.names):
        raise InputError(f"{table.origin} lists variants but no samples. Name the file of genotypes.")
    note = f"Samples are in columns, apart from {listed((table.names[i] for i in sorted(about)), most=12)}."
    samples = table.take_columns([i for i in range(len(table.names)) if i not in about])
    turned = samples.transposed(variants if loci is None else loci.index.tolist())
    return replace(turned, notes=(*table.notes, note)), loci


def _columns_about_variants(table: Table) -> set[int]:
    """A1 and A2 are alleles where they hold bare letters, and otherwise samples."""
    usual = names.find_usual(ABOUT_VARIANTS, table.names)
    return {
        i
        for i in usual
        if names.plain(table.names[i]) not in ("a1", "a2")
        or any(word in "ACGT" for word in filter(None, table.column(i)))
    }


def _still_present(table: Table, ignored: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in ignored if names.find(name, table.names) is not None)
