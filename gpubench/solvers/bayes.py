"""Gaussian naive Bayes, in closed form and float64, as scikit-learn defines it.

Each class has its own mean and population variance for each feature, to which SMOOTHING times the largest
variance of any feature is added. The score is the log-odds, priors included.
"""

import math
from typing import NamedTuple

from gpubench.solvers.device import Device, Problems
from gpubench.solvers.kernel import Kernel
from gpubench.solvers.team import WARP, Array, Scalar, lane, mine, total

SMOOTHING = 1e-9
NEGATIVE, POSITIVE = 0, 1


class Classifiers(NamedTuple):
    problems: Problems
    columns: Array  # float64 [matrices, features, all rows]
    scores: Array  # float32 [P, most asked]


def bayes_scores(device: Device, problems: Problems, columns: Array) -> Array:
    batch = Classifiers(problems, columns, device.xp.zeros(problems.asked.shape, "f4"))
    device.launch(KERNEL, len(problems.sign), batch, lambda n: (device.xp.empty((n, 2, 2, columns.shape[1]), "f8"),))
    return batch.scores


def classify(task: int, slot: int, batch: Classifiers, scratch: tuple) -> None:
    problems, means, variances = batch.problems, scratch[0][slot, 0], scratch[0][slot, 1]
    columns, sign = batch.columns[problems.matrix[task]], problems.sign[task, : problems.rows[task]]
    widest = 0.0
    for f in range(problems.features[task]):
        negatives, low, low_variance = moments(columns[f], sign, -1)
        positives, high, high_variance = moments(columns[f], sign, 1)
        share = positives / (positives + negatives)
        widest = max(widest, share * high_variance + (1 - share) * (low_variance + share * (high - low) ** 2))
        if lane() == 0:
            means[NEGATIVE, f], variances[NEGATIVE, f] = low, low_variance
            means[POSITIVE, f], variances[POSITIVE, f] = high, high_variance
    floor, prior = max(SMOOTHING * widest, 1e-300), math.log(class_weight(sign, 1) / class_weight(sign, -1))
    for f in range(problems.features[task]):
        prior += math.log((variances[NEGATIVE, f] + floor) / (variances[POSITIVE, f] + floor)) / 2
    for q in mine(problems.asked_count[task]):
        odds, row = prior, problems.asked[task, q]
        for f in range(problems.features[task]):
            odds += (columns[f, row] - means[NEGATIVE, f]) ** 2 / (variances[NEGATIVE, f] + floor) / 2
            odds -= (columns[f, row] - means[POSITIVE, f]) ** 2 / (variances[POSITIVE, f] + floor) / 2
        batch.scores[task, q] = odds


def class_weight(sign: Array, wanted: int) -> Scalar:
    weight = 0.0
    for row in mine(len(sign)):
        weight += max(sign[row] * wanted, 0.0)
    return total(weight)


def moments(column: Array, sign: Array, wanted: int) -> tuple[Scalar, Scalar, Scalar]:
    """One class's count, mean and variance."""
    count, first, second = 0.0, 0.0, 0.0
    for row in mine(len(sign)):
        count += 1.0 if sign[row] * wanted > 0 else 0.0
        first += column[row] if sign[row] * wanted > 0 else 0.0
    count = total(count)
    mean = total(first) / count
    for row in mine(len(sign)):
        second += (column[row] - mean) ** 2 if sign[row] * wanted > 0 else 0.0
    return count, mean, total(second) / count


KERNEL = Kernel("bayes", classify, WARP)
