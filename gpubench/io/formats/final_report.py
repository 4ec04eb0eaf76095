"""Illumina GenomeStudio's FinalReport: long, with a line for each call, or a matrix with a line for each SNP."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.io.contents import Contents, noting
from gpubench.io.files import lines_of
from gpubench.io.formats.delimited import separator_of, split_rows
from gpubench.io.formats.long_report import read_long_report
from gpubench.io.names import plain
from gpubench.io.selection import Selection
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.layout import HEAD_ROWS, Row, table_from_rows


def is_final_report(path: Path) -> bool:
    first = plain(next((line for line in lines_of(path) if line.strip()), "")[:500])
    return first == "header" or all(name in first for name in ("snpname", "sample", "allele1"))


def read_final_report(path: Path, selection: Selection) -> Contents:
    lines = lines_of(path)
    head = list(islice(lines, 2 * HEAD_ROWS))
    start = next((i + 1 for i, line in enumerate(head) if plain(line[:500]) == "data"), 0)
    separator = separator_of(head[start:][:HEAD_ROWS])
    rows = (row for row in split_rows(path, chain(head[start:], lines), separator, start + 1) if any(row[1]))
    header, first = next(rows, None), next(rows, None)
    if header is None or first is None or plain(header[1][0]) == "header":
        raise InputError(f"{path} has no [Data] section with calls in it. Export the FinalReport again.")
    if any(plain(name).startswith("allele1") for name in header[1]):
        contents = read_long_report(path, header[1], first, separator, selection)
    else:
        contents = _read_matrix(path, header, first, rows, selection)
    return replace(contents, data=noting(contents.data, *_against_header(path, head[:start], contents, selection)))


def _read_matrix(path: Path, header: Row, first: Row, rest: Iterable[Row], selection: Selection) -> Contents:
    """The corner cell may be left off, and a call may carry its score, as in AB|0.91."""
    number, names = header
    names = ["SNP Name", *(names if names[0].strip() and len(names) < len(first[1]) else names[1:])]
    calls = ((line, [row[0], *(cell.partition("|")[0] for cell in row[1:])]) for line, row in chain([first], rest))
    table = table_from_rows(path, chain([(number, names)], calls))
    return selection.cut(interpret(table, selection.source.model_copy(update={"samples_in": "columns"})))


def _against_header(path: Path, header: list[str], contents: Contents, selection: Selection) -> list[str]:
    """A report may be one of several, or cut at a sample's end: only its header shows that."""
    stated = re.search(r"Num\s+Samples\W+(\d+)", "".join(header))
    found = len(contents.data.samples)
    if stated and int(stated[1]) > found and selection.source.samples is None:
        return [f"The header of {path} states {counted(int(stated[1]), 'sample')}, and it holds {found:,}."]
    return []
