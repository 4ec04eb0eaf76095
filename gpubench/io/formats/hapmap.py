"""HapMap, as TASSEL writes it. A call is two alleles or one IUPAC letter, and each site lists its alleles."""

import re

import numpy as np

from gpubench._utils.errors import InputError
from gpubench.io.alleles import NO_ALLELE, count_alleles_with_deletions, note_on_many_alleles
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.formats.variant_rows import VariantRows, column_named, has_columns
from gpubench.io.names import find_usual
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS
from gpubench.io.tables.table import Table

ABOUT_SITES = (
    *("rs", "alleles", "chrom", "pos", "strand", "assembly", "center"),
    *("protlsid", "assaylsid", "panellsid", "panel", "qccode", ""),
)
HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
NUMBER = re.compile(r"[12]|\d\.\d+")  # in a file that was converted to doses
CALL = re.compile(r"([ACGTBIDN+.-])[ /|:]?([ACGTBIDN+.-])?")


def recognises(table: Table) -> bool:
    return has_columns(table, "rs", "alleles", "chrom", "pos", "strand")


def read(table: Table, source: Source) -> Contents:
    about = set(find_usual(ABOUT_SITES, table.names))
    samples = {column: name for column, name in enumerate(table.names) if column not in about}
    rows = VariantRows(table, "HapMap", table.column(column_named(table, "rs")), samples)
    if source.codes or any(NUMBER.fullmatch(word) for word in table.column(len(table.names) - 1)):
        return rows.read(source)
    cells = rows.turned(source)
    pairs = _pairs(cells, {*GAP_WORDS, "00", *map(str.lower, source.gap)} - {"--"})
    listed = [own.upper().split("/") for own in table.column(column_named(table, "alleles"))]
    two, deletions = np.array([len(own) <= 2 for own in listed]), np.array(["-" in own for own in listed])

    calls, alleles = np.empty(cells.codes.shape, "i1"), np.empty((len(listed), 2), object)
    own = cells.take_columns(np.flatnonzero(two))
    calls[:, two], alleles[two] = count_alleles_with_deletions(own.origin, own.codes, pairs, own.names, deletions[two])
    letters = np.array(pairs)
    for site in np.flatnonzero(~two):  # as in a VCF, every allele but the first is counted
        (first, *others), found = listed[site], letters[cells.codes[:, site]]
        is_gap = np.isin(found, list(NO_ALLELE - {first, *others})).any(axis=1)
        calls[:, site], alleles[site] = np.where(is_gap, GAP, (found != first).sum(axis=1)), (",".join(others), first)
    return rows.contents(source, calls, alleles, *note_on_many_alleles(alleles.tolist()))


def _pairs(cells: Table, gaps: set[str]) -> list[tuple[str, str]]:
    """The two alleles of each word that is used."""
    pairs = [("", "")] * len(cells.words)
    for code, word in cells.used_words().items():
        if word.lower() in gaps:
            continue
        if not (call := CALL.fullmatch(HETEROZYGOTES.get(word.upper(), word.upper()))):
            row, column = np.argwhere(cells.codes == code)[0]
            raise InputError(f"{cells.cell(row, column)}, which is no call. Correct it, or declare it with --gap.")
        pairs[code] = call[1], call[2] or call[1]
    return pairs
