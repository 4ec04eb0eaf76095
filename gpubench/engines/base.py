"""What all engines do alike. Tuning, noise and metrics live above them, so every engine sees the same batches."""

from abc import ABC, abstractmethod

import numpy as np

from gpubench.learners import Learner
from gpubench.learners.batch import Batch, Predictor, Solution
from gpubench.solvers.backends.device import Device


class Engine(ABC):
    def __init__(self, learner: Learner, device: Device) -> None:
        self.learner, self.device = learner, device

    def solve(self, batch: Batch) -> Solution:
        """A problem that cannot be solved gets its reason, and the others go on."""
        obstacles = batch.task.obstacles(batch.y, batch.weight > 0)
        obstacles["no feature varies on the training rows"] = batch.n_features[:, 0] == 0
        solvable = np.flatnonzero(~np.any(list(obstacles.values()), axis=0))
        if len(solvable) == len(batch) > 0:
            solution = self._solve(batch)
        else:
            solution = Solution.blank(batch)
            if len(solvable):
                solution.put(solvable, self._solve(batch.take(solvable)))
        unreal = np.isnan(solution.scores).any(axis=(1, 2, 3))
        solution.failure[unreal] = "some scores are not numbers; look for features of extreme size"
        for reason, stopped in obstacles.items():
            solution.failure[stopped] = reason
        return solution

    @abstractmethod
    def predictor(self, batch: Batch, solution: Solution) -> Predictor:
        """The model that was fitted to a batch with `keep_state`."""

    @abstractmethod
    def _solve(self, batch: Batch) -> Solution: ...


def reason_for(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
