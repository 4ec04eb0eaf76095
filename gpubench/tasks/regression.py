"""A continuous trait. Labels and scores are both in the trait's own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class RegressionTask:
    metric: str = "pearson"

    name = "regression"
    n_outputs = 1
    score_dtype = "f8"  # a trait's mean may dwarf its spread

    def sample_weight(self, y: Values, training: Mask, balanced: Mask) -> NDArray[np.float32]:
        return training.astype("f4")

    def obstacles(self, y: Values, training: Mask) -> dict[str, Mask]:
        lowest, highest = y.min(axis=1, where=training, initial=np.inf), y.max(axis=1, where=training, initial=-np.inf)
        return {"the trait has one value on all the training rows": ~(highest > lowest)}

    def predict(self, scores: NDArray[Any], threshold: Any = None) -> Values:
        return scores[..., 0]
