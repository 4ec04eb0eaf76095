"""Metrics for two classes. One with no defined value is NaN, never 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.compile_cache import cached_njit

METRICS = (
    "accuracy",
    "tpr",
    "tnr",
    "balanced_accuracy",
    "precision",
    "f1",
    "mcc",
    "auc",
    "ter",
    "fpr",
    "fnr",
    "average_precision",
)
OF_RANKING = ("auc", "average_precision")  # these need the scores, and not only the calls
ERROR_RATES = ("ter", "fpr", "fnr")  # the lower, the better
IN_TRAIT_UNITS = ("rmse", "mae")  # the same


class Confusion(NamedTuple):
    tp: Any
    fp: Any
    tn: Any
    fn: Any

    def metrics(self) -> dict[str, NDArray[np.float64]]:
        """All but those OF_RANKING, from counts or from arrays of counts."""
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


def confusion(y: NDArray[np.bool_], predicted: NDArray[np.bool_], counted: NDArray[np.bool_]) -> Confusion:
    """Along the last axis, over the rows that are `counted`."""
    positive, negative = y & counted, ~y & counted
    tp, fp, positives, negatives = (
        np.bitwise_count(np.packbits(mask, axis=-1)).sum(axis=-1, dtype="i4")
        for mask in (predicted & positive, predicted & negative, positive, negative)
    )
    return Confusion(tp, fp, negatives - fp, positives - tp)


def sign_of(metric: str) -> int:
    """What a metric is multiplied by, so that higher is better."""
    return -1 if metric in (*ERROR_RATES, *IN_TRAIT_UNITS) else 1


def auc(y: NDArray[np.bool_], scores: NDArray[Any], counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    return ranking_metrics(y, scores, counted)["auc"]


def ranking_metrics(y: NDArray[np.bool_], scores: NDArray[Any], counted: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    """For each line of scores.

    AUC is the chance that a positive outscores a negative, with ties counted as half. Average precision is the mean,
    over the positives, of the precision at each one's score.
    """
    classes = y & counted, ~y & counted
    positives, negatives = (np.sort(np.where(own, scores, np.inf), axis=1) for own in classes)
    n_positives, n_negatives = (own.sum(axis=1) for own in classes)
    half_wins, precisions = _walk_upwards(positives, n_positives, negatives, n_negatives)
    with np.errstate(invalid="ignore"):
        area = half_wins / (2 * n_positives * n_negatives)
        return {"auc": area, "average_precision": np.where(np.isnan(area), np.nan, precisions / n_positives)}


@cached_njit
def _walk_upwards(positives: NDArray[Any], n_positives: Any, negatives: NDArray[Any], n_negatives: Any) -> Any:
    wins, precisions = np.zeros(len(positives), np.int64), np.zeros(len(positives))
    for line in range(len(positives)):
        beaten, equalled, found = 0, 0, n_positives[line]
        for place, score in enumerate(positives[line, : n_positives[line]]):
            while beaten < n_negatives[line] and negatives[line, beaten] < score:
                beaten += 1
            while equalled < n_negatives[line] and negatives[line, equalled] <= score:
                equalled += 1
            if place and score > positives[line, place - 1]:
                found = n_positives[line] - place
            wins[line] += beaten + equalled
            precisions[line] += found / (found + n_negatives[line] - beaten)
    return wins, precisions
