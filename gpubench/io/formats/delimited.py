"""Text tables, with commas, semicolons, tabs, bars or spaces between cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from gpubench.errors import InputError
from gpubench.io import limits
from gpubench.io.files import lines_of, require_file
from gpubench.io.tables.layout import HEAD_ROWS, Row, table_from_rows
from gpubench.io.tables.table import Table

SEPARATORS = "\t;,| "  # in order of preference, since a comma may be a decimal mark and a space part of a name
QUOTED = re.compile(r'"[^"]*"')


def read_delimited(path: Path, expected: Sequence[str] = ()) -> Table:
    require_file(path)
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is past a table's limit of {limits.MAX_TABLE_BYTES:,} bytes. Use a PLINK or VCF file."
        )
    lines = lines_of(path)
    head = list(islice(lines, HEAD_ROWS))
    separator = separator_of(head)
    table = table_from_rows(path, split_rows(path, chain(head, lines), separator), expected)
    return replace(table, decimal_comma=separator == ";")


def separator_of(lines: Sequence[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    unquoted = [QUOTED.sub("x", line) for line in lines if line.strip()]

    def agreeing_lines(separator: str) -> int:
        counts = (len(line.split()) - 1 if separator == " " else line.count(separator) for line in unquoted)
        agreeing = max(Counter(filter(None, counts)).values(), default=0)
        # Splitting on any white space also splits on tabs, and would hide their empty cells: it must win clearly.
        return 3 * agreeing - 2 * (separator == " ") * sum("\t" in line and " " not in line for line in unquoted)

    return max(SEPARATORS, key=agreeing_lines)


def split_rows(path: Path, lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    if separator == " ":
        lines = (re.sub("^# +", "##", line.replace("\t", " ").strip()) + "\n" for line in lines)  # "#" is no cell
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, row {number} cannot be split into cells ({error}). Check its quotes.") from None
