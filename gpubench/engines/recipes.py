"""Each algorithm in scikit-learn's terms. cuML follows that API, so a `Library` need only name what differs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.engines.fit_by_fit import Fold, Recipe
from gpubench.models import Candidate, gamma_of
from gpubench.solvers.knn import JUST_OVER_HALF

Fits = Iterator[tuple[NDArray[Any], bool]]
SVM_STEPS_PER_ROW = 5000
LASSO_STEPS = 1000


@dataclass(frozen=True)
class Library:
    """Makers of estimators. They take scikit-learn's arguments, and the estimators return NumPy arrays."""

    logistic: Callable[..., Any]
    svc: Callable[..., Any]
    neighbours: Callable[..., Any]
    forest: Callable[..., Any]
    tree: Callable[..., Any]
    bayes: Callable[..., Any]
    vote_share: Callable[[Any, Any], NDArray[Any]]  # of a fitted forest, on some rows

    def recipes(self) -> dict[str, Recipe]:
        return {
            "lasso": partial(lasso, self),
            "svm-linear": partial(svm, "linear", self),
            "svm-radial": partial(svm, "rbf", self),
            "knn": partial(knn, self),
            "forest": partial(forest, self),
            "tree": partial(tree, self),
            "naive-bayes": partial(naive_bayes, self),
        }


def lasso(library: Library, fold: Fold) -> Fits:
    for candidate in fold.candidates:
        cost = 1 / (len(fold.rows) * candidate["lambda"])
        model = library.logistic(C=cost, max_iter=LASSO_STEPS, random_state=fold.seed)
        model.fit(fold.x, fold.labels, **fold.weights)
        yield model.decision_function(fold.x_asked), bool(np.max(model.n_iter_) < LASSO_STEPS)


def svm(kernel: str, library: Library, fold: Fold) -> Fits:
    steps = min(SVM_STEPS_PER_ROW * max(len(fold.rows), 1000), 2**31 - 1)
    for candidate in fold.candidates:
        model = library.svc(C=candidate["C"], max_iter=steps, **_kernel(kernel, fold, candidate))
        model.fit(fold.x, fold.labels, **fold.weights)
        yield model.decision_function(fold.x_asked), bool(np.max(model.n_iter_) < steps)


def _kernel(kernel: str, fold: Fold, candidate: Candidate) -> Mapping[str, Any]:
    if fold.precomputed:
        return {"kernel": "precomputed"}
    return {"kernel": kernel, "gamma": gamma_of(candidate, fold.features)} if kernel == "rbf" else {"kernel": kernel}


def knn(library: Library, fold: Fold) -> Fits:
    """One search serves every k."""
    most = min(max(candidate["k"] for candidate in fold.candidates), len(fold.rows))
    search = library.neighbours(n_neighbors=most).fit(fold.x)
    votes = fold.labels[search.kneighbors(fold.x_asked, return_distance=False)]
    for candidate in fold.candidates:
        share = votes[:, : candidate["k"]].mean(axis=1)
        yield np.where((share == 0.5) & (votes[:, 0] == 1), JUST_OVER_HALF, share), True


def forest(library: Library, fold: Fold) -> Fits:
    for candidate in fold.candidates:
        # cuML turns a count into a float32 share and truncates it back, sometimes to one fewer. The half prevents that.
        share = min((candidate["mtry"] + 0.5) / fold.features, 1.0)
        model = library.forest(n_estimators=candidate["trees"], max_features=share, random_state=fold.seed)
        yield library.vote_share(model.fit(fold.x, fold.labels, **fold.weights), fold.x_asked), True


def tree(library: Library, fold: Fold) -> Fits:
    for candidate in fold.candidates:
        model = library.tree(min_samples_leaf=candidate["min_leaf"], random_state=fold.seed)
        yield model.fit(fold.x, fold.labels, **fold.weights).predict_proba(fold.x_asked)[:, 1], True


def naive_bayes(library: Library, fold: Fold) -> Fits:
    model = library.bayes(priors=np.array([0.5, 0.5]) if fold.class_weights else None).fit(fold.x, fold.labels)
    negative, positive = model.predict_log_proba(fold.x_asked).T
    yield positive - negative, True
