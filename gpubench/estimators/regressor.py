"""A scikit-learn regressor that tunes itself on the batched engine."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from gpubench.estimators.self_tuning import READING, SelfTuning
from gpubench.io.formats.memory import to_host


class Regressor(RegressorMixin, SelfTuning):
    """One of gpubench's algorithms, with its preprocessing and its tuning, for a continuous trait.

    Args:
        algorithm: Such as "gblup", "lasso", "svm-radial" or "forest".
        metric: What tuning goes by: "rmse", "mae", "r2", "pearson" or "spearman".
        remedy: "none", or "clean", which leaves out the values that probably belong to another sample.

    The other arguments, the inputs and `best_params_` are as for `Classifier`.
    """

    def __init__(
        self,
        algorithm: str = "gblup",
        *,
        inner_folds: int = 10,
        metric: str = "rmse",
        remedy: str = "none",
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
        self.scale, self.max_correlation, self.relatives = scale, max_correlation, relatives
        self.kind, self.device, self.n_jobs, self.random_state = kind, device, n_jobs, random_state
        self._grid = grid

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples of one group stay within one inner fold."""
        X, y = validate_data(self, to_host(X), to_host(y), y_numeric=True, ensure_min_samples=4, **READING)
        return self._fit(X, y.astype("f8"), (), groups)

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._scores(X).astype("f8")
