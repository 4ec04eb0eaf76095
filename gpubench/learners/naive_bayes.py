"""Gaussian naive Bayes, as scikit-learn defines it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Learner, Memory
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.learners.launching import side_by_side
from gpubench.solvers.bayes import bayes_scores
from gpubench.solvers.stack import Shape


@storable
class Gaussians(NamedTuple):
    mean: NDArray[np.float64]  # [negative and positive, features]
    variance: NDArray[np.float64]
    log_prior_odds: float

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        negative, positive = _log_likelihoods(X, self.mean, self.variance).T
        return self.log_prior_odds + positive - negative


@storable
class ClassGaussians(NamedTuple):
    mean: NDArray[np.float64]  # [classes, features]
    variance: NDArray[np.float64]
    log_prior: NDArray[np.float64]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        """The log of each class's probability."""
        evidence = self.log_prior + _log_likelihoods(X, self.mean, self.variance)
        evidence -= evidence.max(axis=1, keepdims=True)
        return evidence - np.log(np.exp(evidence).sum(axis=1, keepdims=True))


def _log_likelihoods(X: NDArray[Any], means: NDArray[np.float64], variances: NDArray[np.float64]) -> NDArray[Any]:
    """[samples, classes], up to a constant."""
    each = zip(means, variances, strict=True)
    return np.column_stack(
        [-((X - mean) ** 2 / variance + np.log(variance)).sum(axis=1) / 2 for mean, variance in each]
    )


class NaiveBayes(Learner):
    name, description, version = "naive-bayes", "Gaussian naive Bayes", 1
    tasks = ("binary", "multiclass")
    source = "John and Langley (1995). Estimating continuous distributions in Bayesian classifiers. UAI 11."
    always_scaled = True  # units change nothing but its smoothing, which would swamp a feature of small variance
    cuml_dtype = "f8"  # float32 loses that smoothing

    def solve(self, batch: Batch) -> Solution:
        stack, outputs = batch.stack, batch.task.n_outputs
        return side_by_side(batch, [], lambda problems, _: bayes_scores(stack.device, problems, stack.columns, outputs))

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        mean, variance = (own[:, : batch.n_features.item()] for own in state)
        weights = np.bincount(*batch.y, *batch.weight)
        if batch.task.name == "binary":
            return Gaussians(mean, variance, np.log(weights[1] / weights[0]))
        return ClassGaussians(mean, variance, np.log(weights / weights.sum()))

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        per_matrix = (1 if shape.is_genotypes else 16) * shape.n_rows * shape.n_features
        scratch = (8 * n_outputs + 44) * shape.n_rows + 32 * shape.n_features
        return Memory(per_matrix, super().memory(shape, n_candidates, n_outputs).per_problem + scratch)

    def fit_fold(self, fold: Fold) -> Fits:
        """Class weights are the same within a class, so they change only the priors."""
        weights = np.bincount(fold.y, fold.fit_params["sample_weight"]) if fold.fit_params else None
        priors = None if weights is None else weights / weights.sum()
        model = fold.library.naive_bayes.GaussianNB(priors=priors).fit(fold.X, fold.y)
        if fold.task.name == "binary":
            yield lambda X: np.diff(model.predict_log_proba(X))[:, 0], True
        else:
            yield model.predict_log_proba, True
