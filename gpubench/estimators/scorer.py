"""The arithmetic of a fitted model: preprocessing, a solver's state and a calibration, all as host arrays."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks, parallel_map
from gpubench.data.profile import SAMPLED_ROWS, unit_columns
from gpubench.engines.base import Engine
from gpubench.engines.fit_by_fit import LibraryModel
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.preprocessing.preprocessor import Step
from gpubench.resampling.evaluation import Cells, plan_refits
from gpubench.resampling.matrices import Matrices
from gpubench.solvers.backends import open_device
from gpubench.solvers.stack import Stack
from gpubench.study.model import plain
from gpubench.tasks import Task
from gpubench.tasks.calibration import (
    Calibration,
    ClassCalibration,
    PredictionError,
    fit_calibration,
    fit_class_calibration,
)
from gpubench.tasks.trait_metrics import trait_metric

VALUES_AT_ONCE = 2**20  # of new samples, or of their distances from the training samples
RIDGE = 0.1  # of the mean eigenvalue


@storable
class Scorer(NamedTuple):
    steps: tuple[Step, ...]
    predictor: Predictor
    threshold: float
    calibration: Calibration | ClassCalibration | PredictionError  # for two classes, many, or a trait
    reliance: NDArray[np.float64]  # each feature's share, before any is dropped; for the checks of new files
    params: dict[str, Any]  # the winning candidate, and what a remedy decided
    n_train: int
    converged: bool
    prevalence: float = np.nan  # of two classes: the share of positives that the calibration is for
    tpr: float = np.nan  # the same, out of fold
    tnr: float = np.nan

    def scores(self, X: NDArray[Any]) -> NDArray[np.floating]:
        """`X` has the features that the model was given, before any was dropped. It may have gaps."""
        cpu, scores = open_device("cpu"), self.no_scores(len(X))

        def score(block: slice) -> None:
            stack = Stack.of(cpu, [X[block]], [0])
            for step in self.steps:
                stack = step.transform(stack)
            scores[block] = self.predictor.decision_function(stack.columns_of(0).T)

        parts = blocks(len(X), max(VALUES_AT_ONCE // max(X.shape[1], self.samples_held), self.samples_held // 2, 64))
        list(
            (map if isinstance(self.predictor, LibraryModel) else parallel_map)(score, parts)
        )  # not known to be safe in threads
        return scores

    def no_scores(self, count: int) -> NDArray[np.floating]:
        """NaN for each sample, and with many classes for each of those."""
        classes = self.calibration.offsets.shape if isinstance(self.calibration, ClassCalibration) else ()
        return np.full((count, *classes), np.nan, "f8" if isinstance(self.calibration, PredictionError) else "f4")

    def decide(self, scores: NDArray[np.floating]) -> NDArray[np.intp]:
        """Each sample's class, by its number."""
        return scores.argmax(axis=1) if scores.ndim > 1 else (scores > np.float64(self.threshold)).astype(np.intp)

    def probabilities(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """[samples, classes]"""
        if isinstance(self.calibration, PredictionError):
            raise InputError("The model predicts a trait, and so has no classes or probabilities. Use predict.")
        if isinstance(self.calibration, ClassCalibration):
            return np.exp(self.calibration.log_probabilities(scores))
        positive = self.calibration.probability(scores)
        return np.column_stack([1 - positive, positive])

    @property
    def samples_held(self) -> int:
        """How many training samples the model is made of."""
        return int(getattr(self.predictor, "samples_held", 0))


def fit_scorer(
    engine: Engine, matrices: Matrices, name: str, remedy: str, as_if_equal: bool, with_reliance: bool
) -> Scorer:
    """On the training rows of the only matrix, which was prepared `for_new_samples`.

    With `as_if_equal`, probabilities are for samples among which all classes are equally common.
    """
    cell, n_train = Cells(np.zeros(1, np.intp), np.zeros(1), np.array([remedy])), int(matrices.stack.n_train[0])
    refits = plan_refits(engine, matrices, name, cell, always_out_of_fold=True)
    any_row = {"test_index": np.zeros((1, 1), "i4"), "n_test": np.ones(1, "i4")}  # a solver must have one to score
    batch = replace(refits.batch, keep_state=True, explain=with_reliance and engine.learner.has_importance, **any_row)  # type: ignore[arg-type]
    solution = engine.solve(batch)
    if reason := solution.failure[0] or refits.tuning.failure[0]:
        raise InputError(f"{name} cannot be fitted: {reason}.")
    threshold = float(refits.threshold[0])
    return Scorer(
        steps=matrices.preprocessor.steps_on_host(matrices.stack.device),
        predictor=(predictor := engine.predictor(batch, solution)),
        threshold=threshold,
        reliance=_reliance(engine, batch, solution, predictor, matrices) if with_reliance else np.zeros(0),
        params={key: plain(own) for key, own in (batch.candidates_of(0)[0] | refits.settled.get(0, {})).items()},
        n_train=n_train,
        converged=bool(solution.converged.all()),
        **_learnt_out_of_fold(batch.task, batch.y[0], refits.tuning.out_of_fold[0], threshold, as_if_equal),
    )


def _learnt_out_of_fold(
    task: Task, y: NDArray[Any], scores: NDArray[Any], threshold: float, as_if_equal: bool
) -> dict[str, Any]:
    if task.name == "multiclass":
        return {"calibration": fit_class_calibration(scores, y, as_if_equal)}
    scores = scores[:, 0]
    if task.name == "regression":
        found = (trait_metric(name, y, scores, np.ones(len(y), bool)).value for name in PredictionError._fields)
        return {"calibration": PredictionError(*map(float, found))}
    prevalence = 0.5 if as_if_equal else float(y.mean())
    rates = {"tpr": float(np.mean(scores[y] > threshold)), "tnr": float(np.mean(scores[~y] <= threshold))}
    return {"calibration": fit_calibration(scores, y, prevalence), "prevalence": prevalence, **rates}


def _reliance(
    engine: Engine, batch: Batch, solution: Solution, predictor: Predictor, matrices: Matrices
) -> NDArray[np.float64]:
    """A feature matters by its weight in the model, times how closely the model's scores follow it.

    A model with no importance of its own has the weights of a ridge regression that mimics it.
    """
    stack = batch.stack
    X = stack.device.to_host(stack.columns_of(0)[:, :: -(-int(stack.n_train[0]) // SAMPLED_ROWS)]).T
    columns, scores = (
        unit_columns(X * np.float32(1)),
        unit_columns(predictor.decision_function(X).reshape(len(X), -1)).T,
    )
    if batch.explain:
        size = engine.learner.importance(batch, solution.weights).size[0, : len(columns)]
    else:
        products = columns.T @ columns
        size = np.abs(
            columns @ np.linalg.solve(products + (RIDGE * np.trace(products) / len(X) + 1e-9) * np.eye(len(X)), scores)
        ).sum(axis=1)
    shares = size * np.linalg.norm(columns @ scores, axis=1)
    (given,), reliance = matrices.raw_features, np.zeros(np.count_nonzero(matrices.raw_features >= 0))
    reliance[np.searchsorted(given[: len(reliance)], stack.feature_index[0, : len(columns)])] = shares
    return reliance / max(reliance.sum(), 1e-300)
