"""Weka's ARFF. The libraries for it stop at the `undef` that feature tools write, so its rows go through `csv`."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.io.contents import Contents
from gpubench.io.files import blaming, lines_of
from gpubench.io.names import OUTCOMES, find, find_usual, tidy
from gpubench.io.source import Source
from gpubench.io.tables.cells import NUMBER
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.layout import Row, same_width
from gpubench.io.tables.table import Table, encode_rows

ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(?:\{(.*)\}|\w)""", re.IGNORECASE)
SPARSE_PAIR = re.compile(r"""\s*(\d+)\s+('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^,\s{}]+)\s*(?:,|$)""")


def read_arff(path: Path, source: Source) -> Contents:
    """An attribute declared with two words, such as {n, y}, is read as 0 and 1 in that order. More are categories."""
    table, levels = arff_table(path)
    named = {find(name, table.names) for name in (*source.sample_columns, *source.ignore)}
    named.update(find_usual(OUTCOMES, table.names))
    last = len(levels) - 1
    if levels[last] and last not in named and (source.label is None or source.labels is not None):
        table = replace(table, notes=(f"Not used as a feature: {table.names[last]!r}, the class attribute.",))
        source, named = source.model_copy(update={"ignore": (*source.ignore, table.names[last])}), named | {last}
    worded = {i: words for i, words in enumerate(levels) if len(words) == 2 and not re.match(NUMBER, words[0])}
    if worded := {i: words for i, words in worded.items() if i not in named}:
        table, source = _as_numbers(table, worded), source.model_copy(update={"kind": source.kind or "continuous"})
    categories = tuple(name for name, words in zip(table.names, levels, strict=True) if len(words) > 2)
    return interpret(replace(table, categories=categories), source)


def _as_numbers(table: Table, levels: dict[int, list[str]]) -> Table:
    words = pa.concat_arrays([table.words, pa.array(["0", "1"], table.words.type)])
    codes = table.codes.astype(np.min_scalar_type(len(words)))
    for column, pair in levels.items():
        for number, word in enumerate(pair):
            codes[np.equal(table.column(column), word), column] = len(table.words) + number
    note = f"Read {counted(len(levels), 'two-word attribute')} as 0 and 1: {listed(table.names[i] for i in levels)}."
    return replace(table, codes=codes, words=words, notes=(*table.notes, note))


def arff_table(path: Path) -> tuple[Table, list[list[str]]]:
    """The table, and the levels that each attribute declares."""
    numbered = ((number, line.strip()) for number, line in enumerate(lines_of(path), 1))
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    places: list[int] = []
    with blaming(path, "ARFF"):
        names, levels = _attributes(path, lines)
        codes, words = encode_rows(path, same_width(path, _rows(path, lines, levels), names, places), len(names))
    if not places:
        raise InputError(f"{path} has no rows after @data. Export it again.")
    return Table(str(path), names, codes, words, places), levels


def _attributes(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[list[str]]]:
    names: list[str] = []
    levels: list[list[str]] = []
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return names, levels
        if match := ATTRIBUTE.match(line):
            names.append(tidy(match[1] or match[2] or match[3] or ""))
            levels.append(_split(match[4]) if match[4] else [])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"{path}, line {number} is no @attribute or @data line: {line[:60]!r}. Correct it.")
    raise InputError(f"{path} has no @data line. Export it again.")


def _rows(path: Path, lines: Iterator[tuple[int, str]], levels: list[list[str]]) -> Iterator[Row]:
    """A sparse row lists `position value` pairs. What it leaves out is 0, or a nominal attribute's first word."""
    zeros = [words[0] if words else "0" for words in levels]
    for number, line in lines:
        if not line.endswith("}"):
            yield number, _split(line)
            continue
        pairs = SPARSE_PAIR.findall(line[1:-1])
        if line[0] != "{" or SPARSE_PAIR.sub("", line[1:-1]).strip() or any(int(at) >= len(zeros) for at, _ in pairs):
            raise InputError(f"{path}, line {number} has a weight, or is no sparse row of its attributes. Correct it.")
        row = zeros.copy()
        for position, value in pairs:
            row[int(position)] = _split(value)[0]
        yield number, row


def _split(line: str) -> list[str]:
    quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
    cells = next(csv.reader([line.strip()], quotechar=quote, escapechar="\\", skipinitialspace=True))
    return [cell.strip() for cell in cells]
