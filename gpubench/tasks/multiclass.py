"""Many classes. A label is a class's number, from 0, and a model gives each sample a score for each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int16]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class MulticlassTask:
    n_classes: int
    metric: str = "balanced_accuracy"

    name = "multiclass"
    score_dtype = "f4"

    @property
    def n_outputs(self) -> int:
        return self.n_classes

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
