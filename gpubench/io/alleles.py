"""Genotypes written as two alleles, turned into counts."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.io.dataset import GAP

NO_ALLELE = frozenset({"", "0", "-", ".", "N", "?", "NA"})
UNKNOWN = "."
BLOCK_CELLS = 2**22


def count_alleles(
    origin: object,
    codes: NDArray[Any],
    pairs: Sequence[tuple[str, str]],
    variants: Sequence[str],
    no_allele: Set[str] = NO_ALLELE,
) -> tuple[NDArray[np.int8], NDArray[np.str_]]:
    """Calls, and each variant's counted and other allele, where `pairs[codes[sample, variant]]` is a genotype.

    The allele later in the alphabet is counted, so AA, AB and BB are 0, 1 and 2. Half a call is a gap.
    """
    letters = [UNKNOWN, *sorted({allele for pair in pairs if no_allele.isdisjoint(pair) for allele in pair})]
    rank = {letter: i for i, letter in enumerate(letters)}
    ranked = [sorted(map(rank.__getitem__, pair)) if no_allele.isdisjoint(pair) else (0, 0) for pair in pairs]
    lower, upper = np.array(ranked, dtype=np.min_scalar_type(len(letters))).reshape(-1, 2).T
    is_ab = set(letters[1:]) <= {"A", "B"} and "B" in rank and "A" in rank

    calls, ranks = np.empty(codes.shape, np.int8), np.empty((codes.shape[1], 2), np.intp)
    step = max(1, BLOCK_CELLS // max(1, len(codes)))
    for start in range(0, codes.shape[1], step):
        block = slice(start, start + step)
        low, high = lower[codes[:, block]], upper[codes[:, block]]
        later = np.full(high.shape[1], rank["B"]) if is_ab else high.max(axis=0, initial=0)
        other = np.where(low == 0, later, low).min(axis=0, initial=len(letters) - 1)
        third = (low > 0) & (((low != later) & (low != other)) | ((high != later) & (high != other)))
        for column in np.flatnonzero(third.any(axis=0))[:1]:
            found = [letters[i] for i in np.union1d(low[:, column], high[:, column]) if i]
            raise InputError(
                f"{origin}: {variants[start + column]!r} has more than two alleles ({listed(found)}). "
                "Correct it, or leave it out with --ignore."
            )
        calls[:, block] = np.where(low == 0, GAP, (low == later).astype(np.int8) + (high == later))
        ranks[block] = np.column_stack([later, np.where(other == later, int(is_ab), other)])
    return calls, np.array(letters)[ranks]


def count_alleles_with_deletions(
    origin: object,
    codes: NDArray[Any],
    pairs: Sequence[tuple[str, str]],
    variants: Sequence[str],
    sites: NDArray[np.bool_],
) -> tuple[NDArray[np.int8], NDArray[np.str_]]:
    """As `count_alleles`, where a dash is an allele at `sites`, and a gap elsewhere."""
    if not sites.any():
        return count_alleles(origin, codes, pairs, variants)
    calls, alleles, names = np.empty(codes.shape, np.int8), np.empty((len(sites), 2), object), np.array(variants)
    for own, no_allele in ((~sites, NO_ALLELE), (sites, NO_ALLELE - {"-"})):
        calls[:, own], alleles[own] = count_alleles(origin, codes[:, own], pairs, names[own].tolist(), no_allele)
    return calls, alleles.astype(str)


def counts_major_allele(calls: NDArray[Any]) -> NDArray[np.bool_]:
    """For each variant. In a tie the first homozygote's allele is the major one, whichever allele is counted."""
    twos, zeros = calls == 2, calls == 0
    excess = twos.sum(axis=0) - zeros.sum(axis=0)
    return (excess > 0) | ((excess == 0) & (twos.argmax(axis=0) < zeros.argmax(axis=0)))


def note_on_many_alleles(alleles: Sequence[Sequence[str]]) -> list[str]:
    sites = sum("," in others for others, _ in alleles)
    return [f"At {counted(sites, 'site')} with several ALT alleles, all of them are counted alike."] if sites else []
