"""Many classes. A label is a class's number, from 0, and a model gives each sample a score for each class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.tasks.metrics import auc, sign_of

Labels = NDArray[np.int16]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class MulticlassTask:
    """Balanced accuracy, F1 and AUC are means over the classes that have a test sample, each against the rest."""

    n_classes: int
    metric: str = "balanced_accuracy"

    name = "multiclass"
    score_dtype = "f4"
    remedies = ("none", "class-weights", "clean")
    main_metric = noise_metric = "balanced_accuracy"
    metric_names = ("accuracy", "balanced_accuracy", "f1", "mcc", "auc", "ter")
    count_names, measure_names = ("n_test", "correct"), ("balanced_accuracy", "f1", "mcc", "auc")
    size_names = ("test_classes", "test_smallest", "test_largest", "test_balanced")  # what intervals rest on

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @property
    def n_strata(self) -> int:
        return self.n_classes

    @property
    def tuning_metric(self) -> str:
        return self.metric

    def strata(self, y: Labels) -> Labels:
        return y

    def with_noise(self, y: Labels, uniform: Floats, rate: Floats) -> Labels:
        """A label moves to any other class alike, and to the same one at every higher rate."""
        fresh = np.modf(np.minimum(uniform, 1) * 2**24)[0]  # its later digits, which the rate does not look at
        moved = (y + 1 + (fresh * (self.n_classes - 1)).astype("i2")) % self.n_classes
        return np.where(uniform < rate[:, None], moved, y)

    def class_sizes(self, y: Labels, counted: Mask) -> NDArray[np.intp]:
        """[..., classes], along the last axis of `y`."""
        y, counted = np.broadcast_arrays(y, counted)
        lines = np.arange(np.prod(y.shape[:-1], dtype=int)).reshape(*y.shape[:-1], 1)
        sizes = np.bincount((lines * self.n_classes + y)[counted], minlength=lines.size * self.n_classes)
        return sizes.reshape(*y.shape[:-1], self.n_classes)

    def sample_weight(self, y: Labels, training: Mask, balanced: Mask) -> NDArray[np.float32]:
        """0 for a row that is held out. In a `balanced` problem the classes weigh the same, and the mean is 1."""
        weight, y, training = training.astype("f4"), y[balanced], training[balanced]
        sizes = self.class_sizes(y, training)
        by_class = sizes.mean(axis=1, keepdims=True) / np.maximum(sizes, 1)
        weight[balanced] = np.take_along_axis(by_class, y, axis=1) * training
        return weight

    def obstacles(self, y: Labels, training: Mask) -> dict[str, Mask]:
        return {"a class has no training sample": (self.class_sizes(y, training) == 0).any(axis=1)}

    def predict(self, scores: NDArray[Any], threshold: Any = None) -> Labels:
        """A tie goes to the first class."""
        return scores.argmax(axis=-1).astype("i2")

    def tuning_score(self, y: Labels, scores: NDArray[Any], threshold: float, counted: Mask) -> Floats:
        """What tuning maximises, for `scores` [problems, candidates, rows, classes]."""
        found = self._of_calls(y[:, None], self.predict(scores), counted[:, None])
        if self.metric == "auc":
            areas = np.column_stack([self.ranking_skill(y, own, counted) for own in scores.swapaxes(0, 1)])
            return areas + 1e-9 * found["balanced_accuracy"]  # of candidates that rank alike, the better caller
        return sign_of(self.metric) * np.nan_to_num((found | self.metrics(found))[self.metric])

    def test_statistics(self, y: Labels, scores: NDArray[Any], predicted: Labels, counted: Mask) -> dict[str, Any]:
        return self._of_calls(y, predicted, counted) | {"auc": self.ranking_skill(y, scores, counted)}

    def metrics(self, statistics: Mapping[str, Any]) -> dict[str, Floats]:
        with np.errstate(invalid="ignore"):
            accuracy = np.asarray(statistics["correct"], "f8") / statistics["n_test"]
        return {"accuracy": accuracy, "ter": 1 - accuracy}

    def contradicted(self, y: Labels, probabilities: Floats) -> Mask:
        """For one problem: the rows that look less like their class than its rows do on average, and at least as much
        like the class that they are called as that one's rows do. These are confident learning's thresholds.
        """
        rows, called = np.arange(len(y)), probabilities.argmax(axis=1)
        usual = np.bincount(y, probabilities[rows, y]) / np.bincount(y)
        return (called != y) & (probabilities[rows, called] >= usual[called]) & (probabilities[rows, y] < usual[y])

    def _of_calls(self, y: Labels, predicted: Labels, counted: Mask) -> dict[str, Any]:
        sizes, called = self.class_sizes(y, counted), self.class_sizes(predicted, counted)
        right, is_tested = self.class_sizes(y, counted & (y == predicted)), sizes > 0
        rows, correct, classes = sizes.sum(axis=-1), right.sum(axis=-1), is_tested.sum(axis=-1)
        spreads = [(rows**2 - (own**2).sum(axis=-1)).astype("f8") for own in (sizes, called)]
        with np.errstate(invalid="ignore", divide="ignore"):
            return {
                "n_test": rows,
                "correct": correct,
                "balanced_accuracy": np.nansum(right / sizes, axis=-1) / classes,
                "f1": np.nansum(2 * right / (sizes + called), axis=-1) / classes,
                "mcc": (correct * rows - (sizes * called).sum(axis=-1)) / np.sqrt(spreads[0] * spreads[1]),
                "test_classes": classes.astype("f8"),
                "test_smallest": sizes.min(axis=-1, where=is_tested, initial=rows.max()).astype("f8"),
                "test_largest": sizes.max(axis=-1).astype("f8"),
                # The size of a test part with equal classes that would judge balanced accuracy as precisely.
                "test_balanced": classes**2 / (1 / sizes).sum(axis=-1, where=is_tested),
            }

    def ranking_skill(self, y: Labels, scores: NDArray[Any], counted: Mask) -> Floats:
        areas = np.array([auc(y == own, scores[..., own], counted) for own in range(self.n_classes)])
        with np.errstate(invalid="ignore"):
            return np.nansum(areas, axis=0) / (~np.isnan(areas)).sum(axis=0)
