"""Columns of a few words, such as a stage or yes and no. Each word becomes a feature of 0 and 1.

A word that no training row has gives a constant feature, which preparation drops. So what a model sees is what
encoding from the training rows alone would give.
"""

import re

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.names import MAYBE_OUTCOMES, find_usual, label_key
from gpubench.io.source import Source
from gpubench.io.tables.cells import NUMERIC, Cells

MOST_WORDS = 20
WORD_OR_RANGE = re.compile(r"[^\W\d]|\D*$|[<>=(\[].*\d|\d[\d.]*(\+|st|nd|rd|th| ?(-|to) ?[\d.]+)$")
YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "t", "f"}
FEWEST_MARKERS = 5


def find_categories(cells: Cells, columns: NDArray[np.intp], source: Source) -> list[int]:
    """Those of `columns` that hold a few words or are declared as categories, unless their name suggests an outcome."""
    table, holds = cells.table, cells.holds[columns]
    worded = columns[(holds & NUMERIC == 0) & (holds > 0)].tolist()
    if source.kind is None and 2 * len(worded) > len(columns) and not table.categories:
        _refuse_unknown_codes(cells, worded)
    declared = {i for i, name in enumerate(table.names) if name in table.categories} & set(columns.tolist())
    outcomes = set(find_usual(MAYBE_OUTCOMES, table.names))
    return [i for i in sorted(declared.union(worded) - outcomes) if _has_few_words(cells, i)]


def _words_in(cells: Cells, column: int) -> list[str]:
    """Each row's word in lower case, or "" for a gap."""
    words, is_gap = cells.table.column(column), cells.sorts[cells.table.codes[:, column]] == 0
    keys = {word: label_key(word) for word in set(words)}
    return ["" if gap else keys[word] for word, gap in zip(words, is_gap, strict=True)]


def _has_few_words(cells: Cells, column: int) -> bool:
    """Not ids, dates, measurements with units or the odd remark: most rows have a word, and words recur."""
    words = [word for word in _words_in(cells, column) if word]
    distinct = set(words)
    if cells.table.names[column] in cells.table.categories:
        return len(distinct) <= max(MOST_WORDS, len(words) // 2)
    recur = 2 <= len(distinct) <= min(MOST_WORDS, len(words) // 2)
    return recur and 2 * len(words) > len(cells.table.codes) and any(map(WORD_OR_RANGE.match, distinct))


def _refuse_unknown_codes(cells: Cells, columns: list[int]) -> None:
    """Many columns of the same few words may be genotypes, whose order categories would lose."""
    vocabularies = [set(_words_in(cells, column)) - {""} for column in columns[:100]]
    words = set().union(*vocabularies)
    shared = len(words) <= max(map(len, vocabularies), default=0) + 2 or all(len(word) <= 2 for word in words)
    if len(columns) >= FEWEST_MARKERS and shared and not words <= YES_OR_NO:
        written = sorted({word for column in columns[:100] for word in cells.table.column(column)} - {""})
        raise InputError(
            f"{cells.table.origin} has {len(columns):,} columns of {listed(written, most=6)}. If those are genotypes, "
            "give their values with --codes, as in --codes A=0,H=1,B=2. If they are categories, add --kind continuous."
        )


def indicators(cells: Cells, column: int) -> tuple[list[str], NDArray[np.float64]]:
    """The features' names, and their values: NaN in all of them for a gap."""
    words = np.array(_words_in(cells, column))
    distinct = np.unique(words[words != ""])
    check_size(cells.table.origin, len(words), len(distinct), MAX_CELLS)
    values = np.where((words == "")[:, None], np.nan, words[:, None] == distinct)
    return [f"{cells.table.names[column]}={word}" for word in distinct.tolist()], values
