"""Which column of a table holds the ids, and which others are not features."""

import re

import numpy as np
from numpy.typing import NDArray

from gpubench.errors import InputError
from gpubench.io import names
from gpubench.io.source import Source
from gpubench.io.tables.cells import Cells, Holds
from gpubench.io.tables.features import are_calls, are_pairs

FEWEST_ROWS_TO_JUDGE = 4  # 0, 1, 2 are genotypes
WORD_OR_DATE = re.compile(r"[^\W\d]|\D*$|\d+([-/.])\d+\1\d+")


def id_column(cells: Cells, source: Source, taken: set[int]) -> int | None:
    """The column named with --id; else one with a usual name; else the first of distinct words; else row numbers."""
    table = cells.table
    if source.id is not None and (source.labels is None or names.find(source.id, table.names) is not None):
        return table.index_of(source.id, "--id")
    named = [i for i in _named_as_ids(cells) if i not in taken]
    surely = [i for i in named if names.plain(table.names[i]) not in names.ROW_NUMBERS]
    worded = [i for i in np.flatnonzero(cells.holds & Holds.TEXT)[:20].tolist() if _is_worded_id(cells, i)]
    ranked = [i for i in surely or (*worded, *named, *_row_numbers(cells)) if i not in taken]
    # A column that is surely the ids is returned even if they repeat, so that the repeat is refused.
    return next((i for i in ranked if not names.repeated(table.column(i))), surely[0] if surely else None)


def _named_as_ids(cells: Cells) -> list[int]:
    table = cells.table
    usual = [i for i in names.find_usual(names.SAMPLE_IDS, table.names) if _could_be_id(cells, i)]
    suffixed = [i for i, name in enumerate(table.names) if names.NAMED_AS_ID.search(name)]
    return [*usual, *range(table.index_columns), *(i for i in suffixed if not names.repeated(table.column(i)))]


def _could_be_id(cells: Cells, column: int) -> bool:
    """Fractions are measurements, whatever the column is called: NO is also a gas."""
    numbers = cells.column(column)
    is_measured = np.isfinite(numbers).all() and (numbers % 1 != 0).any()
    return not is_measured or names.plain(cells.table.names[column]).endswith(("id", "sample"))


def _is_worded_id(cells: Cells, column: int) -> bool:
    """A few words among numbers or gaps are mistakes, not ids."""
    sorts = cells.sorts[cells.table.codes[:, column]]
    return bool(2 * np.count_nonzero(sorts == Holds.TEXT) > len(sorts))


def _row_numbers(cells: Cells) -> list[int]:
    """Columns that count the rows, in any order."""
    rows = len(cells.table.codes)
    if rows < FEWEST_ROWS_TO_JUDGE:
        return []
    numeric = np.flatnonzero(cells.holds & Holds.NUMBER)
    whole = numeric[(cells.numbers[cells.table.codes[:FEWEST_ROWS_TO_JUDGE, numeric]] % 1 == 0).all(axis=0)]
    return [i for i in whole.tolist() if (np.diff(np.sort(cells.column(i))) == 1).all()]


def not_features(cells: Cells, source: Source, taken: set[int]) -> list[int]:
    """Further ids, row numbers, outcomes, pedigrees and remarks. Among genotypes, also covariates such as sex."""
    table = cells.table
    aside = {*names.find_usual((*names.OUTCOMES, *names.BOOKKEEPING), table.names), *_named_as_ids(cells)}
    aside |= {*_row_numbers(cells), *(i for i, name in enumerate(table.names) if names.NAMED_AS_ID.search(name))}
    aside |= _remarks(cells, remaining(cells, taken | aside))
    covariates = set(names.find_usual(names.COVARIATES, table.names))
    rest = remaining(cells, taken | aside | covariates)
    holds_genotypes = len(rest) > 0 and (are_pairs(cells, rest) or are_calls(cells, rest))
    if source.kind == "genotypes" or (source.kind is None and holds_genotypes):
        aside |= covariates
    return sorted(aside - taken)


def _remarks(cells: Cells, columns: NDArray[np.intp]) -> set[int]:
    """Columns of words, and not of numbers with units. Where most are such, they are features in an unknown code."""
    texts = columns[np.isin(cells.holds[columns], (Holds.TEXT, Holds.TEXT | Holds.NO_CALL))].tolist()
    if 2 * len(texts) > len(columns):
        return set()
    return {i for i in texts if all(WORD_OR_DATE.match(word) for word in cells.table.column(i))}


def remaining(cells: Cells, taken: set[int]) -> NDArray[np.intp]:
    return np.delete(np.arange(len(cells.table.names)), sorted(taken))


def refuse_numeric_ids(cells: Cells, columns: NDArray[np.intp], has_ids: bool) -> None:
    """Distinct whole numbers may be tags: in the first column of a table with no ids, or sorted anywhere."""
    if len(cells.table.codes) < 12:
        return
    for column in columns[cells.holds[columns] & Holds.NUMBER > 0]:
        numbers = cells.column(column)
        if (numbers % 1 != 0).any():
            continue
        leads = column == columns[0] and not has_ids and len(np.unique(numbers)) == len(numbers)
        if leads or (np.diff(numbers) > 0).all():
            raise InputError(
                f"{cells.table.origin}: {cells.table.names[column]!r} holds a different whole number for each sample, "
                "as ids do. Name it with --id or --ignore, or add --kind continuous to keep it as a feature."
            )
