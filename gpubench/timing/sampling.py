"""Timing a slow engine on a few of its inner folds."""

import time

from gpubench.engines.fit_by_fit import FitByFit
from gpubench.learners.batch import Batch, Solution


class Sampled(FitByFit):
    """Solves as many inner folds as the time allows, and at least one for each core. Refits are always solved.

    A fold that is left out scores every candidate alike, so the others choose the winner.
    """

    def __init__(self, engine: FitByFit, seconds: float) -> None:
        super().__init__(engine.learner, engine.device, engine.library.__name__)
        self.seconds, self.seconds_spared = seconds, 0.0  # the latter: what the folds left out would have taken
        self.seconds_repeated = 0.0  # on kernels that an unbroken batch would have made only once

    def _solve(self, batch: Batch) -> Solution:
        wave, are_refits = self.at_once, batch.test_index[0, 0] >= batch.stack.n_train[batch.matrix[0]]
        if are_refits or len(batch) <= wave:
            return super()._solve(batch)
        solution = Solution.blank(batch)
        each = self._timed(batch, slice(wave), solution)
        solved = min(max(int(self.seconds / each) // wave * wave, wave), len(batch))
        if solved > wave:
            charged = self.kernel_seconds
            each = self._timed(batch, slice(wave, solved), solution)
            self.seconds_repeated += self.kernel_seconds - charged
        self.seconds_spared += each * (len(batch) - solved)
        return solution

    def _timed(self, batch: Batch, problems: slice, solution: Solution) -> float:
        """Returns the seconds for each problem, less the kernels that all share."""
        start, part = time.perf_counter() - self.kernel_seconds, batch.take(problems)
        solution.put(problems, super()._solve(part))
        return (time.perf_counter() - self.kernel_seconds - start) / len(part)
