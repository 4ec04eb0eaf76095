"""Metrics for a trait, each with the variance that the number of test samples gives it.

That variance comes from each sample's own pull on the metric (its influence), so it holds for skewed traits too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LIMITS = {"pearson": (-1, 1), "spearman": (-1, 1), "rmse": (0, np.inf), "mae": (0, np.inf), "r2": (-np.inf, 1)}
TRAIT_METRICS = tuple(LIMITS)
CONSTANT = 1e-6  # of the trait's SD: predictions that vary less differ only by rounding

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    value: Floats
    variance: Floats


def trait_metric(name: str, y: Floats, predicted: Floats, counted: NDArray[np.bool_]) -> Estimate:
    """Along the last axis, over the rows that are `counted`.

    A constant prediction has a correlation of 0: leaving such splits out would flatter the model. Where the trait
    itself is constant, the correlations and R2 are NaN.
    """
    rows = counted.sum(axis=-1, keepdims=True)

    def mean(values: Floats) -> Floats:
        return np.where(counted, values, 0).sum(axis=-1, keepdims=True) / rows

    def centred(values: Floats) -> Floats:
        values = values - np.where(counted, values, -np.inf).max(axis=-1, keepdims=True)  # a constant leaves exact 0s
        return values - mean(values)

    with np.errstate(invalid="ignore", divide="ignore"):
        errors, spread = predicted - y, mean(centred(y) ** 2)
        if name == "mae":
            value = mean(np.abs(errors))
            pull = np.abs(errors) - value
        elif name == "rmse":
            value = np.sqrt(mean(errors**2))
            pull = np.nan_to_num((errors**2 - value**2) / (2 * value))
        elif name == "r2":
            unexplained = mean(errors**2) / np.where(spread > 0, spread, np.nan)
            value, pull = 1 - unexplained, (errors**2 - unexplained * centred(y) ** 2) / spread
        else:
            varies = ~(mean(centred(predicted) ** 2) < CONSTANT**2 * spread)
            sides = (centred(_ranks(own, counted) if name == "spearman" else own) for own in (y, predicted))
            truth, guess = (own / np.sqrt(mean(own**2)) for own in sides)
            value = mean(truth * np.where(varies, guess, 0)).clip(-1, 1)
            pull = np.where(varies, truth * guess - value * (truth**2 + guess**2) / 2, truth)
        return Estimate(value[..., 0], (mean(pull**2) / np.maximum(rows - 1, 1))[..., 0])


def _ranks(values: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Equal values share the mean of their ranks."""
    values = np.where(counted, values, np.inf)
    order, places = np.argsort(values), np.arange(values.shape[-1])
    rising = np.take_along_axis(values, order, -1)
    first = np.maximum.accumulate(np.where(rising != np.roll(rising, 1, -1), places, 0), -1)
    ends = np.where(rising != np.roll(rising, -1, -1), places, places[-1])
    last, ranks = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1], np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2, -1)
    return ranks
