"""A scikit-learn classifier that tunes itself on the batched engine."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from gpubench._utils.errors import InputError
from gpubench.estimators.self_tuning import READING, SelfTuning
from gpubench.io.formats.memory import to_host
from gpubench.learners import LEARNERS_BY_TASK
from gpubench.tasks.calibration import Calibration, ClassCalibration


class Classifier(ClassifierMixin, SelfTuning):
    """One of gpubench's algorithms, with its preprocessing and its tuning, for two classes or more.

    `X` may be NumPy, pandas, CuPy or cuDF, with NaN for a gap. Results are NumPy arrays.

    Args:
        algorithm: Such as "lasso", "svm-radial" or "forest".
        inner_folds: For tuning and calibration.
        metric: What tuning goes by.
        remedy: "none", "class-weights", "clean", or for two classes "threshold".
        calibrate: Whether scores are calibrated log-odds, which `predict_proba` needs. Otherwise they are the
            algorithm's own, less its threshold, and the calls are those of a study.
        scale: Whether to standardise the features.
        max_correlation: One of two features above this is dropped; 1 keeps all.
        relatives: "group" keeps copies and families within one inner fold; "ignore" does not look for them.
        kind: "genotypes" or "continuous". With "auto", values of only 0, 1 and 2 are genotypes.
        device: "auto", "cpu" or "cuda".
        n_jobs: CPU threads; None or -1 for all cores.
        random_state: The seed.
        **grid: The algorithm's parameters, as in `k=[1, 3, 5]`. One value fixes one, and several are tuned.

    Attributes:
        classes_: The labels. Of two, the second is the positive class.
        best_params_: The values that tuning chose.
    """

    def __init__(
        self,
        algorithm: str = "svm-radial",
        *,
        inner_folds: int = 10,
        metric: str = "balanced_accuracy",
        remedy: str = "none",
        calibrate: bool = True,
        scale: bool = True,
        max_correlation: float = 0.99,
        relatives: str = "group",
        kind: str = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = 0,
        **grid: Any,
    ) -> None:
        self.algorithm, self.inner_folds, self.metric, self.remedy = algorithm, inner_folds, metric, remedy
        self.calibrate, self.scale, self.max_correlation, self.relatives = calibrate, scale, max_correlation, relatives
        self.kind, self.device, self.n_jobs, self.random_state = kind, device, n_jobs, random_state
        self._grid = grid

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples of one group stay within one inner fold."""
        X, y = validate_data(self, to_host(X), to_host(y), **READING)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError(f"Only binary classification is supported, and y has {len(self.classes_)} classes.")
        if (fewest := np.bincount(codes, minlength=2).min()) < 2:
            raise InputError(
                f"Each class needs two samples or more, and y has {'one class' if not fewest else '1 sample of one'}."
            )
        labels = codes.astype("i2") if len(self.classes_) > 2 else codes == 1
        return self._fit(X, labels, tuple(map(str, self.classes_)), groups)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """For two classes, above 0 for the second. For more, a column for each of `classes_`."""
        scores, calibration = self._scores(X), self.scorer_.calibration
        if self.calibrate and isinstance(calibration, Calibration):
            return calibration.log_odds(scores)
        if self.calibrate and isinstance(calibration, ClassCalibration):
            return calibration.log_probabilities(scores)
        return scores.astype("f8") - self.scorer_.threshold

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]

    @available_if(lambda self: self.calibrate)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        scores = self._scores(X)
        return self.scorer_.probabilities(scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        only_two = LEARNERS_BY_TASK["binary"].keys() - LEARNERS_BY_TASK["multiclass"].keys()
        tags.classifier_tags.multi_class = self.algorithm not in only_two
        tags.classifier_tags.poor_score = self.algorithm == "one-class"  # it never sees a negative
        return tags
