"""A split's matrices: its rows, its shuffled negatives, and each feature set's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.compile_cache import cached_njit
from gpubench.dataset import GAP, Dataset
from gpubench.matrix import Matrix
from gpubench.protocol.draws import key_of
from gpubench.protocol.negatives import raw_values
from gpubench.protocol.pool import Pool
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
        return _least_varying(pool.table, pool.rows[positives])
    return pool.table.columns_named(names_in(feature_set))


def feature_count(feature_set: FeatureSet, pool: Pool) -> int:
    """At most, before any is dropped as constant or collinear."""
    if feature_set in ("all", "low-variance"):
        return len(pool.table.features) if feature_set == "all" else min(len(pool.table.features), SET_SIZE)
    return len(pool.table.columns_named(names_in(feature_set)))


def names_in(feature_set: FeatureSet) -> Sequence[str]:
    """The features that a set needs by name."""
    if feature_set in ("fast", "slow"):
        from gpubench.rna import cheapest, dearest

        return cheapest(SET_SIZE) if feature_set == "fast" else dearest(SET_SIZE)
    return () if isinstance(feature_set, str) else feature_set


def _least_varying(table: Dataset, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    count, _, first, second, differs = sums = np.zeros((5, len(table.features)))
    _add_up(table.values, rows, GAP if table.is_genotypes else np.nan, *sums)
    with np.errstate(over="ignore", invalid="ignore"):  # the variance of a column of huge values sorts last, as NaN
        variance = (count * second - first**2) / np.maximum(count, 1) ** 2
    varying = np.flatnonzero(differs)
    return np.sort(varying[np.argsort(variance[varying], kind="stable")[:SET_SIZE]])


@cached_njit
def _add_up(
    values: NDArray[Any],
    rows: NDArray[np.intp],
    gap: float,
    count: Any,
    origin: Any,
    first: Any,
    second: Any,
    differs: Any,
) -> None:
    """Measured from a value that the column holds, a constant's variance is exactly zero."""
    for row in rows:
        line = values[row]
        for column in range(len(line)):
            value = np.float64(line[column])
            known = (value == value) & (value != gap)
            origin[column] = origin[column] if count[column] else value
            shifted = value - origin[column] if known else 0.0
            count[column] += known
            first[column] += shifted
            second[column] += shifted * shifted
            differs[column] += shifted != 0
