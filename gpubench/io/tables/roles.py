"""Which column of a table holds the ids, and which others are not features."""

import re

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io import names
from gpubench.io.source import Source
from gpubench.io.tables.categories import find_categories
from gpubench.io.tables.cells import NUMERIC, Cells, Holds
from gpubench.io.tables.features import are_calls, are_pairs

FEWEST_ROWS_TO_JUDGE = 4  # 0, 1, 2 are genotypes
MANY_COLUMNS = 20
WORD_OR_DATE = re.compile(r"[^\W\d]|\D*$|\d+([-/.])\d+\1\d+")


def id_column(cells: Cells, source: Source, taken: set[int]) -> int | None:
    """The column named with --id; else one with a usual name; else the first of distinct words; else row numbers."""
    table = cells.table
    if source.id is not None and (source.labels is None or names.find(source.id, table.names) is not None):
        return table.index_of(source.id, "--id")
    named = [i for i in _named_as_ids(cells) if i not in taken]
    surely = [i for i in named if names.plain(table.names[i]) not in names.ROW_NUMBERS]
    worded = [i for i in np.flatnonzero(cells.holds & Holds.TEXT)[:20].tolist() if _is_mostly_words(cells, i)]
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


def _is_mostly_words(cells: Cells, column: int) -> bool:
    """A few words among numbers, calls or gaps are mistakes."""
    sorts = cells.sorts[cells.table.codes[:, column]]
    return bool(2 * np.count_nonzero(sorts == Holds.TEXT) > len(sorts))


def _row_numbers(cells: Cells) -> list[int]:
    """Columns that count the rows, in any order."""
    rows = len(cells.table.codes)
    if rows < FEWEST_ROWS_TO_JUDGE:
        return []
    whole = _starting_whole(cells, np.flatnonzero(cells.holds & Holds.NUMBER))
    return [i for i in whole.tolist() if (np.diff(np.sort(cells.column(i))) == 1).all()]


def _starting_whole(cells: Cells, columns: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those whose first rows are whole numbers, which spares a look at the whole of most measurements."""
    return columns[(cells.numbers[cells.table.codes[:FEWEST_ROWS_TO_JUDGE, columns]] % 1 == 0).all(axis=0)]


def not_features(cells: Cells, taken: set[int]) -> set[int]:
    """Further ids, row numbers, outcomes and pedigrees."""
    table = cells.table
    aside = {*names.find_usual((*names.OUTCOMES, *names.BOOKKEEPING), table.names), *_named_as_ids(cells)}
    aside |= {*_row_numbers(cells), *(i for i, name in enumerate(table.names) if names.NAMED_AS_ID.search(name))}
    return aside - taken


def categories_and_remarks(cells: Cells, source: Source, taken: set[int]) -> tuple[list[int], set[int]]:
    """Of the columns that are left: those to read as categories, and those to leave out."""
    left = remaining(cells, taken)
    worded = left[(cells.holds[left] & NUMERIC == 0) & (cells.holds[left] & Holds.TEXT > 0)].tolist()
    covariates = set(names.find_usual(names.COVARIATES, cells.table.names)) - taken
    rest = remaining(cells, taken | covariates | set(worded))

    among_markers = source.kind == "genotypes" or _are_markers(cells, rest, source, len(worded))
    categories = [] if among_markers else find_categories(cells, left, source)
    # A marker with a mistyped call is no remark: it must be refused.
    remarks = [i for i in worded if not cells.holds[i] & Holds.PAIR or _is_mostly_words(cells, i)]
    aside = {i for i in remarks if i not in categories and all(map(WORD_OR_DATE.match, cells.table.column(i)))}

    only_calls = len(rest) > 0 and (are_pairs(cells, rest) or are_calls(cells, rest))
    is_genotypes = source.kind == "genotypes" or (only_calls and not (source.kind or source.categories or categories))
    return categories, aside | covariates if is_genotypes else aside


def _are_markers(cells: Cells, columns: NDArray[np.intp], source: Source, worded: int) -> bool:
    """A few columns of 0 and 1 may be any facts. Many are markers, as are many of -1/0/1 or of doses up to 2."""
    if source.categories or len(columns) <= worded:
        return False
    if are_pairs(cells, columns) or (are_calls(cells, columns) and (cells.holds[columns] & Holds.TWO).any()):
        return source.kind is None or len(columns) >= MANY_COLUMNS
    values = cells.numbers[cells.table.codes[:, columns[:200]]]
    values = values[np.isfinite(values)]
    like_markers = np.isin(values, (-9, -1, 0, 1)).all() or (values.min() >= 0 and 1 < values.max() <= 2)
    return len(columns) >= MANY_COLUMNS and bool(like_markers)


def remaining(cells: Cells, taken: set[int]) -> NDArray[np.intp]:
    return np.delete(np.arange(len(cells.table.names)), sorted(taken))


def refuse_numeric_ids(cells: Cells, columns: NDArray[np.intp], has_ids: bool) -> None:
    """Distinct whole numbers may be tags: in the first column of a table with no ids, or sorted anywhere."""
    if len(cells.table.codes) < 12:
        return
    for column in _starting_whole(cells, columns[cells.holds[columns] & Holds.NUMBER > 0]):
        numbers = cells.column(column)
        if (numbers % 1 != 0).any():
            continue
        leads = column == columns[0] and not has_ids and len(np.unique(numbers)) == len(numbers)
        if leads or (np.diff(numbers) > 0).all():
            raise InputError(
                f"{cells.table.origin}: {cells.table.names[column]!r} holds a different whole number for each sample, "
                "as ids do. Name it with --id or --ignore, or add --kind continuous to keep it as a feature."
            )
