"""What a table's cells mean: calls, pairs of alleles, numbers or gaps."""

from collections.abc import Mapping, Sequence
from enum import IntFlag, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io.dataset import GAP
from gpubench.io.tables.table import Table

GAP_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "--", "?", "undef")
NO_CALL = r"(?i)^(-|00|NC|[-.N0] ?[-.N0]|[-.N][/|:][-.N]|[ACGTBID1][ /|:]?[-.N]|[-.N][ /|:]?[ACGTBID]|\.[/|][01])$"
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
LOCAL_NUMBER = r"^[-+\x{2212}]?(\d*[.,]\d+|\d+)([eE][-+\x{2212}]?\d+)?$"  # with a decimal comma, or a true minus sign
THOUSANDS = r"^[-+\x{2212}]?[1-9]\d{0,2}[.,]\d{3}$"
PAIR = r"(?i)^[ACGTBID][ /|:]?[ACGTBID]$"
POLYPLOID = r"^([AB]{3,8}|[AC]{3,8}|[AG]{3,8}|[AT]{3,8}|[CG]{3,8}|[CT]{3,8}|[GT]{3,8})$"
VCF_CALLS = {f"{a}{bar}{b}": a + b for a in (0, 1) for b in (0, 1) for bar in "/|"}


class Holds(IntFlag):
    """The sorts of cell. A plain gap is none of them."""

    ZERO_OR_ONE = auto()
    TWO = auto()
    MINUS_ONE = auto()  # a gap among calls, if twos rule out the coding -1/0/1
    MINUS_NINE = auto()  # a gap among calls, and a value otherwise
    NUMBER = auto()
    PAIR = auto()  # or a polyploid's alleles
    NO_CALL = auto()  # a gap among calls, and text otherwise
    TEXT = auto()


CALL = Holds.ZERO_OR_ONE | Holds.TWO
NUMERIC = CALL | Holds.MINUS_ONE | Holds.MINUS_NINE | Holds.NUMBER


class Cells:
    """A table's words, each sorted and, where it is a number, parsed. `holds` says what each column has in it."""

    def __init__(self, table: Table, gaps: Sequence[str] = (), codes: Mapping[str, float] = {}) -> None:
        self.table = table
        self.numbers = np.full(len(table.words), np.nan) if table.fractions is None else table.fractions.copy()
        self.sorts, spelt = np.full(len(table.words), Holds.NUMBER, np.uint8), np.isnan(self.numbers)
        self.sorts[np.isin(self.numbers, parse_numbers(pa.array(gaps, pa.large_string())))] = 0
        words = table.words.filter(spelt)
        self.numbers[spelt] = numbers = _recoded(words, parse_numbers(words), codes)
        self.sorts[spelt] = _sort_words(words, numbers, gaps, codes)
        self.numbers[self.sorts == 0] = np.nan
        self.holds = np.bitwise_or.reduce(self.sorts[table.codes], axis=0)

    def column(self, index: int) -> NDArray[np.float64]:
        return self.numbers[self.table.codes[:, index]]

    def first(self, sorts: int, column: int) -> str:
        """The first cell of these sorts in a column, to start a message with."""
        return self.table.cell(int(np.argmax(self.sorts[self.table.codes[:, column]] & sorts > 0)), column)

    def continuous(self, columns: NDArray[np.intp]) -> NDArray[np.float64]:
        self._refuse_doubtful(columns)
        return self.numbers[self.table.codes[:, columns]]

    def calls(self, columns: NDArray[np.intp]) -> NDArray[np.int8]:
        self._refuse_doubtful(columns)
        return np.where(self.sorts & CALL, self.numbers, GAP).astype(np.int8)[self.table.codes[:, columns]]

    def _refuse_doubtful(self, columns: NDArray[np.intp]) -> None:
        doubtful = may_be_thousands(self.table.words, self.numbers, self.table.decimal_comma)
        for row, column in np.argwhere(doubtful[self.table.codes[:, columns]])[:1] if doubtful.any() else ():
            raise InputError(
                f"{self.table.cell(row, columns[column])}, which may be a fraction or thousands. "
                "Save the table with one decimal mark and no thousands separator."
            )


def _matches(words: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)


def parse_numbers(words: pa.Array, codes: Mapping[str, float] = VCF_CALLS) -> NDArray[np.float64]:
    """NaN for a word that is no finite number."""
    numbers, is_number = np.full(len(words), np.nan), _matches(words, NUMBER)
    numbers[is_number] = words.filter(is_number).cast(pa.float64()).to_numpy()
    others = np.flatnonzero(~is_number)
    local = others[_matches(words.take(others), LOCAL_NUMBER)]
    plain = pc.replace_substring(pc.replace_substring(words.take(local), ",", "."), "\N{MINUS SIGN}", "-")
    numbers[local] = plain.cast(pa.float64()).to_numpy()
    numbers[others] = _decoded(words.take(others), numbers[others], codes)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _recoded(words: pa.Array, numbers: NDArray[np.float64], codes: Mapping[str, float]) -> NDArray[np.float64]:
    """A code that is a number stands for that number however it is spelt: 2 or 2.0."""
    keys, recoded = parse_numbers(pa.array(list(codes), pa.large_string())), numbers.copy()
    for key, value in zip(keys, codes.values(), strict=True):
        recoded[numbers == key] = value
    return _decoded(words, recoded, codes)


def _decoded(words: pa.Array, numbers: NDArray[np.float64], codes: Mapping[str, float]) -> NDArray[np.float64]:
    """`numbers`, but for the words that `codes` gives a value."""
    if codes:
        places = pc.index_in(words, pa.array(list(codes), pa.large_string())).fill_null(-1).to_numpy()
        numbers[places >= 0] = np.array(list(codes.values()))[places[places >= 0]]
    return numbers


def may_be_thousands(words: pa.Array, numbers: NDArray[np.float64], decimal_comma: bool) -> NDArray[np.bool_]:
    """The words such as 1,234 or 1.234 whose mark may stand between thousands. Only decimal commas cast doubt."""
    has_comma = ~np.isnan(numbers) & pc.match_substring(words, ",").to_numpy(zero_copy_only=False)
    if not has_comma.any():
        return has_comma
    could_be_thousands = _matches(words, THOUSANDS)
    comma_is_decimal = decimal_comma or not could_be_thousands[has_comma].all()
    return could_be_thousands & (has_comma != comma_is_decimal)


def _sort_words(
    words: pa.Array, numbers: NDArray[np.float64], gaps: Sequence[str], codes: Mapping[str, float]
) -> NDArray[Any]:
    sorts = np.select(
        [(numbers == 0) | (numbers == 1), numbers == 2, numbers == -1, numbers == -9, ~np.isnan(numbers)],
        [Holds.ZERO_OR_ONE, Holds.TWO, Holds.MINUS_ONE, Holds.MINUS_NINE, Holds.NUMBER],
        Holds.TEXT,
    ).astype(np.uint8)
    text = np.flatnonzero(sorts == Holds.TEXT)
    sorts[text[_matches(words.take(text), f"({PAIR})|{POLYPLOID}")]] = Holds.PAIR
    sorts[text[_matches(words.take(text), NO_CALL)]] = Holds.NO_CALL
    gap_words = pa.array({*GAP_WORDS, *map(str.lower, gaps)} - {*map(str.lower, codes)}, pa.large_string())
    sorts[pc.is_in(pc.utf8_lower(words), gap_words).to_numpy(zero_copy_only=False)] = 0
    return sorts
