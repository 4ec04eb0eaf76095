"""One fit at a time: the loop that serves scikit-learn, cuML and users' own estimators."""

import time
import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.engines.base import Engine, Failure, Problem, Scores
from gpubench.matrix import Matrix
from gpubench.models import Candidate, gamma_of
from gpubench.solvers import pairwise
from gpubench.solvers.device import Device
from gpubench.solvers.team import Array
from gpubench.threads import thread_count

KERNEL_MACHINES = ("svm-linear", "svm-radial")
WORTH_A_KERNEL = 100  # features, from which even one fit is faster on a precomputed kernel


@dataclass(frozen=True, eq=False)
class Fold:
    """One problem's share of a matrix, or of a kernel, and the candidates to fit on it."""

    inputs: Array  # shared by all folds of the matrix
    precomputed: bool
    rows: NDArray[np.intp]
    labels: NDArray[np.int32]
    class_weights: tuple[float, float] | None
    asked: NDArray[np.intp]
    features: int
    seed: int
    candidates: Sequence[Candidate]

    @cached_property
    def x(self) -> Array:
        return self._take(self.rows)

    @cached_property
    def x_asked(self) -> Array:
        return self._take(self.asked)

    @property
    def weights(self) -> dict[str, Any]:
        """The keyword arguments that give `fit` the class weights."""
        return {"sample_weight": np.array(self.class_weights)[self.labels]} if self.class_weights else {}

    def _take(self, rows: NDArray[np.intp]) -> Array:
        return self.inputs[rows[:, None], self.rows] if self.precomputed else self.inputs[rows]


Recipe = Callable[[Fold], Iterable[tuple[NDArray[Any], bool]]]
"""For each of a fold's candidates: the scores of the rows asked, and whether the fit converged."""


class FitByFit(Engine):
    def __init__(self, algorithm: str, scale: bool, device: Device, recipe: Recipe) -> None:
        super().__init__(algorithm, scale)
        self.device, self.device_name, self.recipe = device, device.name, recipe
        self.at_once = thread_count() if device.name == "cpu" else 1
        self.kernel_seconds = 0.0
        self._last_pairwise: dict[Matrix, Array] = {}  # tuning leaves it for the refits

    @abstractmethod
    def _inputs(self, matrix: Matrix) -> Array:
        """The prepared features, on the library's device."""

    @abstractmethod
    def _map(self, folds: Iterator[Fold]) -> Iterable[Scores | Failure]:
        """`fit_fold` on each, in order."""

    def _solve(self, problems: Sequence[Problem]) -> list[Scores | Failure]:
        owners: list[tuple[Problem, list[int]]] = []
        solved = list(self._map(self._folds(problems, owners)))
        results: dict[Problem, Scores | Failure] = {problem: Scores.blank(problem) for problem in problems}
        for (problem, candidates), part in zip(owners, solved, strict=True):
            if isinstance(part, Failure):
                results[problem] = part
            elif isinstance(whole := results[problem], Scores):
                whole.values[candidates], whole.converged[candidates] = part.values, part.converged
        return [results[problem] for problem in problems]

    def _folds(self, problems: Sequence[Problem], owners: list[tuple[Problem, list[int]]]) -> Iterator[Fold]:
        """Made as they are needed, so that few kernels exist at once. Each is recorded in `owners`."""
        for matrix, run in groupby(problems, key=lambda problem: problem.matrix):
            group = list(run)
            precomputed = self._wants_kernel(matrix, len(group[0].candidates))
            shared = self._pairwise(matrix) if precomputed else self._inputs(matrix)
            for gamma, members in self._by_gamma(group, precomputed).items():
                inputs = self.device.xp.exp(-gamma * shared) if gamma else shared
                for problem, candidates in members.items():
                    owners.append((problem, candidates))
                    yield fold_of(problem, candidates, inputs, precomputed)

    def _wants_kernel(self, matrix: Matrix, candidates: int) -> bool:
        if self.algorithm not in KERNEL_MACHINES or (matrix.features < WORTH_A_KERNEL and candidates == 1):
            return False
        copies = 4 + self.at_once
        return 8 * copies * len(matrix.values) * matrix.train_rows < self.device.free_bytes() / 2

    def _pairwise(self, matrix: Matrix) -> Array:
        if matrix in self._last_pairwise:
            return self._last_pairwise[matrix]
        start = time.perf_counter()
        out = self.device.xp.empty((len(matrix.values), matrix.train_rows), "f8")
        finish = pairwise.products if self.algorithm == "svm-linear" else pairwise.squared_distances
        centred = matrix.centred(self.scale, self.device.xp)
        pairwise.fill_pairwise(self.device, centred, centred[: matrix.train_rows], finish, out)
        self._last_pairwise, self.kernel_seconds = {matrix: out}, self.kernel_seconds + time.perf_counter() - start
        return out

    def _by_gamma(self, problems: list[Problem], precomputed: bool) -> dict[float, dict[Problem, list[int]]]:
        """The candidates that use each radial kernel; all are under 0 where there is none."""
        groups: dict[float, dict[Problem, list[int]]] = defaultdict(lambda: defaultdict(list))
        radial = precomputed and self.algorithm == "svm-radial"
        for problem in problems:
            for index, candidate in enumerate(problem.candidates):
                groups[gamma_of(candidate, problem.matrix.features) if radial else 0][problem].append(index)
        return groups


def fold_of(problem: Problem, candidates: Iterable[int], inputs: Array, precomputed: bool) -> Fold:
    return Fold(
        inputs=inputs,
        precomputed=precomputed,
        rows=np.flatnonzero(problem.fitted),
        labels=problem.labels[problem.fitted].astype("i4"),
        class_weights=problem.class_weights() if problem.balanced else None,
        asked=problem.asked,
        features=problem.matrix.features,
        seed=problem.seed % 2**31,
        candidates=[problem.candidates[index] for index in candidates],
    )


def fit_fold(recipe: Recipe, fold: Fold) -> Scores | Failure:
    try:
        with warnings.catch_warnings(action="ignore"):  # recipes report convergence themselves
            scores, converged = zip(*recipe(fold), strict=True)
    except Exception as error:  # one bad fit must not end the study
        return Failure.of(error)
    return Scores(np.array(scores, "f4"), np.array(converged))
