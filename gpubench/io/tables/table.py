"""A table held as small codes into a list of its words, so that wide genotype tables stay small and quick."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpubench._utils.errors import MissingColumnError
from gpubench._utils.wording import choices
from gpubench.io.limits import check_table
from gpubench.io.names import find, tidy

BLOCK_CELLS = 2**17  # the table of a block's distinct cells stays in cache


@dataclass(frozen=True, eq=False)
class Table:
    """The cell in row i and column j is `words[codes[i, j]]`. A word may be listed more than once.

    A number with a fraction that came as a number is not spelt out: its word is empty, and `fractions` holds it.
    """

    origin: str
    names: list[str]
    codes: NDArray[Any]
    words: pa.Array
    places: Sequence[Any]  # what the user calls each row: its number in the file
    index_columns: int = 0  # how many of the first columns were a frame's index
    axes: tuple[str, str] = ("row", "column")
    decimal_comma: bool = False  # true where the file's form settles that 1,234 is a fraction
    notes: tuple[str, ...] = ()
    fractions: NDArray[np.float64] | None = None  # for each word; NaN where it is spelt out
    categories: tuple[str, ...] = ()  # the columns that the file or frame declares to be categories

    def column(self, index: int) -> list[str]:
        return [tidy(word) for word in self._spelt(self.codes[:, index])]

    def word(self, row: int, column: int) -> str:
        return self._spelt(self.codes[row, [column]])[0]

    def used_words(self) -> dict[int, str]:
        """By code. A table that was cut from a larger one still lists the larger one's."""
        used = np.zeros(len(self.words), bool)
        used[self.codes] = True
        return dict(zip((codes := np.flatnonzero(used)).tolist(), self._spelt(codes), strict=True))

    def _spelt(self, codes: NDArray[Any]) -> list[str]:
        words = self.words.take(codes)
        if self.fractions is not None:
            words = pc.coalesce(pa.array(self.fractions[codes], from_pandas=True).cast(words.type), words)
        return words.to_pylist()

    def index_of(self, name: str, option: str) -> int:
        index = find(name, self.names)
        if index is None:
            raise MissingColumnError(f"{self.origin} has no column {name!r} for {option}. {choices(name, self.names)}")
        return index

    def take_columns(self, columns: Sequence[int] | NDArray[np.intp]) -> Self:
        return replace(self, names=[self.names[i] for i in columns], codes=self.codes[:, columns], index_columns=0)

    def transposed(self, names: list[str]) -> Self:
        """Rows as columns with these `names`, after a first column that holds the old column names."""
        old_names = np.arange(len(self.names)) + len(self.words)
        codes = np.vstack([old_names.astype(np.min_scalar_type(old_names.max())), self.codes]).T
        words = pa.concat_arrays([self.words, pa.array(self.names, pa.large_string())])
        places = [repr(name) for name in self.names]
        fractions = None if self.fractions is None else np.append(self.fractions, np.full(len(self.names), np.nan))
        turned = replace(self, names=["sample", *names], codes=codes, places=places, axes=self.axes[::-1])
        return replace(turned, words=words, fractions=fractions)

    def cell(self, row: int, column: int) -> str:
        """Where a cell is and what it holds, to start a message with."""
        place = f"{self.axes[0]} {self.places[row]}, {self.axes[1]} {self.names[column]!r}"
        return f"{self.origin}, {place} holds {self.word(row, column)[:60]!r}"


class Encoder:
    """Gives codes to cells, a block at a time, and keeps their words."""

    def __init__(self) -> None:
        self._words = [pa.array([], pa.large_string())]
        self._fractions: list[tuple[int, NDArray[np.float64]]] = []
        self._count = 0

    def encode(self, cells: pa.Array) -> NDArray[Any]:
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        distinct = encoded.dictionary
        if pa.types.is_floating(distinct.type):
            numbers = distinct.to_numpy(zero_copy_only=False)
            is_fraction = np.rint(numbers) != numbers
            self._fractions.append((self._count, np.where(is_fraction, numbers, np.nan)))
            distinct = pa.array(numbers, mask=is_fraction)
        self._words.append(pc.utf8_trim_whitespace(distinct.cast(pa.large_string()).fill_null("")))
        first, self._count = self._count, self._count + len(encoded.dictionary)
        code = np.min_scalar_type(self._count)
        return encoded.indices.to_numpy().astype(code) + code.type(first)

    def fractions(self) -> NDArray[np.float64]:
        fractions = np.full(self._count, np.nan)
        for first, block in self._fractions:
            fractions[first : first + len(block)] = block
        return fractions

    def words(self) -> pa.Array:
        return pa.concat_arrays(self._words)


def encode_rows(origin: object, rows: Iterable[Sequence[str]], width: int) -> tuple[NDArray[Any], pa.Array]:
    """The codes and words of rows that all have `width` cells."""
    if not width:
        return np.empty((sum(1 for _ in rows), 0), np.uint8), Encoder().words()
    encoder, blocks, count = Encoder(), [np.empty((0, width), np.uint8)], 0
    for cells in _blocks(rows):
        check_table(origin, count := count + len(cells) // width, width)
        blocks.append(encoder.encode(pa.array(cells, pa.large_string())).reshape(-1, width))
    return np.concatenate(blocks), encoder.words()


def _blocks(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    cells: list[str] = []
    for row in rows:
        cells += row
        if len(cells) >= BLOCK_CELLS:
            yield cells
            cells = []
    if cells:
        yield cells
