"""A scikit-learn classifier that tunes itself on the batched engine."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gpubench._utils.errors import InputError
from gpubench._utils.threads import using_threads
from gpubench.data.pool import Pool
from gpubench.data.relatives import families_in_table, with_families
from gpubench.estimators.fitting import fit_on_all
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.formats.memory import to_host
from gpubench.study import Study

READING = {"dtype": ("f8", "f4", "i1"), "ensure_all_finite": "allow-nan"}
FOR_EQUAL_CLASSES = ("class-weights", "threshold")


class Classifier(ClassifierMixin, BaseEstimator):
    """One of gpubench's algorithms, with its preprocessing and its tuning, for two classes.

    `X` may be NumPy, pandas, CuPy or cuDF, with NaN for a gap. Results are NumPy arrays.

    Args:
        algorithm: Such as "lasso", "svm-radial" or "forest".
        inner_folds: For tuning and calibration.
        metric: What tuning goes by.
        remedy: "none", "class-weights", "threshold" or "clean".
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
        classes_: The two labels. The second is the positive class.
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._grid

    def set_params(self, **params: Any) -> Self:
        """A name that is none of the estimator's own is taken for one of the algorithm's."""
        own = super().get_params()
        self._grid = self._grid | {name: value for name, value in params.items() if name not in own}
        return super().set_params(**{name: value for name, value in params.items() if name in own})

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples of one group stay within one inner fold."""
        X, y = validate_data(self, to_host(X), to_host(y), **READING)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if type_of_target(y) != "binary":
            raise InputError(f"Only binary classification is supported, and y has {len(self.classes_)} classes.")
        if (fewest := np.bincount(codes, minlength=2).min()) < 2:
            raise InputError(
                f"Each class needs two samples or more, and y has {'one class' if not fewest else '1 sample of one'}."
            )
        if self.kind not in ("auto", "genotypes", "continuous"):
            raise InputError(f"kind must be 'auto', 'genotypes' or 'continuous', not {self.kind!r}.")
        self.is_genotypes_ = self.kind == "genotypes" or (self.kind == "auto" and _holds_calls(X))
        rows, columns = (np.arange(size).astype(str) for size in X.shape)
        table = Dataset("X", rows, columns, self._values(X), labels=codes == 1)
        if groups is not None:
            check_consistent_length(y, groups := np.asarray(to_host(groups)))
            table = replace(table, groups=pd.factorize(groups, use_na_sentinel=False)[0].astype(str))
        study, pool = self._study(), Pool.of("X", table)
        with self._threads():
            pool = with_families(pool, families_in_table(pool)) if study.relatives == ("group",) else pool
            prevalence = 0.5 if self.remedy in FOR_EQUAL_CLASSES else codes.mean()
            self.scorer_, _ = fit_on_all(study, pool, prevalence, with_reliance=False)
        self.best_params_ = dict(self.scorer_.params)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Above 0 for the second of `classes_`."""
        check_is_fitted(self)
        with self._threads():
            scores = self.scorer_.scores(self._values(validate_data(self, to_host(X), reset=False, **READING)))
        return (
            self.scorer_.calibration.log_odds(scores)
            if self.calibrate
            else scores.astype("f8") - self.scorer_.threshold
        )

    def predict(self, X: Any) -> NDArray[Any]:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    @available_if(lambda self: self.calibrate)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def _study(self) -> Study:
        is_number = isinstance(self.random_state, int | np.integer)
        return Study(
            models={self.algorithm: {"scale": self.scale, **self._grid}},
            seed=int(self.random_state if is_number else check_random_state(self.random_state).randint(2**31)),
            remedies=[self.remedy],
            **{
                name: getattr(self, name)
                for name in ("inner_folds", "metric", "max_correlation", "relatives", "device")
            },
        )

    def _values(self, X: NDArray[Any]) -> NDArray[Any]:
        if not self.is_genotypes_:
            return np.ascontiguousarray(X, "f8")
        if not _holds_calls(X):
            raise InputError("The model takes genotypes of 0, 1 and 2, and X has other values. Use kind='continuous'.")
        return np.ascontiguousarray(np.nan_to_num(X, nan=GAP), "i1")

    def _threads(self) -> Any:
        return using_threads(self.n_jobs if (self.n_jobs or 0) > 0 else None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.classifier_tags.multi_class = True, False
        tags.classifier_tags.poor_score = self.algorithm == "one-class"  # it never sees a negative
        return tags


def _holds_calls(X: NDArray[Any]) -> bool:
    return bool(((X == 0) | (X == 1) | (X == 2) | np.isnan(X)).all())
