"""Bringing one dataset's features into line with another's."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.dataset import GAP, Dataset

OF_FEATURES = ("alleles", "chromosomes", "positions")
UNSEEN = ("", "0", ".")  # what files write for an allele that none of their samples has


def aligned(origin: str, table: Dataset, reference: Dataset) -> Dataset:
    """`table` with the reference's features, in its order and counting its alleles. One that is missing is all gaps."""
    table = with_words_of(reference, table)
    places = places_in(table, reference)
    values, gap = table.values.take(places, axis=1), GAP if table.is_genotypes else np.nan
    if table.alleles is not None and reference.alleles is not None:
        swapped = _swapped(origin, table.alleles[places], reference, places >= 0)
        values[:, swapped] = np.where(values[:, swapped] == gap, gap, table.ploidy - values[:, swapped])
    values[:, places < 0] = gap
    return replace(
        table, features=reference.features, values=values, **{name: getattr(reference, name) for name in OF_FEATURES}
    )


def with_words_of(reference: Dataset, table: Dataset) -> Dataset:
    """`table` with a feature of zeros for each word of the reference's categories that none of its rows has."""
    for name in reference.categories:
        own = np.flatnonzero(np.char.startswith(table.features, f"{name}="))
        lacking = np.setdiff1d(reference.features[reference.columns_of[name]], table.features)
        if len(lacking) and (len(own) or name in table.categories):  # with no features of its own, it is all gaps
            zeros = np.where(table.gaps()[:, own].all(axis=1, keepdims=True), np.nan, np.zeros(len(lacking)))
            numbers = table.with_nan()
            table = replace(table, features=np.append(table.features, lacking), values=np.hstack([numbers, zeros]))
    return table


def places_in(table: Dataset, reference: Dataset) -> NDArray[np.intp]:
    """Where each of the reference's features is in `table`, or -1.

    Records that share a name are numbered in their file's order, as `name#2`. So those are matched by their alleles.
    """
    places = pd.Index(table.features).get_indexer(reference.features)
    if table.alleles is None or reference.alleles is None:
        return places
    own, theirs = (np.char.partition(side.features, "#")[:, 0] for side in (table, reference))
    shared = np.union1d(own[own != table.features], theirs[theirs != reference.features])
    records: dict[tuple[str, ...], list[int]] = {}
    for place in np.flatnonzero(np.isin(own, shared)).tolist():
        records.setdefault((own[place], *sorted(np.char.upper(table.alleles[place]))), []).append(place)
    unmatched = []
    for feature in np.flatnonzero(np.isin(theirs, shared)):
        if alike := records.get((theirs[feature], *sorted(np.char.upper(reference.alleles[feature])))):
            places[feature] = alike.pop(0)
        else:
            unmatched.append(feature)
    # One whose alleles are only partly known may still be the record of its own name, if no other has taken that.
    free = [place for left in records.values() for place in left if np.isin(table.alleles[place], UNSEEN).any()]
    places[unmatched] = np.where(np.isin(places[unmatched], free), places[unmatched], -1)
    return places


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
