"""Families from markers alone: average linkage on the genomic relationship, cut between half and full sibs.

Two samples' relationship is 1 - (their squared distance) / (the sum of their spreads), where a spread is a sample's
squared distance from the mean genotype. It is about 0 for strangers, 0.5 for full sibs or a parent, and 1 for copies.
"""

from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.threads import blocks, parallel_map
from gpubench.data.relatives.rows import by_rows, gaps_as_zero

CUT = 0.35
MOST_NOISE = CUT / 4  # the spread of strangers' relationships
SAMPLED_ROWS, ANCESTRIES, LEAST_LEFT = 300, 5, 0.6
ALLOWED_INBREEDING = 1.15  # a spread over the count of heterozygous calls
INBRED = 0.25  # the same ratio, turned over, below which a sample is an inbred line
TILE_ROWS = 768

Floats = NDArray[np.float32]


def can_show_kinship(values: NDArray[Any]) -> bool:
    """Whether strangers' relationships lie close to 0. With few markers, or one region's, they scatter widely.

    Breeds scatter them too, so they get a second look without the main axes of ancestry.
    """
    centred = _centred(values[:: -(-len(values) // SAMPLED_ROWS)])
    products = (centred @ centred.T).astype("f8")
    if len(products) < 4 * ANCESTRIES or not products.any():
        return False
    sizes, axes = (own[..., -ANCESTRIES:] for own in np.linalg.eigh(products))
    rest = products - (axes * sizes) @ axes.T
    # In one small region those axes hold most of the variance, and the rest is rare variants.
    is_genome_wide = np.trace(rest) >= LEAST_LEFT * np.trace(products)
    return min(_noise(products), _noise(rest) if is_genome_wide else 1) <= MOST_NOISE


def _noise(products: NDArray[np.float64]) -> float:
    """As a standard deviation, but from the median, which the related pairs do not move."""
    pairs = products[np.triu_indices(len(products), 1)] / np.median(products.diagonal()).clip(1e-9)
    return float(1.4826 * np.median(np.abs(pairs - np.median(pairs))))


def kin_clusters(values: NDArray[Any], chosen: NDArray[np.bool_], ploidy: int) -> NDArray[np.intp]:
    """A number for each of the `chosen` rows. A gap is NaN."""
    points = _centred(values) if chosen.all() else _centred(values)[chosen]
    spread = lengths = np.einsum("ij,ij->i", points, points)
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if ploidy == 2 and highest - lowest > 1:
        # Members of one breed are close, next to the mean of several. Heterozygosity, as in the KING estimator, says
        # how far apart strangers of a sample's own breed would be. An inbred line has none to go by.
        heterozygous = by_rows(lambda own: (np.abs(own - (lowest + highest) / 2) < 0.5).sum(axis=1), values)[chosen]
        spread = np.where(heterozygous < INBRED * lengths, lengths, lengths.clip(0, ALLOWED_INBREEDING * heterozygous))
    return _average_linkage(points, (((1 - CUT) * spread - lengths) / 2).astype("f4"))


def _centred(values: NDArray[Any]) -> Floats:
    mean = pd.DataFrame(values[:: -(-len(values) // 2000)]).mean().to_numpy("f4")
    return by_rows(lambda own: gaps_as_zero((own - mean).astype("f4", copy=False)), values)


def _average_linkage(points: Floats, offsets: Floats) -> NDArray[np.intp]:
    """Two rows are over the cut where their product and their two offsets sum to more than 0.

    That is linear in each row, so two clusters' mean over all pairs follows from their mean rows, and no matrix of
    pairs is held. Each round joins the clusters that are each other's nearest, as joining one pair at a time would.
    """
    cluster, sizes = np.arange(len(points)), np.ones(len(points), "f4")
    open_ = cluster.copy()  # the clusters that may yet be joined
    while len(open_) > 1:
        nearest, margin = _nearest(points if len(open_) == len(points) else points[open_], offsets[open_])
        places = np.arange(len(open_))
        first = places[(nearest[nearest] == places) & (places < nearest) & (margin > 0)]
        if not len(first) and margin.max() > 0:  # rounding can break a tie differently for the two of a pair
            first = margin.argmax(axis=0, keepdims=True)
        kept, absorbed = open_[first], open_[nearest[first]]
        share = sizes[absorbed] / (sizes[kept] + sizes[absorbed])
        points[kept] += share[:, None] * (points[absorbed] - points[kept])
        offsets[kept] += share * (offsets[absorbed] - offsets[kept])
        sizes[kept] += sizes[absorbed]
        renamed = np.arange(len(points))
        renamed[absorbed] = kept
        cluster, open_ = renamed[cluster], np.setdiff1d(open_[margin > 0], absorbed)
    return cluster


def _nearest(points: Floats, offsets: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each row's nearest other, and how far that is over the cut; or a margin of 0 if none is."""
    tiles = combinations_with_replacement(blocks(len(points), TILE_ROWS), 2)
    nearest, margin = np.arange(len(points)), np.zeros(len(points), "f4")
    for sides in parallel_map(partial(_nearest_between, points, offsets), tiles):  # so the earliest takes a tie
        for rows, others, margins in sides:
            closer = margins > margin[rows]
            nearest[rows[closer]], margin[rows[closer]] = others[closer], margins[closer]
    return nearest, margin


def _nearest_between(points: Floats, offsets: Floats, tiles: tuple[slice, slice]) -> list[tuple[Any, Any, Floats]]:
    """One product serves both tiles. For each: its rows that are over the cut, their nearest, and the margins."""
    first, second = tiles
    margins = points[first] @ points[second].T
    margins += offsets[first, None] + offsets[second]
    if first == second:
        np.fill_diagonal(margins, -np.inf)
    sides = []
    for own, other, lines in ((first, second, margins), (second, first, margins.T)):
        over = np.flatnonzero((highest := lines.max(axis=1)) > 0)
        sides.append((own.start + over, other.start + lines[over].argmax(axis=1), highest[over]))
    return sides
