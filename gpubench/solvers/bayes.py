"""Gaussian naive Bayes, in closed form and float64, as scikit-learn defines it.

Each class has its own mean and population variance for each feature, to which SMOOTHING times the largest
variance of any standardised feature is added. The score is the log-odds, priors included. Standardising changes
only that smoothing, so it is applied there, and the columns are read as they are.
"""

import math
from typing import NamedTuple

from numpy import float64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array, Scalar, lane, mine, sync, total
from gpubench.solvers.problems import Problems, Solved

SMOOTHING = 1e-9
LOW, HIGH, LOW_VARIANCE, HIGH_VARIANCE, UNIT = range(5)


class Classifiers(NamedTuple):
    problems: Problems
    columns: Array  # int8 or float64 [matrices, features, all rows]
    scores: Array  # float32 [P, test rows]


class Scratch(NamedTuple):
    by_feature: Array  # float64 [slots, features, 5]: each class's mean and variance, and the square of the unit
    odds: Array  # float64 [slots, test rows]


def bayes_scores(device: Device, problems: Problems, columns: Array) -> Solved:
    """The state is each feature's LOW and HIGH class mean, and the two smoothed variances."""
    xp = device.xp
    batch = Classifiers(problems, columns, xp.zeros(problems.test_index.shape, "f4"))

    def scratch(slots: int) -> Scratch:
        return Scratch(
            xp.empty((slots, columns.shape[1], 5), "f8"), xp.empty((slots, problems.test_index.shape[1]), "f8")
        )

    by_feature = device.launch(KERNEL, len(problems.sign), batch, scratch).by_feature
    return Solved(batch.scores, state=(by_feature[0, :, :UNIT].T,))


def classify(task: int, slot: int, batch: Classifiers, scratch: Scratch) -> None:
    problems, by_feature, odds = batch.problems, scratch.by_feature[slot], scratch.odds[slot]
    columns, sign = batch.columns[problems.matrix[task]], problems.sign[task, : problems.n_train[task]]
    (negatives, negative_weight), (positives, positive_weight) = size_of(sign, -1), size_of(sign, 1)
    share, widest = positives / (positives + negatives), 0.0
    for f in range(problems.n_features[task]):
        low, high, low_variance, high_variance, unit = moments(columns[f], sign, negatives, positives)
        widest = max(widest, (share * high_variance + (1 - share) * (low_variance + share * (high - low) ** 2)) / unit)
        if lane() == 0:
            own = by_feature[f]
            own[LOW], own[HIGH], own[LOW_VARIANCE], own[HIGH_VARIANCE] = low, high, low_variance, high_variance
            own[UNIT] = unit
    test_index, prior = problems.test_index[task, : problems.n_test[task]], math.log(positive_weight / negative_weight)
    for q in mine(len(test_index)):
        odds[q] = 0.0
    sync()
    for f in range(problems.n_features[task]):
        prior += add_evidence(columns[f], by_feature[f], widest, test_index, odds)
    for q in mine(len(test_index)):
        batch.scores[task, q] = prior + odds[q]
    sync()
    for f in mine(problems.n_features[task]):
        by_feature[f, LOW_VARIANCE] += smoothing(by_feature[f], widest)
        by_feature[f, HIGH_VARIANCE] += smoothing(by_feature[f], widest)


def size_of(sign: Array, wanted: int) -> tuple[Scalar, Scalar]:
    """One class's rows, and their weight."""
    count, weight = 0.0, 0.0
    for row in mine(len(sign)):
        count += 1.0 if sign[row] * wanted > 0 else 0.0
        weight += max(sign[row] * wanted, 0.0)
    return total(count), total(weight)


def moments(column: Array, sign: Array, negatives: Scalar, positives: Scalar) -> tuple:
    """Each class's mean, each one's variance, and the variance of all training rows, held out or not."""
    low, high, mean = 0.0, 0.0, 0.0
    for row in mine(len(sign)):
        value = float64(column[row])
        low, high, mean = (
            low + (value if sign[row] < 0 else 0.0),
            high + (value if sign[row] > 0 else 0.0),
            mean + value,
        )
    low, high, mean = total(low) / negatives, total(high) / positives, total(mean) / len(sign)
    around_low, around_high, around_mean = 0.0, 0.0, 0.0
    for row in mine(len(sign)):
        value = float64(column[row])
        around_low += (value - low) ** 2 if sign[row] < 0 else 0.0
        around_high += (value - high) ** 2 if sign[row] > 0 else 0.0
        around_mean += (value - mean) ** 2
    return low, high, total(around_low) / negatives, total(around_high) / positives, total(around_mean) / len(sign)


def smoothing(own: Array, widest: Scalar) -> Scalar:
    return max(SMOOTHING * widest * own[UNIT], 1e-300)


def add_evidence(column: Array, own: Array, widest: Scalar, test_index: Array, odds: Array) -> Scalar:
    """Returns the part of this feature's log-odds that all rows share."""
    floor = smoothing(own, widest)
    low, low_precision = own[LOW], 1 / (own[LOW_VARIANCE] + floor)
    high, high_precision = own[HIGH], 1 / (own[HIGH_VARIANCE] + floor)
    for q in mine(len(test_index)):
        value = float64(column[test_index[q]])
        odds[q] += ((value - low) ** 2 * low_precision - (value - high) ** 2 * high_precision) / 2
    return math.log(high_precision / low_precision) / 2


KERNEL = Kernel("bayes", classify, WARP)
