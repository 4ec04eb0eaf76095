"""The values of negatives that are made from the positives, by permuting within each column or within each row."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench._utils.threads import parallel_map
from gpubench.data.draws import Axis, key_of
from gpubench.data.pool import Pool
from gpubench.resampling.splits import Splits
from gpubench.solvers.columns import Selection

_pooled: WeakKeyDictionary[Pool, dict[int, NDArray[Any]]] = WeakKeyDictionary()  # by seed


def made_negatives(splits: Splits, split: NDArray[np.intp], features: NDArray[np.intp]) -> Selection:
    """On the host, for matrices of one pool. The selection leaves out the rows of real samples."""
    study, pool, index = splits.study, splits.pools[splits.pool[split[0]]], splits.index[split]
    is_made = (index >= 0) & ~splits.y[split] & (pool.rows[index] >= 0)  # an external test set has its own
    if study.negative_shuffle == "pooled":
        positives = pool.rows[pool.labels & (pool.rows >= 0)]
        if study.seed not in _pooled.setdefault(pool, {}):
            _pooled[pool][study.seed] = _shuffled(pool, pool.table.values[positives], study.seed)
        return Selection(_pooled[pool][study.seed], np.where(is_made, index - len(positives), -1), features)
    rows = np.where(is_made, np.cumsum(is_made).reshape(is_made.shape) - 1, -1)
    table = np.zeros((np.count_nonzero(is_made), features.shape[1]), pool.table.values.dtype)

    def shuffle_apart(matrices: slice) -> None:
        """A split's training rows, then its test rows. A row is shuffled whole, before any features are chosen."""
        own, is_test = matrices.start, np.arange(index.shape[1]) >= splits.n_train[split[matrices.start]]
        for side, part in enumerate((is_made[own] & ~is_test, is_made[own] & is_test)):
            axes = (study.seed, *(field[split[own]] for field in splits.ids), side)
            sources = pool.table.values.take(pool.rows[index[own, part]], axis=0)
            sources = _shuffled(pool, sources, *axes) if pool.shuffle == "rowshuf" else sources
            for matrix in range(matrices.start, matrices.stop):
                values = sources.take(features[matrix][features[matrix] >= 0], axis=1)
                values = _shuffled(pool, values, *axes) if pool.shuffle == "colshuf" else values
                table[rows[matrix, part], : values.shape[1]] = values

    parallel_map(shuffle_apart, runs(split))
    return Selection(table, rows, np.where(features >= 0, np.arange(features.shape[1]), -1))


def _shuffled(pool: Pool, values: NDArray[Any], *axes: Axis) -> NDArray[Any]:
    generator = np.random.default_rng(key_of(str(pool.shuffle), *axes))
    return generator.permuted(values, axis=0 if pool.shuffle == "colshuf" else 1, out=values)
