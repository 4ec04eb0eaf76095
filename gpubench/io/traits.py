"""From the text of a label column to the values of a continuous trait."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.io.label_column import Column, Labels
from gpubench.io.names import label_key
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS, may_be_thousands, parse_numbers

NO_VALUE = (*GAP_WORDS, "unknown", "missing", "untested", "-")
MISSING_CODES = (-9, -99, -999, -9999, 99, 999, 9999)
SIZES = (1e-30, 1e30)  # of the range; solvers square it


def numbers_in(words: Sequence[str]) -> NDArray[np.float64]:
    """NaN for a word that is no finite number."""
    return parse_numbers(pa.array([word.replace("\N{MINUS SIGN}", "-") for word in words], pa.large_string()), {})


def trait_values(column: Column, source: Source, may_be_constant: bool = False) -> Labels:
    values, keys = numbers_in(column.words), [label_key(word) for word in column.words]
    is_given = ~np.isin(keys, [*NO_VALUE, *map(label_key, source.unlabelled)])
    is_given &= ~np.isin(values, numbers_in(source.unlabelled))
    _refuse_text(column, is_given & np.isnan(values))
    for row in np.flatnonzero(may_be_thousands(pa.array(column.words), values, column.decimal_comma))[:1]:
        raise InputError(
            f"{column.holding(row)}, which may be a fraction or thousands. "
            "Save it with one decimal mark and no thousands separator."
        )
    codes = _missing_codes(values[is_given], column.from_plink)
    notes = [f"In the trait, {code} is taken to mean no value." for code in codes]
    is_given &= ~np.isin(values, codes)
    if not may_be_constant:
        _check_spread(column, values[is_given])
    return Labels(np.where(is_given, values, np.nan), is_given, (), tuple(notes))


def _refuse_text(column: Column, is_text: NDArray[np.bool_]) -> None:
    for row in np.flatnonzero(is_text)[:1]:
        is_infinite = label_key(column.words[row]).lstrip("+-") in ("inf", "infinity", "\N{INFINITY}")
        others = f" {counted(int(is_text.sum()) - 1, 'other sample')} too." if is_text.sum() > 1 else ""
        words = dict.fromkeys(np.array(column.words)[is_text].tolist())
        raise InputError(
            f"{column.holding(row)}, which is {'infinite' if is_infinite else 'text, and no finite number'}.{others} "
            f"A trait needs numbers: correct {listed(words, most=3)}, or list what means no value with --unlabelled."
        )


def _missing_codes(values: NDArray[np.float64], from_plink: bool) -> list[int]:
    """-9 is a temperature too. It is a code where it lies far from the rest, or is much commoner than any of them."""
    others, counts = np.unique(values[~np.isin(values, MISSING_CODES)], return_counts=True)
    if not len(others):
        return []
    reach = np.ptp(others) / 2

    def is_code(code: int) -> bool:
        is_far = code < others[0] - reach or code > others[-1] + reach or code < 0 <= others[0]
        return is_far or (values == code).sum() >= 3 * counts.max() or (from_plink and code == -9)

    return [code for code in MISSING_CODES if code in values and is_code(code)]


def _check_spread(column: Column, values: NDArray[np.float64]) -> None:
    if len(np.unique(values)) < 2:
        found = (
            f"is constant: every sample has {values[0]:g}" if len(values) else "has no values among the samples read"
        )
        raise InputError(f"{column.where} {found}. There is nothing to predict: check the column.")
    if not SIZES[0] < np.ptp(values / 2) < SIZES[1]:
        raise InputError(
            f"{column.where} runs from {values.min():g} to {values.max():g}, and its range must lie between "
            f"{SIZES[0]:g} and {SIZES[1]:g}. Correct any wild value, or give it in other units."
        )
