"""What every engine is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gpubench.matrix import Matrix
from gpubench.models import Candidate


@dataclass(frozen=True, eq=False)
class Problem:
    matrix: Matrix
    labels: NDArray[np.bool_]  # of all the matrix's training rows
    fitted: NDArray[np.bool_]  # which of them this problem learns from
    asked: NDArray[np.intp]  # the rows to score
    candidates: Sequence[Candidate]
    seed: int
    balanced: bool = False  # weigh the classes so that they count equally

    def class_weights(self) -> tuple[float, float]:
        """The weight of a negative row and of a positive one. Their mean over the fitted rows is 1."""
        if not self.balanced:
            return 1.0, 1.0
        share = float(self.labels[self.fitted].mean())
        return 0.5 / (1 - share), 0.5 / share

    def obstacle(self) -> str:
        """Why nothing can be learnt, if so."""
        if not self.matrix.features:
            return "no feature varies on the training rows"
        if np.count_nonzero(self.labels & self.fitted) in (0, np.count_nonzero(self.fitted)):
            return "the training labels are all of one class"
        return ""


@dataclass(frozen=True, eq=False)
class Scores:
    values: NDArray[np.float32]  # candidates x asked
    converged: NDArray[np.bool_]  # for each candidate

    @classmethod
    def blank(cls, problem: Problem) -> Self:
        count = len(problem.candidates)
        return cls(np.full((count, len(problem.asked)), np.nan, "f4"), np.zeros(count, bool))


@dataclass(frozen=True)
class Failure:
    reason: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(f"{type(error).__name__}: {error}")


class Engine(ABC):
    """Fits one algorithm. Tuning, noise and metrics live above it, so all engines see the same problems."""

    name: str
    device_name: str

    def __init__(self, algorithm: str, scale: bool) -> None:
        # Units change nothing in naive Bayes but its smoothing, which would swamp a feature of small variance.
        self.algorithm, self.scale = algorithm, scale or algorithm == "naive-bayes"

    def solve(self, problems: Sequence[Problem]) -> list[Scores | Failure]:
        obstacles = [problem.obstacle() for problem in problems]
        solvable = [problem for problem, obstacle in zip(problems, obstacles, strict=True) if not obstacle]
        solved = iter(self._solve(solvable) if solvable else ())
        return [Failure(obstacle) if obstacle else _finite(next(solved)) for obstacle in obstacles]

    @abstractmethod
    def _solve(self, problems: Sequence[Problem]) -> Sequence[Scores | Failure]: ...


def _finite(result: Scores | Failure) -> Scores | Failure:
    if isinstance(result, Scores) and np.isnan(result.values).any():
        return Failure("some scores are not numbers; look for features of extreme size")
    return result
