"""A matrix for each split and feature set: copied on the device from the one uploaded table, then preprocessed."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, runs, stacked, true_places
from gpubench.data.draws import keys_of
from gpubench.data.feature_sets import feature_count, names_in
from gpubench.io.dataset import GAP, Dataset
from gpubench.preprocessing.preprocessor import Preprocessor
from gpubench.resampling.negatives import made_negatives
from gpubench.resampling.splits import Splits
from gpubench.solvers import columns as kernels
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.columns import Selection
from gpubench.solvers.stack import Stack
from gpubench.study import SET_SIZE

_uploads: WeakKeyDictionary[Dataset, dict[str, Array]] = WeakKeyDictionary()  # by device, while the dataset lives


@dataclass(frozen=True, eq=False)
class Matrices:
    """A matrix is one split of one pool, with one feature set. Traits on the same samples have the same values."""

    splits: Splits
    split: NDArray[np.intp]  # each matrix's place in `splits`
    feature_set: NDArray[np.str_]
    place: NDArray[np.intp]  # of its values in `stack`, and in the next two; it never falls
    raw_features: NDArray[np.intp]  # [matrices, features]: the table's columns before preprocessing; then -1
    preprocessor: Preprocessor
    stack: Stack


def prepare_matrices(
    device: Device,
    splits: Splits,
    split: NDArray[np.intp],
    feature_set: NDArray[np.str_],
    for_new_samples: bool = False,
    place: NDArray[np.intp] | None = None,
) -> Matrices:
    """Matrices with the same `place` are prepared once. By default each has its own."""
    place = np.arange(len(split)) if place is None else place
    first = np.unique(place, return_index=True)[1]
    raw = raw_stack(device, splits, split[first], feature_set[first])
    preprocessor = Preprocessor(splits.study.min_call_rate, splits.study.max_correlation, for_new_samples)
    return Matrices(splits, split, feature_set, place, raw.feature_index, preprocessor, preprocessor.fit_transform(raw))


def raw_stack(device: Device, splits: Splits, split: NDArray[np.intp], feature_set: NDArray[np.str_]) -> Stack:
    """The pools are all of genotypes, or all of measurements. Any real negatives follow a split's own test rows."""
    study, n_rows = splits.study, splits.n_rows[split]
    by_pool = [(splits.pools[splits.pool[split[run.start]]], run) for run in runs(splits.pool[split])]
    real = stacked([splits.real_negatives(split[run]) for _, run in by_pool], -1)
    width = max(feature_count(own, pool.table) for own in study.feature_sets.values() for pool, _ in by_pool)
    features = np.full((len(split), width), -1)
    columns = device.aligned((*features.shape, splits.index.shape[1] + real.shape[1]), by_pool[0][0].table.values.dtype)
    for pool, run in by_pool:
        index, table = splits.index[split[run]], _uploaded(device, pool.table)
        rows = np.where(index >= 0, pool.rows[index], -1)
        for name in np.unique(feature_set[run]).tolist():
            own, rule = feature_set[run] == name, study.feature_sets[name]
            if rule == "low-variance":
                judged = splits.is_training() & (splits.y if splits.task.name == "binary" else True)
                chosen = _least_varying(device, table, np.where(judged[split[run][own]], rows[own], -1))
            else:
                chosen = np.arange(table.shape[1]) if rule == "all" else pool.table.columns_named(names_in(rule))
            features[run][own, : chosen.shape[-1]] = chosen
        if pool.external:
            own = np.append(np.full(len(pool.rows) - len(pool.external.rows), -1), pool.external.rows)
            tested = np.where(index >= 0, own[index], -1)
            _gather(device, Selection(_uploaded(device, pool.external.table), tested, features[run]), columns[run])
        if pool.shuffle:
            _gather(device, made := made_negatives(splits, split[run], features[run]), columns[run])
            rows = np.pad(np.where(made.rows < 0, rows, -1), [(0, 0), (0, real.shape[1])], constant_values=-1)
            np.put_along_axis(rows, n_rows[run, None] + np.arange(real.shape[1]), real[run], axis=1)
        _gather(device, Selection(table, rows, features[run]), columns[run])
    seed = keys_of(study.seed, *splits.ids)
    return Stack(
        device, columns, features, splits.n_train[split], n_rows + (real >= 0).sum(axis=1, dtype="i4"), seed[split]
    )


def _uploaded(device: Device, table: Dataset) -> Array:
    if device.name not in _uploads.setdefault(table, {}):
        _uploads[table][device.name] = device.xp.asarray(np.ascontiguousarray(table.values))
    return _uploads[table][device.name]


def _gather(device: Device, selection: Selection, out: Array) -> None:
    xp, (table, rows, features) = device.xp, selection
    on_device = Selection(xp.asarray(table), xp.asarray(rows.astype("i4")), xp.asarray(features.astype("i4")))
    device.launch(kernels.GATHER, len(rows) * -(-rows.shape[1] // kernels.GATHERED_ROWS), (on_device, out))


def _least_varying(device: Device, table: Array, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each line of rows, the columns of lowest non-zero variance, in the table's order."""
    sums, gap = device.xp.zeros((5, len(rows), table.shape[1])), float(GAP) if table.dtype == np.int8 else np.nan
    device.launch(kernels.ADD_UP, len(rows), (table, device.xp.asarray(rows.astype("i4")), gap, sums))
    count, _, first, second, differing = device.to_host(sums)
    with np.errstate(over="ignore", invalid="ignore"):  # the variance of a column of huge values sorts last, as NaN
        variance = (count * second - first**2) / np.maximum(count, 1) ** 2
    chosen = np.zeros(variance.shape, bool)
    np.put_along_axis(chosen, np.lexsort((variance, differing == 0))[:, :SET_SIZE], True, axis=1)
    columns, counts = true_places(chosen & (differing > 0))
    return np.where(is_filled(counts), columns, -1)
