"""Choosing each model's parameters on inner folds. All folds are one batch, so tuning is a mean and an argmax."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, true_places
from gpubench.engines.base import Engine
from gpubench.learners import Learner
from gpubench.learners.batch import Batch
from gpubench.tasks.metrics import IN_TRAIT_UNITS

Seeds = Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.uint64]]
"""The seeds for pairs of a problem and one of its inner folds."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """A line for each problem. One that was not tuned has no merits, and its only candidate wins."""

    merit: NDArray[np.float64]  # [problems, candidates]: the mean of the task's tuning score, or NaN
    winner: NDArray[np.intp]
    out_of_fold: NDArray[np.floating]  # [problems, training rows, outputs]: the winner's scores
    unconverged: NDArray[np.intp]  # inner fits
    failure: NDArray[np.object_]

    @classmethod
    def blank(cls, batch: Batch) -> Self:
        merit, count = np.full(batch.is_candidate.shape, np.nan), len(batch)
        out_of_fold = np.zeros((*batch.y.shape, batch.task.n_outputs), batch.task.score_dtype)
        return cls(merit, np.zeros(count, np.intp), out_of_fold, np.zeros(count, np.intp), np.full(count, "", object))

    @property
    def was_tuned(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.merit[:, 0])


def inner_batch(
    batch: Batch, tuned: NDArray[np.intp], folds: NDArray[np.int32], balanced: NDArray[np.bool_], seeds: Seeds
) -> tuple[Batch, NDArray[np.intp], NDArray[np.intp]]:
    """A problem for each fold of each of the `tuned` problems; and which problem and fold that is."""
    has_fold = np.zeros((len(tuned), folds.max() + 2), bool)  # the last column is for the padding
    np.put_along_axis(has_fold, folds, True, axis=1)
    line, fold = np.nonzero(has_fold[:, :-1])
    inner, held_out = batch.take(problem := tuned[line]), folds[line] == fold[:, None].astype("i4")
    weight = batch.task.sample_weight(inner.y, (inner.weight > 0) & ~held_out, balanced[problem])
    test_index, n_test = true_places(held_out)
    return replace(inner, weight=weight, test_index=test_index, n_test=n_test, seed=seeds(problem, fold)), problem, fold


def tune(engine: Engine, batch: Batch, inner: Batch, problem: NDArray[np.intp], fold: NDArray[np.intp]) -> Tuning:
    """The highest mean wins. Candidates come simplest first, so that one takes a tie."""
    task, tuning, solution = batch.task, Tuning.blank(batch), engine.solve(inner)
    y, is_test = np.take_along_axis(inner.y, inner.test_index, axis=1), is_filled(inner.n_test)
    merit = task.tuning_score(y, solution.scores, engine.learner.threshold, is_test)
    by_fold = np.full((len(batch), fold.max() + 1, merit.shape[1]), np.nan)
    by_fold[problem, fold] = np.where(inner.is_candidate, merit, np.nan)
    with np.errstate(invalid="ignore"):
        tuning.merit[:, : merit.shape[1]] = np.nansum(by_fold, axis=1) / (~np.isnan(by_fold)).sum(axis=1)
    unit = batch.trait_scaler.scale if task.tuning_metric in IN_TRAIT_UNITS else 1  # so that units make no ties
    with np.errstate(invalid="ignore", divide="ignore"):
        tuning.winner[:] = np.nan_to_num((tuning.merit / unit).round(12), nan=-np.inf).argmax(axis=1)
    line, place = np.nonzero(is_test)
    scores = solution.scores[np.arange(len(inner)), tuning.winner[problem]]
    tuning.out_of_fold[problem[line], inner.test_index[line, place]] = scores[line, place]
    np.add.at(tuning.unconverged, problem, (~solution.converged).sum(axis=1))
    lacking = "both classes" if task.name == "binary" else "labels that differ"
    tuning.failure[problem[~tuning.was_tuned[problem]]] = f"no inner fold holds {lacking}"
    failed = np.flatnonzero(solution.failure != "")[::-1]  # so that the first fold's reason stands
    tuning.failure[problem[failed]] = "in an inner fold, " + solution.failure[failed]
    return tuning


def edges(batch: Batch, tuning: Tuning, learner: Learner) -> dict[str, NDArray[np.bool_]]:
    """For each parameter, where a wider grid might do better: the winner is at an end, and beats all within."""
    found, winner = {}, (np.arange(len(batch)), tuning.winner)
    for name, values in batch.params.items():
        distinct = values[0].tolist()
        if all(isinstance(value, int | float) for value in distinct):
            values = np.where(batch.is_candidate, values.astype("f8"), np.nan)
            within = (values > np.nanmin(values, axis=1)[:, None]) & (values < np.nanmax(values, axis=1)[:, None])
            at_floor = (values[winner] == 1) & all(isinstance(value, int) for value in distinct)  # counts go no lower
            beats_them = tuning.merit[winner] > np.where(within, tuning.merit, -np.inf).max(axis=1) + 1e-12
            found[name] = within.any(axis=1) & beats_them & ~at_floor
    for parameter in (own for own in learner.parameters if own.most_for_features and own.name in found):
        found[parameter.name] &= batch.params[parameter.name][winner] < batch.n_features[:, 0]  # there are no more
    return found
