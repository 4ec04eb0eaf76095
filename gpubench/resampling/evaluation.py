"""One model's cells, from noisy labels to test scores: tune, apply the remedy, refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.data.draws import keys_of
from gpubench.engines.base import Engine
from gpubench.learners.batch import Batch, Importance
from gpubench.resampling.importance import by_permutation
from gpubench.resampling.matrices import Matrices
from gpubench.resampling.tuning import Tuning, inner_batch, tune
from gpubench.study import NEED_INNER_FOLDS
from gpubench.tasks import BinaryTask

REFIT = -1  # in place of an inner fold


class Cells(NamedTuple):
    matrix: NDArray[np.intp]  # places in `Matrices`
    noise: NDArray[np.float64]
    remedy: NDArray[np.str_]


class Trials:
    """A trial is one model on one matrix's labels at one noise rate. Remedies that tune alike share it."""

    def __init__(self, matrices: Matrices, name: str, cells: Cells) -> None:
        self.matrices, self.name, self.model = matrices, name, matrices.splits.study.models[name]
        rates, rate = np.unique(cells.noise, return_inverse=True)
        balanced = cells.remedy == "class-weights"
        codes = (cells.matrix * len(rates) + rate) * 2 + balanced
        _, first, self.of_cell = np.unique(codes, return_index=True, return_inverse=True)
        self.matrix, self.noise, self.balanced = cells.matrix[first], cells.noise[first], balanced[first]
        self.split = matrices.split[self.matrix]

    @cached_property
    def batch(self) -> Batch:
        """Each trial on all its training rows, with all its candidates."""
        splits, model = self.matrices.splits, self.model
        y, scale = splits.training_labels(self.split, self.noise), model.scale or model.learner.always_scaled
        batch = Batch.of_refits(splits.task, self.matrices.stack, scale, self.matrices.place[self.matrix], y)
        seed = self._seeds(np.arange(len(batch)), REFIT)
        return model.learner.with_candidates(replace(batch, seed=seed), model.grid)

    def inner(self, tuned: NDArray[np.intp]) -> tuple[Batch, NDArray[np.intp], NDArray[np.intp]]:
        folds = self.matrices.splits.inner_folds(self.split[tuned], self.noise[tuned], self.batch.y[tuned])
        return inner_batch(self.batch, tuned, folds, self.balanced, self._seeds)

    def _seeds(self, trial: NDArray[np.intp], fold: Any) -> NDArray[np.uint64]:
        splits, split = self.matrices.splits, self.split[trial]
        negatives = np.array([pool.negatives for pool in splits.pools])[splits.pool[split]]
        cell = (negatives, self.matrices.feature_set[self.matrix[trial]], *splits.ids.take(split), self.noise[trial])
        return keys_of(splits.study.seed, *cell, self.name, fold)


@dataclass(frozen=True, eq=False)
class Refits:
    """The last fit of each cell, as tuning and the remedy have left it."""

    trials: Trials
    tuning: Tuning  # by trial
    batch: Batch  # by cell, as are the rest
    threshold: NDArray[np.float64]
    settled: dict[int, dict[str, float]]  # what a remedy decided

    @property
    def split(self) -> NDArray[np.intp]:
        return self.trials.split[self.trials.of_cell]


class Outcomes(NamedTuple):
    refits: Refits
    scores: NDArray[np.floating]  # [cells, test rows, outputs]
    predicted: NDArray[Any]
    converged: NDArray[np.bool_]
    failure: NDArray[np.object_]  # or ""
    importance: Importance | None


def evaluate(engine: Engine, matrices: Matrices, name: str, cells: Cells) -> Outcomes:
    refits, wanted = plan_refits(engine, matrices, name, cells), matrices.splits.study.importance
    batch = replace(refits.batch, explain=engine.learner.has_importance and wanted != "none")
    solution, in_tuning = engine.solve(batch), refits.tuning.failure[refits.trials.of_cell]
    scores, failure = solution.scores[:, 0], np.where(in_tuning != "", in_tuning, solution.failure)
    predicted, importance = batch.task.predict(scores, refits.threshold[:, None]), None
    if batch.explain:
        importance = engine.learner.importance(batch, solution.weights)
    elif wanted == "permutation":
        importance = by_permutation(engine, batch, matrices.splits, refits.split, failure == "")
    return Outcomes(refits, scores, predicted, solution.converged[:, 0], failure, importance)


def plan_refits(
    engine: Engine, matrices: Matrices, name: str, cells: Cells, always_out_of_fold: bool = False
) -> Refits:
    """Only a choice of parameters, a remedy or a calibration needs inner folds."""
    trials, learner = Trials(matrices, name, cells), engine.learner
    trial, task, has_remedy = trials.of_cell, trials.batch.task, np.isin(cells.remedy, NEED_INNER_FOLDS)
    needed = (trials.batch.n_candidates[trial] > 1) | has_remedy | always_out_of_fold
    tuned = np.unique(trial[needed & (trials.batch.n_features[trial, 0] > 0)])
    tuning = tune(engine, trials.batch, *trials.inner(tuned)) if len(tuned) else Tuning.blank(trials.batch)
    batch = trials.batch.with_candidate(tuning.winner).take(trial)
    training, threshold, settled = batch.weight > 0, np.full(len(batch), learner.threshold), {}
    for cell in np.flatnonzero(has_remedy & (tuning.was_tuned & (tuning.failure == ""))[trial]).tolist():
        rows = slice(batch.stack.n_train[batch.matrix[cell]])
        y, scores = batch.y[cell, rows], tuning.out_of_fold[trial[cell], rows]
        if cells.remedy[cell] == "threshold":
            assert isinstance(task, BinaryTask)
            threshold[cell] = task.best_threshold(y, scores, learner.threshold)
            settled[cell] = {"threshold": float(threshold[cell])}
        else:
            evidence: Any = scores if task.name == "regression" else learner.probabilities(scores)
            training[cell, rows] = ~(dropped := task.contradicted(y, evidence))
            settled[cell] = {"dropped": int(dropped.sum())}
    weight = task.sample_weight(batch.y, training, trials.balanced[trial])
    return Refits(trials, tuning, replace(batch, weight=weight), threshold, settled)
