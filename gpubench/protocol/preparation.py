"""From raw features to what models see. Everything is learnt on the training rows, and no label is looked at."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.dataset import GAP, Dataset
from gpubench.protocol.correlation import uncorrelated
from gpubench.protocol.imputation import Calls, fill_from_ld


class FeatureCounts(NamedTuple):
    """What became of one split's features."""

    low_call_rate: int
    constant: int
    collinear: int
    kept: int


def prepare(
    values: NDArray[Any], train_rows: int, min_call_rate: float, max_correlation: float
) -> tuple[NDArray[Any], FeatureCounts]:
    """`values` holds the training rows, then the others."""
    features = values.shape[1]
    if values.dtype == np.int8:
        values = _keep(values, _called(values[:train_rows], 0, min_call_rate))
        values = fill_from_ld(_oriented(values, train_rows), train_rows)
    else:
        values = _fill_with_medians(values, train_rows)
    called = values.shape[1]
    values = _keep(values, (values[:train_rows] != values[0]).any(axis=0))
    varying = values.shape[1]
    values = _keep(values, uncorrelated(values[:train_rows], max_correlation))
    return values, FeatureCounts(features - called, called - varying, varying - values.shape[1], values.shape[1])


def well_called_samples(table: Dataset, min_call_rate: float) -> NDArray[np.bool_]:
    return _called(table.values, 1, min_call_rate) if table.is_genotypes else np.ones(len(table.samples), bool)


def _called(calls: Calls, axis: int, min_call_rate: float) -> NDArray[np.bool_]:
    return np.count_nonzero(calls != GAP, axis=axis) >= min_call_rate * calls.shape[axis] - 1e-9


def _keep(values: NDArray[Any], columns: NDArray[np.bool_]) -> NDArray[Any]:
    return values if columns.all() else values.compress(columns, axis=1)


def _oriented(calls: Calls, train_rows: int) -> Calls:
    """Count each marker's minor allele; at one half, the allele that the first homozygote lacks."""
    twos, zeros = calls[:train_rows] == 2, calls[:train_rows] == 0
    excess = np.count_nonzero(twos, axis=0) - np.count_nonzero(zeros, axis=0)
    flip, even = excess > 0, np.flatnonzero(excess == 0)
    flip[even] = twos[:, even].argmax(axis=0) <= zeros[:, even].argmax(axis=0)
    # A marker with no homozygote in training is constant there, and goes whichever way it is counted.
    return calls ^ ((~calls & 1) * 2 * flip)  # swaps the even codes, 0 and 2


def _fill_with_medians(values: NDArray[np.float64], train_rows: int) -> NDArray[np.float64]:
    gaps = np.isnan(values)
    columns = np.flatnonzero(gaps.any(axis=0))
    values = values.copy() if len(columns) else values
    for column in columns:
        known = values[:train_rows, column][~gaps[:train_rows, column]]
        values[gaps[:, column], column] = np.median(known) if len(known) else 0
    return values
