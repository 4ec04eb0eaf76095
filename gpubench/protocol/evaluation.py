"""One model's cells, from noisy labels to test scores: tune, apply the remedy, refit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.engines.base import Engine, Failure, Problem
from gpubench.models import Candidate
from gpubench.protocol.features import Split
from gpubench.protocol.remedies import NEED_INNER_FOLDS, best_threshold, contradicted
from gpubench.protocol.tuning import Trial, Tuned, tune
from gpubench.study import Model


class Cell(NamedTuple):
    split: Split
    noise: float
    remedy: str


@dataclass(frozen=True, eq=False)
class Outcome:
    candidates: Sequence[Candidate]
    tuned: Tuned | None
    params: Candidate  # the winner, and what the remedy settled
    scores: NDArray[np.float32]  # of the test rows
    predicted: NDArray[np.bool_]
    converged: bool  # the refit


class Refit(NamedTuple):
    problem: Problem
    threshold: float
    params: Candidate


def evaluate(engine: Engine, name: str, model: Model, cells: Sequence[Cell]) -> list[Outcome | Failure]:
    keys = [(cell.split, cell.noise, cell.remedy == "class-weights") for cell in cells]
    shared = {key: Trial(key[0], key[1], name, model, key[2]) for key in dict.fromkeys(keys)}
    trials = [shared[key] for key in keys]
    tunings = _tunings(engine, trials, cells)
    refits = {
        index: _refit(trial, cell.remedy, tuned)
        for index, (trial, cell) in enumerate(zip(trials, cells, strict=True))
        if not isinstance(tuned := tunings.get(trial), Failure)
    }
    solved = dict(zip(refits, engine.solve([refit.problem for refit in refits.values()]), strict=True))

    def outcome(index: int, trial: Trial) -> Outcome | Failure:
        if isinstance(tuned := tunings.get(trial), Failure):
            return tuned
        if isinstance(result := solved[index], Failure):
            return result
        scores, refit = result.values[0], refits[index]
        predicted = scores > np.float64(refit.threshold)
        return Outcome(trial.candidates, tuned, refit.params, scores, predicted, bool(result.converged[0]))

    return [outcome(index, trial) for index, trial in enumerate(trials)]


def _tunings(engine: Engine, trials: list[Trial], cells: Sequence[Cell]) -> dict[Trial, Tuned | Failure]:
    """Only a choice of parameters, or a remedy, needs inner folds."""
    empty = {
        trial: Failure("no feature varies on the training rows") for trial in trials if not trial.split.counts.kept
    }
    needed = dict.fromkeys(
        trial
        for trial, cell in zip(trials, cells, strict=True)
        if trial not in empty and (len(trial.candidates) > 1 or cell.remedy in NEED_INNER_FOLDS)
    )
    return {**empty, **dict(zip(needed, tune(engine, list(needed)), strict=True))}


def _refit(trial: Trial, remedy: str, tuned: Tuned | None) -> Refit:
    matrix, rules = trial.split.matrix, trial.model.rules
    winner = trial.candidates[tuned.winner if tuned else 0]
    fitted, threshold, settled = np.ones(matrix.train_rows, bool), rules.threshold, {}
    if tuned and remedy == "threshold":
        settled["threshold"] = threshold = best_threshold(trial.labels, tuned.out_of_fold, threshold)
    if tuned and remedy == "clean":
        fitted = ~contradicted(trial.labels, rules.probabilities(tuned.out_of_fold))
        settled["dropped"] = int(np.count_nonzero(~fitted))
    asked = np.arange(matrix.train_rows, len(matrix.values))
    return Refit(trial.problem(fitted, asked, [winner], fold=-1), threshold, {**winner, **settled})
