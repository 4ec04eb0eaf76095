"""From the rows of a sheet or a text file to a table: titles, the header, row names, empty rows and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, pairwise

import numpy as np
import pyarrow.compute as pc

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.io.names import SAMPLE_IDS, VARIANT_IDS, plain, tidy
from gpubench.io.tables.table import Table, encode_rows

Row = tuple[int, list[str]]  # its number in the file, and its cells

HEAD_ROWS = 30
VALUE = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?|[ACGTB][ /]?[ACGTB]|NA|--|\.|")
COMMENT = re.compile(r"##|#%|#\s+")
ABOVE_THE_HEADER = re.compile(r"\*|<Phenotype>|<Numeric>")  # the first cell of such rows, from DArT and TASSEL
COLUMN_TYPES = {"taxa", "data", "factor", "covariate"}  # TASSEL's row of these is above the header too
TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


def table_from_rows(origin: object, rows: Iterable[Row], expected: Sequence[str] = ()) -> Table:
    """`expected` are column names that the user gave: a row that holds one is the header."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows := dropwhile(_is_above_the_header, _without_comments(rows)), HEAD_ROWS))
    if not head:
        raise InputError(f"{origin} is empty. Export it again.")
    start = _header_position([cells for _, cells in head], expected)
    notes = [f"Skipped {counted(start, 'title row')} above the table in {origin}."] if start else []
    names, body = [tidy(cell) for cell in head[start][1]], head[start + 1 :]
    if _is_data(names):
        names, body = [f"column{i + 1}" for i in range(len(names))], head[start:]
        notes.append(f"{origin} has no header, so its columns are column1 to {names[-1]}.")
    elif _lacks_row_name_header(names, body):
        names.insert(0, "")
    if not body:
        raise InputError(f"{origin} has a header and no rows. Export it again.")
    places: list[int] = []
    codes, words = encode_rows(origin, same_width(origin, chain(body, rows), names, places), len(names))
    return _without_totals(_without_blank_columns(Table(str(origin), names, codes, words, places, notes=tuple(notes))))


def _without_comments(rows: Iterator[Row]) -> Iterator[Row]:
    """Leading lines such as `# made by` go. The last is the header if values follow, as NumPy's savetxt has it."""
    header: Row = (0, [])
    for number, cells in rows:
        if not (comment := COMMENT.match(cells[0])):
            if len(header[1]) == len(cells) and _is_data([cell.strip() for cell in cells]):
                yield header
            yield number, cells
            break
        header = number, [cells[0][comment.end() :], *cells[1:]]
    yield from rows


def _is_above_the_header(row: Row) -> bool:
    cells = row[1]
    return bool(ABOVE_THE_HEADER.fullmatch(cells[0])) or (cells[0] == "taxa" and {"data"} <= {*cells} <= COLUMN_TYPES)


def _header_position(head: list[list[str]], expected: Sequence[str]) -> int:
    """Title rows fill at most half of the columns. Over a narrow table they may fill more, so names count too."""
    filled = [sum(map(bool, map(str.strip, cells))) for cells in head]
    usual = sorted(filled)[len(filled) * 3 // 4]
    wide = [i for i, cells in enumerate(head) if 2 * (filled[i] + (not cells[0].strip())) > usual]
    if usual > 3 or plain(head[wide[0]][0]) in VARIANT_IDS:
        return wide[0]
    wanted = {tidy(name).casefold() for name in expected}
    return next((i for i in wide if wanted & {tidy(cell).casefold() for cell in head[i]}), wide[0])


def _is_data(cells: list[str]) -> bool:
    """Whether a first row holds values. Numbers can be names too, after an id's header or in rising order."""
    if plain(cells[0]) in (*SAMPLE_IDS, *VARIANT_IDS) and not re.fullmatch(r"\.|--", cells[0]):
        return False
    after_id = [cell for cell in (cells if VALUE.fullmatch(cells[0]) else cells[1:]) if cell]
    values = [cell for cell in after_id if VALUE.fullmatch(cell)]
    if 2 * len(values) <= len(after_id):
        return False
    numbers = [float(value.replace(",", ".")) for value in values if value[-1].isdigit()]
    counts_up = cells in ([str(i + first) for i in range(len(cells))] for first in (0, 1))
    return not (counts_up or (len(numbers) >= 8 and all(a < b for a, b in pairwise(numbers))))


def _lacks_row_name_header(names: list[str], body: list[Row]) -> bool:
    """R's write.table gives the row names no cell in the header."""
    longer = [cells for _, cells in body if len(cells) == len(names) + 1]
    return 2 * len(longer) > len(body) and any(cells[-1].strip() for cells in longer)


def same_width(origin: object, rows: Iterable[Row], names: list[str], places: list[int]) -> Iterator[list[str]]:
    """Each row's cells; its number is added to `places`. Only cells after the last named column may be left off."""
    width, needed = len(names), max((i + 1 for i, name in enumerate(names) if name), default=0)
    for number, cells in rows:
        if len(cells) < needed or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{origin}, row {number} has {counted(len(cells), 'cell')} where the header has {needed:,}. "
                "Mend that row, or export the file again if it was cut short."
            )
        places.append(number)
        yield cells if len(cells) == width else (cells + [""] * width)[:width]


def _without_blank_columns(table: Table) -> Table:
    is_empty = pc.equal(table.words, "").to_numpy(zero_copy_only=False)
    blank = [i for i, name in enumerate(table.names) if not name and is_empty[table.codes[:, i]].all()]
    return table.take_columns(np.delete(np.arange(len(table.names)), blank)) if blank else table


def _without_totals(table: Table) -> Table:
    first = table.column(0)
    if plain(first[-1]) not in TOTALS or first.count(first[-1]) > 1 or len(first) == 1:
        return table
    note = f"Skipped row {table.places[-1]} of {table.origin} ({first[-1]!r}), which is no sample."
    return _without_totals(replace(table, codes=table.codes[:-1], places=table.places[:-1], notes=(*table.notes, note)))
