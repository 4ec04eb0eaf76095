"""A split's matrices: its rows, its shuffled negatives, and each feature set's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.dataset import GAP
from gpubench.matrix import Matrix
from gpubench.protocol.draws import key_of
from gpubench.protocol.negatives import raw_values
from gpubench.protocol.preparation import FeatureCounts, prepare
from gpubench.protocol.splits import Partition
from gpubench.study import SET_SIZE, FeatureSet


@dataclass(frozen=True, eq=False)
class Split:
    partition: Partition
    feature_set: str
    matrix: Matrix
    counts: FeatureCounts


def prepare_splits(partition: Partition, feature_sets: Sequence[str]) -> Iterator[Split]:
    study, train_rows = partition.study, len(partition.train)
    columns = [columns_of(study.feature_sets[name], partition) for name in feature_sets]
    for name, values in zip(feature_sets, raw_values(partition, columns), strict=True):
        prepared, counts = prepare(values, train_rows, study.min_call_rate, study.max_correlation)
        yield Split(partition, name, Matrix(prepared, train_rows, key_of(study.seed, *partition.turn)), counts)


def columns_of(feature_set: FeatureSet, partition: Partition) -> NDArray[np.intp]:
    """In the table's order."""
    pool = partition.pool
    if feature_set == "all":
        return np.arange(len(pool.table.features))
    if feature_set == "low-variance":
        positives = partition.train[pool.labels[partition.train]]
        return _least_varying(pool.table.values[pool.rows[positives]])
    return np.flatnonzero(np.isin(pool.table.features, names_in(feature_set)))


def names_in(feature_set: FeatureSet) -> Sequence[str]:
    """The features that a set needs by name."""
    if feature_set in ("fast", "slow"):
        from gpubench.rna import cheapest, dearest

        return cheapest(SET_SIZE) if feature_set == "fast" else dearest(SET_SIZE)
    return () if isinstance(feature_set, str) else feature_set


def _least_varying(values: NDArray[Any]) -> NDArray[np.intp]:
    known = values != GAP if values.dtype == np.int8 else ~np.isnan(values)
    # Measured from a value that the column holds, a constant's variance is exactly zero.
    shifted = np.where(known, values - values[known.argmax(axis=0), np.arange(values.shape[1])], 0.0)
    count = np.maximum(np.count_nonzero(known, axis=0), 1)
    variance = (count * np.einsum("ij,ij->j", shifted, shifted) - shifted.sum(axis=0) ** 2) / count**2
    varying = np.flatnonzero(variance > 0)
    return np.sort(varying[np.argsort(variance[varying], kind="stable")[:SET_SIZE]])
