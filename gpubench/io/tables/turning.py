"""Tables with a row for each feature and a column for each sample."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io import names
from gpubench.io.loci import loci_in
from gpubench.io.tables.table import Table

ABOUT_VARIANTS = (
    *(*names.VARIANT_IDS, *names.CHROMOSOMES, *names.POSITIONS, "", "id", "name", "index"),
    *("cm", "ref", "alt", "allele1", "allele2", "alleles", "counted", "strand", "maf"),
)
TASSEL_CORNER = "<Marker>"  # it heads a column of samples, and says what the header holds
GENOTYPE = re.compile(r"-?\d?(\.\d*)?|[A-Z]{2}")


class Turned(NamedTuple):
    table: Table  # with samples in rows, and their ids in the column `sample`
    loci: pd.DataFrame | None
    alleles: dict[str, tuple[str, str]]


def has_samples_in_columns(table: Table, label_ids: Set[str]) -> bool:
    """On the evidence: which way the labels' ids lie, else the markers' names, else what the header calls the rows."""
    first_columns = [table.column(column) for column in range(min(3, len(table.names)))]
    ids = {name for name in label_ids if not (name.isdigit() and len(name) < 7 and int(name) <= max(table.codes.shape))}
    in_header, in_a_column = len(ids & {*table.names}), max(len(ids & {*words}) for words in first_columns)
    if 2 * in_header > len(table.names) and in_header > in_a_column:
        return True
    if 2 * in_a_column > len(table.codes) or table.names[0] == TASSEL_CORNER or _are_markers(table.names[:200]):
        return False
    return variant_column(table) is not None


def _are_markers(words: Sequence[str]) -> bool:
    return 2 * sum(bool(names.MARKER_NAME.match(word)) for word in words) > len(words)


def variant_column(table: Table) -> int | None:
    """The column that shows each row to be a variant: by its name, or by holding the names that markers have."""
    for column in names.find_usual(names.VARIANT_IDS, table.names[:10]):
        words = table.column(column)
        if len(set(words)) > 0.9 * len(words) and not all(map(GENOTYPE.fullmatch, words)):
            return column
    for column in range(min(3, len(table.names))):
        if _are_markers(table.column(column)):
            return column
    return None


def turn(table: Table, ignore: Sequence[str]) -> Turned:
    named = variant_column(table) or 0
    loci = loci_in(table, variants := table.column(named))
    variants = variants if loci is None else loci.index.tolist()
    about = {named, *_columns_about_variants(table)}
    about |= {i for name in ignore if (i := names.find(name, table.names)) is not None}
    if len(about) == len(table.names):
        raise InputError(f"{table.origin} lists variants but no samples. Name the file of genotypes.")
    note = f"Samples are in columns, apart from {listed((table.names[i] for i in sorted(about)), most=12)}."
    turned = table.take_columns([i for i in range(len(table.names)) if i not in about]).transposed(variants)
    pair = [table.column(i) for i in names.find_usual(("counted", "alt"), table.names)]  # as in PLINK's .traw
    alleles = dict(zip(variants, zip(*pair, strict=True), strict=True)) if len(pair) == 2 else {}
    return Turned(replace(turned, notes=(*table.notes, note)), loci, alleles)


def _columns_about_variants(table: Table) -> list[int]:
    """A1 and A2 are alleles where they hold bare letters, and otherwise samples."""
    lettered = [i for i in names.find_usual(("a1", "a2"), table.names) if set(table.column(i)) & set("ACGT")]
    return names.find_usual(ABOUT_VARIANTS, table.names) + lettered
