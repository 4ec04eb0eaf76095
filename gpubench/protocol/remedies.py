"""What can be done about noisy labels, given each training row's out-of-fold score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

NEED_INNER_FOLDS = ("threshold", "clean")


def best_threshold(labels: NDArray[np.bool_], scores: NDArray[Any], default: float) -> float:
    """The cut between two scores with the highest balanced accuracy; of equals, the nearest to `default`."""
    values = np.unique(scores).astype("f8")
    cuts = np.append((values[:-1] + values[1:]) / 2, default)
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    merit = negatives.searchsorted(cuts, "right") * len(positives) - positives.searchsorted(cuts, "right") * len(
        negatives
    )
    best = cuts[merit == merit.max()]
    return float(best[np.argmin(np.abs(best - default))])


def contradicted(labels: NDArray[np.bool_], probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Rows that look at least as much like the other class as that class's own rows do on average.

    These are confident learning's per-class thresholds. Where the scores have any signal, each class keeps its
    most typical row; where they have none, no row is contradicted.
    """
    positive_mean, negative_mean = probabilities[labels].mean(), probabilities[~labels].mean()
    if positive_mean - negative_mean < 1e-9:
        return np.zeros(len(labels), bool)
    return np.where(labels, probabilities <= negative_mean, probabilities >= positive_mean)
