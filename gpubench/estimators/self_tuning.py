"""What `Classifier` and `Regressor` share: scikit-learn's interface to a study's preprocessing and tuning."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gpubench._utils.errors import InputError
from gpubench._utils.threads import using_threads
from gpubench.data.pool import Pool
from gpubench.data.relatives import families_in_table, with_families
from gpubench.estimators.fitting import fit_on_all
from gpubench.io.dataset import GAP, Dataset, task_name
from gpubench.io.formats.memory import to_host
from gpubench.study import Study

READING = {"dtype": ("f8", "f4", "i1"), "ensure_all_finite": "allow-nan"}
FOR_EQUAL_CLASSES = ("class-weights", "threshold")


class SelfTuning(BaseEstimator):
    algorithm: str
    remedy: str
    scale: bool
    kind: str
    n_jobs: int | None
    random_state: Any
    _grid: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._grid

    def set_params(self, **params: Any) -> Self:
        """A name that is none of the estimator's own is taken for one of the algorithm's."""
        own = super().get_params()
        self._grid = self._grid | {name: value for name, value in params.items() if name not in own}
        return super().set_params(**{name: value for name, value in params.items() if name in own})

    def _fit(self, X: NDArray[Any], labels: NDArray[Any], classes: tuple[str, ...], groups: Any) -> Self:
        if self.kind not in ("auto", "genotypes", "continuous"):
            raise InputError(f"kind must be 'auto', 'genotypes' or 'continuous', not {self.kind!r}.")
        self.is_genotypes_ = self.kind == "genotypes" or (self.kind == "auto" and _holds_calls(X))
        rows, columns = (np.arange(size).astype(str) for size in X.shape)
        table = Dataset("X", rows, columns, self._values(X), labels=labels, classes=classes)
        if groups is not None:
            check_consistent_length(labels, groups := np.asarray(to_host(groups)))
            table = replace(table, groups=pd.factorize(groups, use_na_sentinel=False)[0].astype(str))
        study, pool = self._study(task_name(labels)), Pool.of("X", table)
        with self._threads():
            pool = with_families(pool, families_in_table(pool)) if study.relatives == ("group",) else pool
            self.scorer_, _ = fit_on_all(study, pool, self.remedy in FOR_EQUAL_CLASSES, with_reliance=False)
        self.best_params_ = dict(self.scorer_.params)
        return self

    def _scores(self, X: Any) -> NDArray[np.floating]:
        check_is_fitted(self)
        with self._threads():
            return self.scorer_.scores(self._values(validate_data(self, to_host(X), reset=False, **READING)))

    def _study(self, task: str) -> Study:
        is_number = isinstance(self.random_state, int | np.integer)
        return Study(
            task=task,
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
        tags.input_tags.allow_nan = True
        return tags


def _holds_calls(X: NDArray[Any]) -> bool:
    return bool(((X == 0) | (X == 1) | (X == 2) | np.isnan(X)).all())
