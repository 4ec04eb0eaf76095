"""BLUPF90's genotypes: an id, then all of a sample's calls in one string, with 5 for a gap."""

import re

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.names import require_unique
from gpubench.io.source import Source
from gpubench.io.tables.table import Table

CALLS = re.compile(r"[01259]+")  # some pipelines write 9 for a gap
MOST_COLUMNS = 10
ALONE, AMONG_OTHERS = 7, 20  # so many of these digits in every row are no measurement


def recognises(table: Table) -> bool:
    return _column_of_calls(table) is not None


def read(table: Table, source: Source) -> Contents:
    """Any further columns are facts about the samples, such as their labels."""
    column = _column_of_calls(table) or 0
    ids = table.column(table.index_of(source.id, "--id") if source.id in table.names else column - 1)
    require_unique(table.origin, ids, "sample id")
    strings = table.column(column)
    for place, own in zip(table.places, strings, strict=True):
        if len(own) != len(strings[0]):
            raise InputError(
                f"{table.origin}, row {place} has {len(own):,} calls where the first has {len(strings[0]):,}. "
                "Export it again; a spreadsheet drops leading zeros."
            )
    digits = np.frombuffer("".join(strings).encode(), "i1").reshape(len(ids), -1) - ord("0")
    markers = [f"marker{number + 1}" for number in range(digits.shape[1])]
    facts = pd.DataFrame({name: table.column(other) for other, name in enumerate(table.names) if other != column})
    note = f"Read as BLUPF90 genotypes, with the markers named marker1 to {markers[-1]}."
    return Contents.of(ids, markers, np.where(digits > 2, np.int8(GAP), digits), notes=[note], facts=facts)


def _column_of_calls(table: Table) -> int | None:
    """Beside an id alone even a short string will do, if one starts with 0, as a number would not."""
    alone = len(table.names) - table.index_columns <= 2
    for column in range(1, len(table.names)) if len(table.names) <= MOST_COLUMNS else ():
        if not CALLS.fullmatch(table.word(0, column)) or not all(map(CALLS.fullmatch, strings := table.column(column))):
            continue
        padded = alone and column == len(table.names) - 1 and any(len(own) > 1 and own[0] == "0" for own in strings)
        if padded or min(map(len, strings)) >= (ALONE if alone and column == len(table.names) - 1 else AMONG_OTHERS):
            return column
    return None
