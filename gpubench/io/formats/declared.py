"""Tables whose header says which program wrote them. Each has a reader that rests on that; the rest are interpreted."""

from collections.abc import Set

from gpubench.io.contents import Contents
from gpubench.io.formats import axiom, blupf90, dart, genome_studio, hapmap, rqtl
from gpubench.io.source import Source
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.table import Table

VARIANTS_IN_ROWS, SAMPLES_IN_ROWS = (hapmap, axiom, dart, genome_studio), (blupf90, rqtl)


def contents_of(table: Table, source: Source, label_ids: Set[str] = frozenset()) -> Contents:
    """`label_ids` are the samples that have labels, which can show which way an undeclared table lies."""
    possible = {"rows": SAMPLES_IN_ROWS, "columns": VARIANTS_IN_ROWS, None: VARIANTS_IN_ROWS + SAMPLES_IN_ROWS}
    for layout in possible[source.samples_in]:
        if layout.recognises(table):
            return layout.read(table, source)
    return interpret(table, source, label_ids)
