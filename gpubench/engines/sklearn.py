"""The reference engine: scikit-learn, on all CPU cores."""

from collections.abc import Iterable, Iterator
from functools import partial
from multiprocessing import current_process
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

from gpubench.engines import recipes
from gpubench.engines.base import Failure, Scores
from gpubench.engines.fit_by_fit import FitByFit, Fold, Recipe, fit_fold
from gpubench.matrix import Matrix
from gpubench.models import gamma_of
from gpubench.solvers.cpu import Cpu
from gpubench.threads import thread_count


class Sklearn(FitByFit):
    name = "sklearn"

    def __init__(self, algorithm: str, scale: bool, estimator: Any = None) -> None:
        super().__init__(algorithm, scale, Cpu(), RECIPES[algorithm] if estimator is None else partial(_own, estimator))

    def _inputs(self, matrix: Matrix) -> NDArray[Any]:
        # A user's estimator that is not to be scaled may need the features as they are: counts, say.
        return matrix.centred(self.scale) if self.scale or self.algorithm in RECIPES else matrix.values.astype("f8")

    def _map(self, folds: Iterator[Fold]) -> Iterable[Scores | Failure]:
        """In processes, since small fits hold the GIL. A Dask worker may not start any: its cluster has the cores."""
        with parallel_config("loky", inner_max_num_threads=1):
            run = Parallel(1 if current_process().daemon else thread_count())
            return run(delayed(fit_fold)(self.recipe, fold) for fold in folds)


def _vote_share(forest: Any, x: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn averages the leaves' shares, which differs where equal rows have different labels."""
    x = x.astype("f4")
    return np.mean([np.sign(tree.predict_proba(x, check_input=False)[:, 1] - 0.5) for tree in forest], axis=0) / 2 + 0.5


def _mlp(fold: Fold) -> recipes.Fits:
    """scikit-learn has no RProp. The step count is the model's definition, so reaching it is no failure."""
    for candidate in fold.candidates:
        size, steps = (candidate["hidden"],), candidate["steps"]
        model = MLPClassifier(size, "logistic", solver="lbfgs", alpha=0, max_iter=steps, random_state=fold.seed)
        yield model.fit(fold.x, fold.labels, **fold.weights).predict_proba(fold.x_asked)[:, 1], True


def _one_class(fold: Fold) -> recipes.Fits:
    for candidate in fold.candidates:
        model = OneClassSVM(nu=candidate["nu"], gamma=gamma_of(candidate, fold.features))
        yield model.fit(fold.x[fold.labels == 1]).decision_function(fold.x_asked), True


def _own(estimator: Any, fold: Fold) -> recipes.Fits:
    unseeded = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    for candidate in fold.candidates:
        model = clone(estimator).set_params(**{**dict.fromkeys(unseeded, fold.seed), **candidate})
        model.fit(fold.x, fold.labels, **fold.weights)
        if hasattr(estimator, "predict_proba"):
            yield model.predict_proba(fold.x_asked)[:, 1], True
        else:
            yield getattr(model, "decision_function", model.predict)(fold.x_asked), True


LIBRARY = recipes.Library(
    # liblinear penalises the intercept, unless the constant column is large.
    logistic=partial(LogisticRegression, l1_ratio=1, solver="liblinear", intercept_scaling=100, tol=1e-6),
    svc=SVC,
    neighbours=NearestNeighbors,
    forest=RandomForestClassifier,
    tree=DecisionTreeClassifier,
    bayes=GaussianNB,
    vote_share=_vote_share,
)
RECIPES: dict[str, Recipe] = {**LIBRARY.recipes(), "mlp": _mlp, "one-class": _one_class}
