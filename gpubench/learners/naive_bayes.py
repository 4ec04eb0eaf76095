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
        negative, positive = (
            -((X - mean) ** 2 / variance + np.log(variance)).sum(axis=1) / 2
            for mean, variance in zip(self.mean, self.variance, strict=True)
        )
        return self.log_prior_odds + positive - negative


class NaiveBayes(Learner):
    name, description, version = "naive-bayes", "Gaussian naive Bayes", 1
    source = "John and Langley (1995). Estimating continuous distributions in Bayesian classifiers. UAI 11."
    always_scaled = True  # units change nothing but its smoothing, which would swamp a feature of small variance
    cuml_dtype = "f8"  # float32 loses that smoothing

    def solve(self, batch: Batch) -> Solution:
        stack = batch.stack
        return side_by_side(batch, [], lambda problems, _: bayes_scores(stack.device, problems, stack.columns))

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        moments, (negatives, positives) = state[0][:, : batch.n_features.item()], np.bincount(*batch.y, *batch.weight)
        return Gaussians(moments[:2], moments[2:], np.log(positives / negatives))

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        per_matrix = (1 if shape.is_genotypes else 16) * shape.n_rows * shape.n_features
        return super().memory(shape, n_candidates, n_outputs)._replace(per_matrix=per_matrix)

    def fit_fold(self, fold: Fold) -> Fits:
        priors = np.array([0.5, 0.5]) if fold.fit_params else None
        model = fold.library.naive_bayes.GaussianNB(priors=priors).fit(fold.X, fold.y)
        yield lambda X: np.diff(model.predict_log_proba(X))[:, 0], True
