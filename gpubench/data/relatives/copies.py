"""Copies and near-copies of a sample, told from the likeness that chance gives.

Sort a sample's neighbours by distance. In data of dimension d, the chance that one lies within a share r of the next
one's distance is about r to the power d. Copies show as a jump in those distances that is too large for chance. A table
of three 0/1 columns has many equal rows but no such jump, and neither has one small region of a genome.
"""

import hashlib
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.threads import blocks, parallel_map
from gpubench.data.relatives.graph import linked
from gpubench.data.relatives.rows import ROWS_AT_ONCE, by_rows, gaps_as_zero

NEIGHBOURS = 32  # the nearer half may be copies; the further half gives the dimension
FEWEST_ROWS = 10  # distinct ones
NEAR = 0.25  # a copy's squared distance is at most this share of its next neighbour's, and of the usual one
FALSE_DISCOVERIES = 0.01
PART_ROWS, PARTITIONS = 4096, 3  # a larger table is searched in parts of like rows, cut afresh this many times
ROUNDING = 1e-5  # of a squared distance in float32, as a share of the row's squared length
SAMPLED_ROWS, TILE_ROWS = 500, 512

Floats = NDArray[np.float32]


def find_copies(values: NDArray[Any], is_markers: bool) -> NDArray[np.intp]:
    """A number for each row, which its copies share. A gap is NaN."""
    distinct = pd.factorize(by_rows(_digests, values))[0]
    _, first, repeats = np.unique(distinct, return_index=True, return_counts=True)
    points, resolution = _points(values if len(first) == len(values) else values[first], is_markers)
    if len(first) < FEWEST_ROWS or not points.shape[1]:
        return np.arange(len(values))
    generators = map(np.random.default_rng, range(PARTITIONS if len(points) > PART_ROWS else 1))
    parts = [part for generator in generators for part in _parts(points, np.arange(len(points)), generator)]

    def pairs_in(part: NDArray[np.intp]) -> NDArray[np.intp]:
        return part[_copies_among(points[part], repeats[part] > 1, resolution)]

    own, other = np.hstack(parallel_map(pairs_in, parts))
    has_copies = np.isin(distinct, np.append(own, other))
    return np.where(has_copies, linked(len(points), own, other)[distinct], len(points) + np.arange(len(values)))


def _digests(values: NDArray[Any]) -> NDArray[np.object_]:
    """Equal for equal rows. Adding 0 clears the sign of -0."""
    return np.array([hashlib.sha256(row).digest() for row in np.add(values, 0, order="C")], object)


def _points(values: NDArray[Any], is_markers: bool) -> tuple[Floats, float]:
    """The rows, centred and with gaps at the centre; and what is added to every squared distance between them.

    Rows that agree in coarse values may differ by less than a step, so that addition is half a squared step.
    """
    sample = pd.DataFrame(values[:: -(-len(values) // SAMPLED_ROWS)])
    with np.errstate(all="ignore"):
        if is_markers:
            centre, spread = sample.mean().to_numpy("f4"), np.float32(1)
        else:  # on one scale, which no outlier sets
            centre = sample.median().to_numpy()
            spread = (sample - centre).abs().replace(0, np.nan).median().fillna(np.inf).to_numpy()
        steps = np.diff(np.sort(sample, axis=0), axis=0) / spread
    least = steps.min(axis=0, initial=np.inf, where=steps > 0)
    step = np.quantile(least[least < np.inf], 0.1) if (least < np.inf).any() else 1

    def scaled(rows: NDArray[Any]) -> Floats:
        with np.errstate(all="ignore"):
            return gaps_as_zero(((rows - centre) / spread).clip(-1e6, 1e6).astype("f4", copy=False))

    points = by_rows(scaled, values)
    points = points if (varying := points.any(axis=0)).all() else points[:, varying]
    return points, float(step**2 / 2)


def _parts(points: Floats, rows: NDArray[np.intp], generator: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Halved across the line between two random rows, which seldom comes between close ones."""
    if len(rows) <= PART_ROWS:
        yield rows
        return
    one, other = points[generator.choice(rows, 2, replace=False)]
    along = by_rows(lambda own: points[own] @ (one - other), rows)
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _parts(points, half, generator)


def _copies_among(points: Floats, is_repeated: NDArray[np.bool_], resolution: float) -> NDArray[np.intp]:
    """[2, pairs]. A row is its own first neighbour, and is paired with itself if its exact repeats are copies."""
    count, lengths = min(NEIGHBOURS + 1, len(points)), np.einsum("ij,ij->i", points, points)
    neighbour, squared = _nearest(points, lengths, count)
    squared, half = squared.clip(0).astype("f8") + resolution + ROUNDING * lengths[:, None], count // 2
    growth = np.log(squared[:, -1] / squared[:, half]).mean() / 2
    dimension = min(np.log((count - 1) / half) / max(growth, 1e-9), points.shape[1])

    jump = squared[:, :half] / squared[:, 1 : half + 1]
    is_near = (jump <= NEAR) & (squared[:, :half] <= NEAR * np.median(squared[:, half]))
    is_near[:, 0] &= is_repeated
    chance = np.where(is_near, jump ** (dimension / 2), 1)
    # Benjamini and Hochberg's rule: where many rows have copies, each needs less proof.
    least = np.sort(chance.min(axis=1))
    limit = least[least <= FALSE_DISCOVERIES * np.arange(1, len(least) + 1) / len(least)].max(initial=-1)
    is_copy = np.logical_or.accumulate((chance <= limit)[:, ::-1], axis=1)[:, ::-1]  # all before the last jump
    return np.array([np.nonzero(is_copy)[0], neighbour[:, :half][is_copy]])


def _nearest(points: Floats, lengths: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """Each row's `count` nearest in order, and their squared distances."""
    products = np.empty((len(points), len(points)), "f4")

    def multiply(tiles: tuple[slice, slice]) -> None:
        first, second = tiles
        products[first, second] = tile = points[first] @ points[second].T
        products[second, first] = tile.T

    def rank(rows: slice) -> tuple[NDArray[np.intp], Floats]:
        squared = lengths - 2 * products[rows]
        nearest = np.argpartition(squared, count - 1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(squared, nearest, 1).argsort(), 1)
        return nearest, np.take_along_axis(squared, nearest, 1) + lengths[rows, None]

    parallel_map(multiply, combinations_with_replacement(blocks(len(points), TILE_ROWS), 2))
    nearest, squared = zip(*parallel_map(rank, blocks(len(points), ROWS_AT_ONCE)), strict=True)
    return np.vstack(nearest), np.vstack(squared)
