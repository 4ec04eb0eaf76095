"""A user's own scikit-learn-compatible estimator, as a learner. It is always fitted one model at a time."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.learners.base import Fits, Fold, Learner, positive_probability
from gpubench.tasks import Task


class UserEstimator(Learner):
    """Scored by its probability if it has one, else by its decision function. A tie goes to the first candidate."""

    version, is_batched = 1, False

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.has_probability = estimator, hasattr(estimator, "predict_proba")
        self.threshold = 0.0 if hasattr(estimator, "decision_function") and not self.has_probability else 0.5
        self.takes_class_weights = "sample_weight" in inspect.signature(estimator.fit).parameters

    def as_array(self, values: Sequence[Any]) -> NDArray[Any]:
        return np.fromiter(values, object)

    def fit_fold(self, fold: Fold) -> Fits:
        parameters = self.estimator.get_params()
        seeds = {name: fold.seed for name in parameters if name.endswith("random_state") and parameters[name] is None}
        for candidate in fold.candidates:
            model = fold.library.clone(self.estimator).set_params(**{**seeds, **candidate})
            model.fit(fold.X, fold.y, **fold.fit_params)
            yield self._scores_of(model, fold.task), True

    def _scores_of(self, model: Any, task: Task) -> Callable[[Any], NDArray[Any]]:
        if task.name == "regression":
            return model.predict
        if self.has_probability:
            return partial(positive_probability, model) if task.name == "binary" else model.predict_proba
        if hasattr(model, "decision_function") or task.name == "binary":
            return getattr(model, "decision_function", model.predict)
        return lambda X: np.eye(task.n_outputs)[model.predict(X)]
