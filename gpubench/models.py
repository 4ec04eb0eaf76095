"""Each algorithm's parameters, default grid and decision threshold, once for all engines."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.matrix import Matrix

Candidate = Mapping[str, Any]
Grid = Mapping[str, Sequence[Any]]
Defaults = Callable[[Grid, Matrix, NDArray[np.bool_], bool], list[Candidate]]
"""The candidates, from the values that the user gave, the matrix, its training labels and `scale`."""

WHOLE_NUMBERS = frozenset({"k", "trees", "mtry", "min_leaf", "hidden", "steps"})
ALTERNATIVES = ({"gamma", "relative_gamma"}, {"mtry", "relative_mtry"})
SIMPLER_WHEN_LARGER = frozenset({"lambda", "k", "min_leaf", "nu"})
_TYPICAL = Matrix(np.eye(2, dtype="i1").repeat(15, axis=0).repeat(500, axis=1), train_rows=30)


@dataclass(frozen=True)
class Algorithm:
    parameters: tuple[str, ...]  # in the order in which they break ties
    threshold: float  # a higher score predicts the positive class
    defaults: Defaults
    takes_class_weights: bool = True

    def probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        """Shares as they are; log-odds and margins through the logistic function."""
        return scores.astype("f8") if self.threshold else (1 + np.tanh(scores.astype("f8") / 2)) / 2

    def candidates(self, given: Grid, matrix: Matrix, labels: NDArray[np.bool_], scale: bool) -> list[Candidate]:
        """The simplest first."""
        return sorted(self.defaults(given, matrix, labels, scale), key=self._complexity)

    def count(self, given: Grid) -> int:
        """How many candidates there are, on data of ordinary width."""
        return len(self.defaults(given, _TYPICAL, np.arange(_TYPICAL.train_rows) >= 15, True))

    def _complexity(self, candidate: Candidate) -> tuple[float, ...]:
        names = [name for name in self.parameters if name in candidate]
        return tuple(-candidate[name] if name in SIMPLER_WHEN_LARGER else candidate[name] for name in names)


def gamma_of(candidate: Candidate, features: int) -> float:
    return candidate["gamma"] if "gamma" in candidate else candidate["relative_gamma"] / features


def _crossed(grid: Grid) -> list[Candidate]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _fixed(**defaults: Sequence[float]) -> Defaults:
    return lambda given, *_: _crossed({**defaults, **given})


def _lasso(given: Grid, matrix: Matrix, labels: NDArray[np.bool_], scale: bool) -> list[Candidate]:
    if "lambda" in given:
        return _crossed(given)
    slopes = (matrix.training[labels].sum(axis=0) - labels.sum() * matrix.mean) / len(labels)
    emptying = np.abs(slopes / matrix.sd if scale else slopes).max(initial=1e-6)
    return _crossed({"lambda": np.geomspace(emptying, emptying / 100, 30).tolist()})


def _linear(given: Grid, matrix: Matrix, *_: object) -> list[Candidate]:
    return _crossed({"C": (np.logspace(-1, 2, 7) / matrix.features).tolist(), **given})


def _radial(given: Grid, matrix: Matrix, *_: object) -> list[Candidate]:
    grid = given if "gamma" in given else {"relative_gamma": (1 / 64, 1 / 16, 1 / 4, 1.0), **given}
    if "C" in grid:
        return _crossed(grid)
    return [
        {"C": strength / width.get("relative_gamma", gamma_of(width, matrix.features) * matrix.features), **width}
        for width in _crossed(grid)
        for strength in (0.5, 2, 8)
    ]


def _knn(given: Grid, matrix: Matrix, *_: object) -> list[Candidate]:
    return _crossed({"k": [k for k in (1, 3, 5, 7, 9, 15, 25) if k <= matrix.train_rows], **given})


def _forest(given: Grid, matrix: Matrix, *_: object) -> list[Candidate]:
    around_root = [share * matrix.features**0.5 for share in given.get("relative_mtry", (2 / 3, 1, 4 / 3))]
    mtry = [min(max(round(value), 1), matrix.features) for value in given.get("mtry", around_root)]
    return _crossed({"trees": given.get("trees", (500,)), "mtry": sorted(set(mtry))})


def _one_class(given: Grid, *_: object) -> list[Candidate]:
    return _crossed({"nu": (0.1,), **({} if "gamma" in given else {"relative_gamma": (1.0,)}), **given})


ESTIMATOR = "estimator"
"""The algorithm of a model that wraps the user's own scikit-learn-compatible classifier."""


def estimator_algorithm(estimator: Any) -> Algorithm:
    """Scored by probability if it has one, else by its decision function. Ties go to the candidate given first."""
    threshold = 0.0 if hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba") else 0.5
    return Algorithm((), threshold, _fixed(), "sample_weight" in inspect.signature(estimator.fit).parameters)


ALGORITHMS = {
    "lasso": Algorithm(("lambda",), 0.0, _lasso),
    "svm-linear": Algorithm(("C",), 0.0, _linear),
    "svm-radial": Algorithm(("C", "gamma", "relative_gamma"), 0.0, _radial),
    "knn": Algorithm(("k",), 0.5, _knn, takes_class_weights=False),
    "forest": Algorithm(("mtry", "relative_mtry", "trees"), 0.5, _forest),
    "tree": Algorithm(("min_leaf",), 0.5, _fixed(min_leaf=(1,))),
    "naive-bayes": Algorithm((), 0.0, _fixed()),
    "mlp": Algorithm(("hidden", "steps"), 0.5, _fixed(hidden=(10,), steps=(100,))),
    "one-class": Algorithm(("nu", "gamma", "relative_gamma"), 0.0, _one_class, takes_class_weights=False),
}
