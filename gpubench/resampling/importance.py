"""Which features each refit relies on, as columns of the user's table."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.threads import parallel_map
from gpubench.engines.base import Engine
from gpubench.learners.batch import Batch, Importance, Predictor
from gpubench.resampling.matrices import Matrices
from gpubench.resampling.splits import Splits
from gpubench.tasks import Task

MOST_SAVED = 2000  # features of one fit


class Entries(NamedTuple):
    """Arrays [cells, entries], of which those that are `filled` count."""

    feature: NDArray[np.int32]
    importance: NDArray[np.float32]
    effect: NDArray[np.float32]  # of one more unit as the table has it; NaN for a model that has no such thing
    stand_in: NDArray[np.int32]  # for a feature that was dropped as collinear, the one that stayed; otherwise -1
    filled: NDArray[np.bool_]


def entries_of(found: Importance, matrices: Matrices, matrix: NDArray[np.intp]) -> Entries:
    """The features that each fit uses, and then those that were dropped in their favour."""
    preprocessor, size = matrices.preprocessor, found.size.astype("f4")
    width = size.shape[1]
    kept, units = preprocessor.kept_[matrix, :width], preprocessor.units_[matrix, :width]
    with np.errstate(over="ignore"):
        effect = np.full_like(size, np.nan) if found.effect is None else (found.effect * units).astype("f4")
    used = (size > 0) & (kept >= 0)
    if width > MOST_SAVED:
        used &= size >= np.partition(size, -MOST_SAVED, axis=1)[:, [-MOST_SAVED]]
    dropped, stand_in = (own[matrix] for own in preprocessor.stand_ins_)
    line, is_used = np.arange(len(size))[:, None], np.zeros((len(size), kept.max(initial=0) + 2), bool)
    is_used[line, np.where(used, kept, -1)] = used
    blank = np.zeros(dropped.shape, "f4")
    sides = (kept, dropped), (size, blank), (effect, blank), (np.full_like(kept, -1), stand_in)
    feature, size, effect, stand_in_or_none = map(np.hstack, sides)
    filled = np.hstack([used, is_used[line, stand_in]])
    return Entries(feature.astype("i4"), size, effect, stand_in_or_none.astype("i4"), filled)


def by_permutation(
    engine: Engine, batch: Batch, splits: Splits, split: NDArray[np.intp], solved: NDArray[np.bool_]
) -> Importance:
    """The fall in each refit's test AUC, or a trait's correlation, when one feature is shuffled among the samples."""
    size = np.zeros((len(batch), batch.stack.shape.n_features))
    for cell in np.flatnonzero(solved).tolist():
        own = replace(batch.take([cell]), keep_state=True)
        tested = slice(splits.n_train[split[cell]], splits.n_rows[split[cell]])
        X = batch.stack.device.to_host(batch.stack.columns_of(batch.matrix[cell])).T[tested]
        predictor, order = engine.predictor(own, engine.solve(own)), np.random.default_rng(own.seed).permutation(len(X))
        size[cell, : X.shape[1]] = _falls(batch.task, predictor, X, splits.y[split[cell], tested], order)
    return Importance(size)


def _falls(
    task: Task, predictor: Predictor, X: NDArray[np.number], y: NDArray[Any], order: NDArray[np.intp]
) -> NDArray[np.float64]:
    def shuffled(feature: int) -> NDArray[np.float64]:
        return predictor.decision_function(np.where(np.arange(X.shape[1]) == feature, X[order], X))

    scores = np.array(parallel_map(shuffled, range(-1, X.shape[1]))).reshape(-1, len(X), task.n_outputs)
    whole, *others = task.ranking_skill(np.broadcast_to(y, scores.shape[:2]), scores, np.ones(scores.shape[:2], bool))
    return np.nan_to_num(whole - np.array(others)).clip(0)
