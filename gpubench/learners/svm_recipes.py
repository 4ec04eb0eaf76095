"""Support vector machines in scikit-learn and cuML, with scores and weights in the batched solver's form."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.learners.base import Fold
from gpubench.solvers.backends.team import Array
from gpubench.solvers.pairs import class_pairs, class_scores, size_of_weights

STEPS_PER_ROW = 5000

Score = Callable[[Array], NDArray[Any]]


def fit_machine(fold: Fold, **options: Any) -> tuple[Score, bool]:
    """A function that scores rows, and whether the fit converged. The model is left in `fold.models`."""
    options["max_iter"] = min(STEPS_PER_ROW * max(len(fold.y), 1000), 2**31 - 1)
    fit = {"binary": _two_classes, "multiclass": _pairs, "regression": _trait}[fold.task.name]
    models, score = fit(fold, options)
    fold.models[:] = [models]
    return score, all(np.max(model.n_iter_) < options["max_iter"] for model in models)


def linear_weights(models: list[Any], fold: Fold) -> NDArray[Any]:
    """A dual coefficient for each training row; or with many classes, the size of each feature's weights."""
    if fold.task.name == "multiclass":
        return size_of_weights(np.vstack([model.coef_ for model in models]))
    (model,) = models
    return np.bincount(fold.train_index[np.asarray(model.support_)], np.ravel(model.dual_coef_))


def _two_classes(fold: Fold, options: dict[str, Any]) -> tuple[list[Any], Score]:
    model = fold.library.svm.SVC(**options).fit(fold.X, fold.y, **fold.fit_params)
    return [model], model.decision_function


def _trait(fold: Fold, options: dict[str, Any]) -> tuple[list[Any], Score]:
    mean, sd = fold.y.mean(), fold.y.std()
    model = fold.library.svm.SVR(**options).fit(fold.X, (fold.y - mean) / sd, **fold.fit_params)
    return [model], lambda X: mean + sd * model.predict(X)


def _pairs(fold: Fold, options: dict[str, Any]) -> tuple[list[Any], Score]:
    """libsvm fits all pairs in one call. cuML would too, but does not give their margins."""
    if not fold.on_cuml and fold.task.n_outputs > 2:  # for two classes, scikit-learn turns the margin round
        model = fold.library.svm.SVC(decision_function_shape="ovo", **options).fit(fold.X, fold.y, **fold.fit_params)
        return [model], lambda X: class_scores(np, model.decision_function(X).T)
    models, members = [], []
    for first, second in class_pairs(fold.task.n_outputs):
        members.append(rows := np.flatnonzero((fold.y == first) | (fold.y == second)))
        X, y = fold.X[rows[:, None], rows] if fold.precomputed else fold.X[rows], (fold.y[rows] == first).astype("i4")
        weights = {name: own[rows] for name, own in fold.fit_params.items()}
        models.append(fold.library.svm.SVC(**options).fit(X, y, **weights))

    def score(X: Array) -> NDArray[Any]:
        inputs = (X[:, rows] if fold.precomputed else X for rows in members)
        return class_scores(np, np.array([own.decision_function(x) for own, x in zip(models, inputs, strict=True)]))

    return models, score
