"""Choosing each model's parameters on inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpubench.engines.base import Engine, Failure, Problem, Scores
from gpubench.models import Candidate
from gpubench.protocol.draws import key_of
from gpubench.protocol.features import Split
from gpubench.protocol.metrics import balanced_accuracies
from gpubench.study import Model


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one split's labels at one noise rate. Remedies that tune alike share it."""

    split: Split
    noise: float
    model_name: str
    model: Model
    balanced: bool

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        return self.split.partition.labels(self.noise)

    @cached_property
    def candidates(self) -> list[Candidate]:
        return self.model.rules.candidates(self.model.grid, self.split.matrix, self.labels, self.model.scale)

    def problem(
        self, fitted: NDArray[np.bool_], asked: NDArray[np.intp], candidates: list[Candidate], fold: int
    ) -> Problem:
        partition = self.split.partition
        cell = (partition.pool.negatives, self.split.feature_set, *partition.turn, self.noise, self.model_name)
        seed = key_of(partition.study.seed, *cell, fold)
        return Problem(self.split.matrix, self.labels, fitted, asked, candidates, seed, self.balanced)

    def inner_problems(self) -> list[Problem]:
        folds = self.split.partition.inner_folds(self.noise)
        return [
            self.problem(folds != fold, np.flatnonzero(folds == fold), self.candidates, fold)
            for fold in np.unique(folds).tolist()
        ]


@dataclass(frozen=True, eq=False)
class Tuned:
    winner: int
    merits: NDArray[np.float64]  # each candidate's mean balanced accuracy
    out_of_fold: NDArray[np.float32]  # the winner's score for each training row
    unconverged: int  # inner fits


def tune(engine: Engine, trials: Sequence[Trial]) -> list[Tuned | Failure]:
    problems = [trial.inner_problems() for trial in trials]
    solved = iter(engine.solve([problem for own in problems for problem in own]))
    return [_choose(trial, own, [next(solved) for _ in own]) for trial, own in zip(trials, problems, strict=True)]


def _choose(trial: Trial, problems: list[Problem], results: list[Scores | Failure]) -> Tuned | Failure:
    """The highest mean balanced accuracy wins. Candidates come simplest first, so that one takes a tie."""
    scores = np.empty((len(trial.candidates), len(trial.labels)), "f4")
    by_fold, unconverged = [], 0
    for problem, result in zip(problems, results, strict=True):
        if isinstance(result, Failure):
            return Failure(f"in an inner fold, {result.reason}")
        scores[:, problem.asked] = result.values
        by_fold.append(balanced_accuracies(trial.labels[problem.asked], result.values > trial.model.rules.threshold))
        unconverged += int(np.count_nonzero(~result.converged))
    defined = [merits for merits in by_fold if not np.isnan(merits[0])]
    if not defined:
        return Failure("no inner fold holds both classes")
    merits = np.mean(defined, axis=0)
    winner = int(np.argmax(merits.round(12)))
    return Tuned(winner, merits, scores[winner].copy(), unconverged)


def edges(candidates: Sequence[Candidate], merits: NDArray[np.float64], winner: int) -> list[str]:
    """The parameters for which a wider grid might do better: the winner is at an end, and no inner value equals it."""
    names = []
    for name, value in candidates[winner].items():
        values = [candidate[name] for candidate in candidates]
        if not all(isinstance(each, int | float) for each in values) or len(set(values)) < 3:
            continue
        ends = (min(values), max(values))
        inner_best = max(merit for each, merit in zip(values, merits, strict=True) if each not in ends)
        at_floor = isinstance(value, int) and value == 1  # a count can go no lower
        if value in ends and not at_floor and merits[winner] > inner_best + 1e-12:
            names.append(name)
    return names
