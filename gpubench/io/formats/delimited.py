"""Text tables, with commas, semicolons, tabs, bars or spaces between cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice, tee
from pathlib import Path

from gpubench._utils.errors import InputError
from gpubench.io import limits
from gpubench.io.files import lines_of, require_file
from gpubench.io.tables.layout import COMMENT, HEAD_ROWS, Row, table_from_rows
from gpubench.io.tables.table import Table

SEPARATORS = ["\t", ";", ",", "|", " "]
FIRST_CELLS = re.compile(r"(?:[^\s;,|]*[\t;,| ]?){0,200}")
CALL_IN_TWO_PARTS = re.compile(r"(?<![^\s,;])[\d.]\|[\d.](?![^\s,;])|\b[ACGTB] [ACGTB]\b")  # 0|1 and A G

csv.field_size_limit(limits.MAX_LINE_CHARACTERS)  # BLUPF90 has all of a sample's calls in one cell


def read_delimited(path: Path, expected: Sequence[str] = ()) -> Table:
    require_file(path)
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is past a table's limit of {limits.MAX_TABLE_BYTES:,} bytes. Use a PLINK or VCF file."
        )
    lines, ahead = tee(lines_of(path))
    separator = separator_of(list(islice(dropwhile(COMMENT.match, ahead), HEAD_ROWS)))
    del ahead  # or it would hold every line that is read
    table = table_from_rows(path, split_rows(path, lines, separator), expected)
    return replace(table, decimal_comma=separator == ";")


def separator_of(lines: Sequence[str]) -> str:
    """From the start of each line, which is quick however many markers there are. A genotype counts as one cell."""
    sample = CALL_IN_TWO_PARTS.sub("0", "\n".join(FIRST_CELLS.findall(line[:20_000])[0] for line in lines))
    if not set(sample) & set(SEPARATORS) - {","}:
        return ","
    from clevercsv import Detector  # only when there is a choice: importing it takes a tenth of a small run

    return getattr(Detector().detect(sample, SEPARATORS), "delimiter", None) or ","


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
