"""Negatives made from the positives, by permuting their values within each column or within each row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.protocol.draws import generator
from gpubench.protocol.pool import Pool
from gpubench.protocol.splits import Partition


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
    made = _negatives(partition) if pool.shuffle else None
    for columns in column_sets:
        values = _take(pool.table.values, pool.rows[members], columns)
        if made is not None:
            values[~pool.labels[members]] = made(columns)
        yield values


def _negatives(partition: Partition) -> Callable[[NDArray[np.intp]], NDArray[Any]]:
    """Gives chosen columns of a split's made negatives. A row is shuffled whole, before any are chosen."""
    pool, seed = partition.pool, partition.study.seed
    parts = [part[~pool.labels[part]] for part in (partition.train, partition.test)]
    if partition.study.negative_shuffle == "pooled":
        return partial(_take, _pooled(pool, seed), np.concatenate(parts) - np.count_nonzero(pool.labels))

    def shuffled(columns: NDArray[np.intp]) -> NDArray[Any]:
        sources = (_take(pool.table.values, pool.rows[part], columns) for part in parts)
        return np.concatenate(
            [_shuffle(pool, values, seed, *partition.turn, side) for side, values in enumerate(sources)]
        )

    if pool.shuffle == "colshuf":
        return shuffled
    return partial(shuffled(np.arange(len(pool.table.features))).take, axis=1)


@lru_cache(maxsize=4)
def _pooled(pool: Pool, seed: int) -> NDArray[Any]:
    return _shuffle(pool, pool.table.values[pool.rows[pool.labels]], seed)


def _shuffle(pool: Pool, values: NDArray[Any], *axes: object) -> NDArray[Any]:
    return generator(pool.shuffle, *axes).permuted(values, axis=0 if pool.shuffle == "colshuf" else 1)


def _take(values: NDArray[Any], rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[Any]:
    chosen = values.take(rows, axis=0)
    return chosen if len(columns) == values.shape[1] else chosen.take(columns, axis=1)
