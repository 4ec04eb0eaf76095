"""Metrics. One with no defined value is NaN, never 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

METRICS = ("accuracy", "tpr", "tnr", "balanced_accuracy", "precision", "f1", "mcc", "auc", "ter", "fpr", "fnr")


class Confusion(NamedTuple):
    tp: Any
    fp: Any
    tn: Any
    fn: Any

    def metrics(self) -> dict[str, NDArray[np.float64]]:
        """All but AUC, from counts or from columns of counts."""
        tp, fp, tn, fn = (np.asarray(count, "f8") for count in self)
        with np.errstate(invalid="ignore"):
            tpr, tnr, rows = tp / (tp + fn), tn / (tn + fp), tp + fp + tn + fn
            return {
                "accuracy": (tp + tn) / rows,
                "tpr": tpr,
                "tnr": tnr,
                "balanced_accuracy": (tpr + tnr) / 2,
                "precision": tp / (tp + fp),
                "f1": 2 * tp / (2 * tp + fp + fn),
                "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
                "ter": (fp + fn) / rows,
                "fpr": fp / (tn + fp),
                "fnr": fn / (tp + fn),
            }


def confusion(labels: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> Confusion:
    tp, positives, called = np.count_nonzero(labels & predicted), np.count_nonzero(labels), np.count_nonzero(predicted)
    return Confusion(tp, called - tp, len(labels) - positives - called + tp, positives - tp)


def balanced_accuracies(labels: NDArray[np.bool_], predicted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """One for each row of `predicted`."""
    if labels.all() or not labels.any():
        return np.full(len(predicted), np.nan)
    return (predicted[:, labels].mean(axis=1) + 1 - predicted[:, ~labels].mean(axis=1)) / 2


def auc(labels: NDArray[np.bool_], scores: NDArray[Any]) -> float:
    """The chance that a positive outscores a negative, with ties counted as half."""
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    if not len(positives) or not len(negatives):
        return np.nan
    beaten = negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
    return float(beaten / (2 * len(positives) * len(negatives)))
