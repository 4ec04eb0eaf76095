"""From the columns that are features to a matrix. Whatever could be read in two ways is refused."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.alleles import count_alleles
from gpubench.io.source import Source
from gpubench.io.tables.cells import CALL, NUMERIC, Cells, Holds

AMONG_CALLS = CALL | Holds.MINUS_ONE | Holds.MINUS_NINE | Holds.NO_CALL
OTHER_GAP_CODES = (5, 9, 99, 999, -99, -999)
NUMBERED_PAIRS = [10 * first + second for first in range(1, 5) for second in range(1, 5)]


def are_pairs(cells: Cells, columns: NDArray[np.intp]) -> bool:
    holds = cells.holds[columns]
    return bool(2 * np.count_nonzero(holds & Holds.PAIR) > np.count_nonzero(holds))


def are_calls(cells: Cells, columns: NDArray[np.intp]) -> bool:
    """Whether the columns hold only calls or, with twos among them, most columns do."""
    holds = cells.holds[columns]
    fits = holds & _all_but(AMONG_CALLS) == 0
    if not (holds[fits] & Holds.TWO).any():
        return bool(fits.all() and not (holds & Holds.MINUS_ONE).any())
    return bool(2 * fits.sum() > len(fits))


class Features(NamedTuple):
    values: NDArray[Any]
    alleles: NDArray[np.str_] | None = None  # where cells name them
    ploidy: int = 2


def read_features(cells: Cells, columns: NDArray[np.intp], source: Source) -> Features:
    if are_pairs(cells, columns):
        _require_only(cells, columns, AMONG_CALLS & ~Holds.TWO | Holds.PAIR, "a pair of alleles")
        _require_no_ones(cells, columns)
        return _allele_counts(cells, columns)
    if source.kind is None:
        _refuse_other_codings(cells, columns)
    if source.kind == "genotypes" or (source.kind is None and are_calls(cells, columns)):
        _require_only(cells, columns, AMONG_CALLS | Holds.NUMBER, "a genotype")
        _require_only(
            cells, columns, AMONG_CALLS, "a genotype", " If the table is not genotypes, add --kind continuous."
        )
        return Features(cells.calls(columns))
    return Features(read_numbers(cells, columns))


def read_numbers(cells: Cells, columns: NDArray[np.intp]) -> NDArray[np.float64]:
    _require_only(cells, columns, NUMERIC, "a number")
    return cells.continuous(columns)


def _allele_counts(cells: Cells, columns: NDArray[np.intp]) -> Features:
    """Calls from pairs such as AG; or from a polyploid's AAAG, a dose of 0 to 4."""
    table = cells.table.take_columns(columns)
    words = {
        code: re.sub("[ /|:]", "", word) for code, word in table.used_words().items() if cells.sorts[code] == Holds.PAIR
    }
    lengths = {len(word) for word in words.values()}
    if len(lengths) > 1 or any(len({*word.upper()}) < len({*word}) for word in words.values()):
        raise InputError(
            f"{table.origin} mixes genotypes such as {listed(sorted(set(words.values())), most=6)}. "
            "Give each its value with --codes, as in --codes AA=0,Aa=1,aa=2."
        )
    letters = [sorted(words.get(code, "").upper()) or [""] for code in range(len(table.words))]
    calls, alleles = count_alleles(table.origin, table.codes, [(own[0], own[-1]) for own in letters], table.names)
    if (ploidy := lengths.pop()) == 2:
        return Features(calls, alleles)
    later = np.array([own.count(own[-1]) for own in letters], float)[table.codes]  # in a heterozygote, the counted one
    return Features(np.select([calls == 0, calls > 0], [0, later], np.nan), alleles, ploidy)


def _all_but(sorts: int) -> int:
    return 0xFF ^ int(sorts)


def _require_only(cells: Cells, columns: NDArray[np.intp], allowed: int, what: str, more: str = "") -> None:
    faulty = columns[cells.holds[columns] & _all_but(allowed) > 0]
    if len(faulty):
        names = [cells.table.names[i] for i in faulty]
        others = f" Other such {cells.table.axes[1]}s: {listed(names[1:])}." if len(names) > 1 else ""
        raise InputError(
            f"{cells.first(_all_but(allowed), faulty[0])}, which is not {what}. Correct it, declare it a gap with "
            f"--gap, give it a value with --codes, or name the {cells.table.axes[1]} with --label, --id, "
            f"--categories or --ignore.{more}{others}"
        )


def _require_no_ones(cells: Cells, columns: NDArray[np.intp]) -> None:
    """Among pairs a zero is PLINK's gap, but a one is out of place."""
    for column in columns[cells.holds[columns] & Holds.ZERO_OR_ONE > 0]:
        for row in np.flatnonzero(cells.column(column) == 1)[:1]:
            raise InputError(
                f"{cells.table.cell(row, column)}, which is not a pair of alleles. Correct it, or use --ignore."
            )


def _refuse_other_codings(cells: Cells, columns: NDArray[np.intp]) -> None:
    """Numbered alleles are not continuous, nor are calls with one more number among them, such as BLUPF90's 5."""
    holds = cells.holds[columns]
    suspects = columns[holds & Holds.NUMBER > 0]
    if not len(suspects):
        return
    used = np.zeros(len(cells.numbers), bool)
    used[cells.table.codes[:, suspects]] = True
    numbers, cell = cells.numbers[used & (cells.sorts == Holds.NUMBER)], cells.first(Holds.NUMBER, suspects[0])
    if (holds & Holds.TWO).any() and numbers[0] in OTHER_GAP_CODES and (numbers == numbers[0]).all():
        raise InputError(
            f"{cell} among genotypes. If that marks a missing call, add --gap={numbers[0]:g}; if it is a value, add "
            "--kind continuous."
        )
    if len(suspects) == len(columns) and np.isin(numbers, NUMBERED_PAIRS).all():
        raise InputError(
            f"{cell}, like a pair of numbered alleles. Give their values, as in --codes 11=0,12=1,22=2; if they are "
            "measurements, add --kind continuous."
        )


def refuse_stray_phenotypes(cells: Cells, columns: NDArray[np.intp]) -> None:
    """A two-valued column with a word for a name, before or after numbered markers, may be a phenotype."""
    numbered = np.flatnonzero([bool(re.search(r"\d", cells.table.names[i])) for i in columns])
    if 2 * len(numbered) <= len(columns):
        return
    edges = [*columns[: numbered[0]], *columns[numbered[-1] + 1 :]]
    strays = [cells.table.names[i] for i in edges if len({0, 1, 2}.intersection(cells.column(i))) == 2]
    if strays:
        raise InputError(
            f"{cells.table.origin}: {listed(strays)} may be a phenotype rather than a marker. Leave it out with "
            "--ignore, or add --kind genotypes to keep it."
        )
