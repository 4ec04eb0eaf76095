"""Bringing one dataset's features into line with another's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpubench.dataset import GAP, Dataset
from gpubench.errors import InputError
from gpubench.io.wording import listed

UNSEEN = ("", "0", ".")  # what files write for an allele that none of their samples has


def aligned(origin: str, table: Dataset, reference: Dataset) -> Dataset:
    """`table` with the reference's features, in its order and counting its alleles. One that is missing is all gaps."""
    places = pd.Index(table.features).get_indexer(reference.features)
    values, gap = table.values.take(places, axis=1), GAP if table.is_genotypes else np.nan
    if table.alleles is not None and reference.alleles is not None:
        swapped = _swapped(origin, table.alleles[places], reference, places >= 0)
        values[:, swapped] = np.where(values[:, swapped] == gap, gap, 2 - values[:, swapped])
    values[:, places < 0] = gap
    return replace(table, features=reference.features, values=values, alleles=reference.alleles)


def _swapped(origin: str, alleles: np.ndarray, reference: Dataset, present: np.ndarray) -> np.ndarray:
    assert reference.alleles is not None
    own, theirs = np.char.upper(alleles), np.char.upper(reference.alleles)

    def fits(pairs: np.ndarray) -> np.ndarray:
        """Each allele is the reference's, or is unseen on one side and not the other allele there."""
        unseen = np.isin(pairs, UNSEEN) | np.isin(theirs, UNSEEN)
        crossed = (pairs == theirs[:, ::-1]) & ~np.isin(pairs, UNSEEN)
        return ((pairs == theirs) | (unseen & ~crossed)).all(axis=1)

    same, swapped = fits(own), fits(own[:, ::-1])
    if len(clashes := np.flatnonzero(present & ~same & ~swapped)):
        first = clashes[0]
        raise InputError(
            f"{origin} has other alleles at {listed(reference.features[clashes])}: {'/'.join(own[first])} where "
            f"{'/'.join(theirs[first])} is expected. Export it on the same strand and genome build."
        )
    return swapped & ~same
