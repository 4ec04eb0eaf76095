"""Timing a slow engine on a few of its inner folds."""

import time
from collections.abc import Sequence

import numpy as np

from gpubench.engines.base import Engine, Failure, Problem, Scores
from gpubench.engines.fit_by_fit import FitByFit


class Sampled(Engine):
    """Solves as many inner folds as the time allows, and at least one for each core. Refits are always solved.

    A fold that is left out scores every candidate alike, so the others choose the winner.
    """

    def __init__(self, engine: FitByFit, seconds: float) -> None:
        super().__init__(engine.algorithm, engine.scale)
        self.engine, self.seconds = engine, seconds
        self.seconds_spared = 0.0  # what the folds left out would have taken

    def _solve(self, problems: Sequence[Problem]) -> Sequence[Scores | Failure]:
        wave = self.engine.at_once
        if problems[0].asked.max() >= problems[0].matrix.train_rows or len(problems) <= wave:
            return self.engine.solve(problems)
        results, each = self._timed(problems[:wave])
        more = int(self.seconds / each) // wave * wave - wave
        if more > 0:
            later, each = self._timed(problems[wave : wave + more])
            results += later
        self.seconds_spared += each * (len(problems) - len(results))
        return results + [_undecided(problem) for problem in problems[len(results) :]]

    def _timed(self, problems: Sequence[Problem]) -> tuple[list[Scores | Failure], float]:
        """The results, and the seconds for each, less the kernel that all share."""
        start = time.perf_counter() - self.engine.kernel_seconds
        results = self.engine.solve(problems)
        return results, (time.perf_counter() - self.engine.kernel_seconds - start) / len(problems)


def _undecided(problem: Problem) -> Scores:
    count = len(problem.candidates)
    return Scores(np.zeros((count, len(problem.asked)), "f4"), np.ones(count, bool))
