"""How likely each label is to be wrong, given scores from models that never saw it.

The true class follows a logistic regression on the scores, and each class's labels are flipped at a rate of its
own. Both are fitted together, by maximum a posteriori; Bayes' rule then gives each label's chance of being wrong.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

RIDGE = 0.01  # on standardised scores: enough to keep a perfect separation finite
PRIOR_CLEAN = 2.0  # imagined correct labels in each class; where scores say nothing, no noise is claimed
MOST_NOISE = 0.5
STARTING_RATES = (0.01, 0.2)

Floats = NDArray[np.float64]


class Mislabelling(NamedTuple):
    wrong: Floats  # for each sample
    flip_rates: Floats  # of the true negatives, and of the true positives


def estimate_mislabelling(labels: NDArray[np.bool_], scores: Floats) -> Mislabelling:
    """`scores` is samples x models, and a higher score is more positive."""
    spread = scores.std(axis=0)
    design = np.column_stack([(scores - scores.mean(axis=0)) / np.where(spread > 0, spread, 1), np.ones(len(labels))])
    # Held-out scores with no signal lean against their own label, so a negative slope would find false structure.
    bounds = [(0, None)] * scores.shape[1] + [(None, None)] + [(1e-9, MOST_NOISE)] * 2
    start = [*np.full(scores.shape[1], 1 / scores.shape[1]), np.log(labels.mean() / (1 - labels.mean()))]
    fits = [minimize(_loss, [*start, rate, rate], (design, labels), jac=True, bounds=bounds) for rate in STARTING_RATES]
    best = min(fits, key=lambda fit: fit.fun).x
    negative, positive, _ = _joint(best, design, labels)
    return Mislabelling(np.where(labels, negative, positive) / (negative + positive), best[-2:])


def _joint(parameters: Floats, design: Floats, labels: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """The chance of each sample's label together with a negative truth, and a positive one; and of the latter."""
    odds, (up, down) = design @ parameters[:-2], parameters[-2:]
    return expit(-odds) * np.where(labels, up, 1 - up), expit(odds) * np.where(labels, 1 - down, down), expit(odds)


def _loss(parameters: Floats, design: Floats, labels: NDArray[np.bool_]) -> tuple[float, Floats]:
    negative, positive, chance = _joint(parameters, design, labels)
    likelihood, slopes, rates, sign = negative + positive, parameters[:-3], parameters[-2:], np.where(labels, 1, -1)
    loss = -np.log(likelihood).sum() + RIDGE * (slopes @ slopes) / 2 - PRIOR_CLEAN * np.log1p(-rates).sum()
    by_odds = (chance - positive / likelihood) @ design + np.append(RIDGE * slopes, 0)
    by_rates = np.array([-(sign * (1 - chance) / likelihood).sum(), (sign * chance / likelihood).sum()])
    return float(loss), np.concatenate([by_odds, by_rates + PRIOR_CLEAN / (1 - rates)])
