"""Negatives made from the positives, by permuting their values within each column or within each row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.compile_cache import cached_njit
from gpubench.protocol.draws import generator
from gpubench.protocol.pool import Pool
from gpubench.protocol.splits import Partition

Selection = tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]
"""A table, and rows and columns of it."""


def with_shuffled_negatives(pool: Pool, shuffle: str, pooled: bool) -> Pool:
    """The pool's positives, and a negative for each. Unless `pooled`, it stays on the same side as its source."""
    positives = np.flatnonzero(pool.labels)
    both = np.tile(positives, 2)
    made = np.arange(len(both)) >= len(positives)
    suffix = np.where(made, f" ({shuffle})", "")
    return replace(
        pool,
        shuffle=shuffle,
        rows=pool.rows[both],
        samples=pool.samples[both] + suffix,
        labels=~made,
        groups=pool.groups[both] + suffix if pooled else pool.groups[both],
        is_test=None if pool.is_test is None else pool.is_test[both],
    )


def raw_values(partition: Partition, column_sets: Sequence[NDArray[np.intp]]) -> Iterator[NDArray[Any]]:
    """For each set of columns: the training rows, then the test rows, with any negatives made."""
    pool, members = partition.pool, np.concatenate([partition.train, partition.test])
    if not pool.shuffle:
        yield from (_take(pool.table.values, pool.rows[members], columns) for columns in column_sets)
        return
    made, real, unreal = (
        _negatives(partition),
        np.flatnonzero(pool.labels[members]),
        np.flatnonzero(~pool.labels[members]),
    )
    for columns in column_sets:
        values = np.empty((len(members), len(columns)), pool.table.values.dtype)
        _copy(pool.table.values, pool.rows[members[real]], columns, values, real)
        _copy(*made(columns), values, unreal)
        yield values


def _negatives(partition: Partition) -> Callable[[NDArray[np.intp]], Selection]:
    """Says where chosen columns of a split's made negatives are. A row is shuffled whole, before any are chosen."""
    pool, seed = partition.pool, partition.study.seed
    parts = [part[~pool.labels[part]] for part in (partition.train, partition.test)]
    if partition.study.negative_shuffle == "pooled":
        pooled, rows = _pooled(pool, seed), np.concatenate(parts) - np.count_nonzero(pool.labels)
        return lambda columns: (pooled, rows, columns)

    def shuffled(columns: NDArray[np.intp]) -> NDArray[Any]:
        sources = (_take(pool.table.values, pool.rows[part], columns) for part in parts)
        return np.concatenate(
            [_shuffle(pool, values, seed, *partition.turn, side) for side, values in enumerate(sources)]
        )

    rows = np.arange(sum(map(len, parts)))
    if pool.shuffle == "colshuf":
        return lambda columns: (shuffled(columns), rows, np.arange(len(columns)))
    whole = shuffled(np.arange(len(pool.table.features)))
    return lambda columns: (whole, rows, columns)


@lru_cache(maxsize=4)
def _pooled(pool: Pool, seed: int) -> NDArray[Any]:
    return _shuffle(pool, pool.table.values[pool.rows[pool.labels]], seed)


def _shuffle(pool: Pool, values: NDArray[Any], *axes: object) -> NDArray[Any]:
    return generator(pool.shuffle, *axes).permuted(values, axis=0 if pool.shuffle == "colshuf" else 1)


def _take(values: NDArray[Any], rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[Any]:
    if len(columns) == values.shape[1]:
        return values.take(rows, axis=0)
    chosen = np.empty((len(rows), len(columns)), values.dtype)
    _copy(values, rows, columns, chosen, np.arange(len(rows)))
    return chosen


@cached_njit
def _copy(
    values: NDArray[Any], rows: NDArray[np.intp], columns: NDArray[np.intp], out: NDArray[Any], places: NDArray[np.intp]
) -> None:
    """`out[places] = values[np.ix_(rows, columns)]`, several times as fast, and while other threads run."""
    for row in range(len(rows)):
        source, target = values[rows[row]], out[places[row]]
        for column in range(len(columns)):
            target[column] = source[np.uintp(columns[column])]
