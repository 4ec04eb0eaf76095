"""From raw features to what models see. Everything is learnt on the training rows, and no label is looked at."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.compile_cache import cached_njit
from gpubench.dataset import GAP, Dataset
from gpubench.protocol.correlation import uncorrelated
from gpubench.protocol.imputation import Calls, fill_from_ld

EXTREME = 1e15  # of a range: solvers square values in float32, whose limit is 3e38
FARTHEST = 1e9  # training ranges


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
    called, (lowest, highest) = values.shape[1], _extremes(values[:train_rows])
    varies = lowest < highest
    values, lowest, highest = _keep(values, varies), lowest[varies], highest[varies]
    if values.dtype != np.int8:
        values = _within_reach(values, train_rows, lowest, highest)
        values = _at_ordinary_scale(values, train_rows, highest / 2 - lowest / 2)
    varying = values.shape[1]
    values = _keep(values, uncorrelated(values[:train_rows], max_correlation))
    return values, FeatureCounts(features - called, called - varying, varying - values.shape[1], values.shape[1])


def well_called_samples(table: Dataset, min_call_rate: float) -> NDArray[np.bool_]:
    """A sample is judged on the markers that worked, so that a few failed ones do not condemn every sample."""
    failed = failed_markers(table)
    return has_call_rate(table.take_features(~failed) if failed.any() else table, min_call_rate)


def has_call_rate(table: Dataset, min_call_rate: float) -> NDArray[np.bool_]:
    return _called(table.values, 1, min_call_rate) if table.is_genotypes else np.ones(len(table.samples), bool)


def failed_markers(table: Dataset) -> NDArray[np.bool_]:
    """Those with no call in most samples. If that is all of them, it is the samples that failed."""
    failed = ~_called(table.values, 0, 0.5) if table.is_genotypes else np.zeros(len(table.features), bool)
    return failed & ~failed.all()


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


@cached_njit
def _extremes(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each column's, in one pass: on a narrow table NumPy's two take a quarter of all preparation."""
    lowest, highest = values[0].copy(), values[0].copy()
    for row in range(len(values)):
        for column in range(values.shape[1]):
            lowest[column] = min(lowest[column], values[row, column])
            highest[column] = max(highest[column], values[row, column])
    return lowest, highest


def _within_reach(values: NDArray[Any], train_rows: int, lowest: NDArray[Any], highest: NDArray[Any]) -> NDArray[Any]:
    """A test value that is absurdly far from all training values is brought in to where it overflows nothing."""
    with np.errstate(over="ignore"):
        floor, ceiling = lowest - FARTHEST * (highest - lowest), highest + FARTHEST * (highest - lowest)
    least, most = _extremes(values[train_rows - 1 :])
    return values.clip(floor, ceiling) if ((least < floor) | (most > ceiling)).any() else values


def _at_ordinary_scale(values: NDArray[Any], train_rows: int, half_ranges: NDArray[np.float64]) -> NDArray[Any]:
    """Columns whose squares would overflow or vanish are divided by a power of ten that brings their SD near 1.

    Those of about the same size share one, so that a table in extreme units keeps its proportions.
    """
    extreme = np.flatnonzero((half_ranges > EXTREME) | (half_ranges < 1 / EXTREME))
    if not len(extreme):
        return values
    size = np.abs(values[:train_rows, extreme]).max(axis=0)
    exponents = np.log10(size) + np.log10((values[:train_rows, extreme] / size).std(axis=0))
    alike = np.abs(exponents[:, None] - (decades := np.unique(exponents.round()))) < np.log10(EXTREME) / 2
    shared = np.array([np.median(exponents[members]) for members in alike.T]).round()
    values = values.copy()
    values[:, extreme] /= 10.0 ** shared[decades.searchsorted(exponents.round())].clip(-323, 308)
    return values


def _fill_with_medians(values: NDArray[np.float64], train_rows: int) -> NDArray[np.float64]:
    gaps = np.isnan(values)
    columns = np.flatnonzero(gaps.any(axis=0))
    values = values.copy() if len(columns) else values
    for column in columns:
        known = values[:train_rows, column][~gaps[:train_rows, column]]
        values[gaps[:, column], column] = np.median(known) if len(known) else 0
    return values
