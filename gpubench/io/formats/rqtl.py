"""R/qtl's crosses: calls of A, H and B. Rows under the header may give each marker's chromosome and position."""

from dataclasses import replace

from gpubench.io import names
from gpubench.io.contents import Contents, noting
from gpubench.io.source import Source
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.table import Table

CODES = {"A": 0, "H": 1, "B": 2}
PARTLY_KNOWN = ("C", "D")  # "not A" and "not B"
WORDS = {*CODES, *PARTLY_KNOWN, "-", "NA", ""}
SAMPLE_ROWS = 50


def recognises(table: Table) -> bool:
    """By the rows about the markers, or else by most columns' holding these letters alone, H among them."""
    about = _rows_about_markers(table)
    head = replace(table, codes=table.codes[about : about + SAMPLE_ROWS, -200:], names=table.names[-200:])
    columns = [set(head.column(column)) for column in range(len(head.names))]
    markers = [words for words in columns if words <= WORDS and words & set(CODES)]
    if about:
        return bool(markers) and columns[-1] <= WORDS
    return 2 * len(markers) > len(columns) and 2 * sum("H" in words for words in markers) > len(markers)


def read(table: Table, source: Source) -> Contents:
    about = _rows_about_markers(table)
    phenotypes = [name for column, name in enumerate(table.names) if about and not table.word(0, column)]
    named = (source.id, *source.sample_columns, *source.ignore)
    others = [name for name in phenotypes if names.plain(name) not in names.SAMPLE_IDS and name not in named]
    codes, gaps = source.codes or CODES, source.gap if source.codes else (*source.gap, *PARTLY_KNOWN)
    settings = {"codes": codes, "gap": gaps, "samples_in": "rows", "ignore": (*source.ignore, *others)}
    samples = replace(table, codes=table.codes[about:], places=table.places[about:])
    contents = interpret(samples, source.model_copy(update=settings))
    note = "Read as an R/qtl cross: " + ", ".join(f"{word} is {value:g}" for word, value in codes.items()) + "."
    return replace(contents, data=noting(contents.data, note))


def _rows_about_markers(table: Table) -> int:
    """They are empty under the phenotypes, which come first, and hold no call under the markers."""
    first, last = table.index_columns, len(table.names) - 1
    for row in range(min(3, len(table.codes))):
        if table.word(row, min(first, last)) or table.word(row, last) in WORDS:
            return row
    return 0
