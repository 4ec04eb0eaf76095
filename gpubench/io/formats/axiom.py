"""Thermo Fisher's Axiom: the calls of Analysis Power Tools, and the exports of the Axiom Analysis Suite."""

import re

from gpubench.io.contents import Contents
from gpubench.io.formats.variant_rows import VariantRows, column_named, has_columns
from gpubench.io.names import ARRAY_SUFFIX, plain
from gpubench.io.source import Source
from gpubench.io.tables.table import Table

CALL_COLUMN = re.compile(r"(.+)_call_code", re.IGNORECASE)
ABOUT_PROBESETS = (
    *("", "probesetid", "affysnpid", "dbsnprsid", "extendedrsid", "chrid", "chromosome", "start", "stop"),
    *("physicalposition", "position", "strand", "allelea", "alleleb", "refallele", "altallele", "flank"),
)
NO_CALLS = ("NoCall", "---", "OTV", "-1", "-2")  # OTV and -2 are off-target variants


def recognises(table: Table) -> bool:
    """Expression arrays have probesets too, but only a genotyping array's are named AX-."""
    if not has_columns(table, "probesetid"):
        return False
    is_axiom = table.column(column_named(table, "probesetid"))[0].startswith(("AX-", "AFFX-SNP", "SNP_A-"))
    return is_axiom and not any(
        re.fullmatch(r"\d*\.\d+", word) for word in table.column(min(_samples(table), default=0))
    )


def read(table: Table, source: Source) -> Contents:
    variants = table.column(column_named(table, "probesetid"))
    return VariantRows(table, "Axiom calls", variants, _samples(table)).read(source, gaps=NO_CALLS)


def _samples(table: Table) -> dict[int, str]:
    """An export marks its columns of calls, and a sample is named after its array's file."""
    named = dict(enumerate(table.names))
    chosen = (
        {column: match[1] for column, name in named.items() if (match := CALL_COLUMN.fullmatch(name))}
        or {column: name for column, name in named.items() if ARRAY_SUFFIX.search(name)}
        or {column: name for column, name in named.items() if plain(name) not in ABOUT_PROBESETS}
    )
    return {column: ARRAY_SUFFIX.sub("", name) for column, name in chosen.items()}
