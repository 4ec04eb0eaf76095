"""A batch of problems, and what comes back from it: arrays from end to end.

A problem is one fit of each of its candidates. Folds, noise rates and class weights change only `y` and `weight`,
so thousands of problems share a few matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Scaler, Stack
from gpubench.tasks import Task

Params = dict[str, NDArray[Any]]
"""Each parameter's values [problems, candidates]."""


class Predictor(Protocol):
    """A solver's state after one fit, on the host."""

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        """For preprocessed X [samples, features]: a score each, or with many classes [samples, classes]."""


class Importance(NamedTuple):
    """[problems, features of the stack]"""

    size: NDArray[np.float64]  # never negative
    effect: NDArray[np.float64] | None = None  # on the score, of one more unit of a preprocessed feature


@dataclass(frozen=True, eq=False)
class Batch:
    """Host arrays, each with a line for each problem."""

    task: Task
    stack: Stack
    scale: bool  # whether the model sees standardised features, or only centred ones
    matrix: NDArray[np.intp]  # its place in the stack
    y: NDArray[Any]  # [problems, training rows]: bool, int16 classes, or a trait in float64 and its own units
    weight: NDArray[np.float32]  # the same shape; 0 for a row that is held out
    test_index: NDArray[np.int32]  # [problems, test rows]: the matrix's rows to score
    n_test: NDArray[np.int32]
    seed: NDArray[np.uint64]
    n_candidates: NDArray[np.intp]
    params: Params = field(default_factory=dict)
    keep_state: bool = False  # for one problem with one candidate, whose model is to be kept
    explain: bool = False  # for problems with one candidate each, whose `Solution.weights` are wanted
    layouts: dict[Any, Array] = field(default_factory=dict)

    @classmethod
    def of_refits(cls, task: Task, stack: Stack, scale: bool, matrix: NDArray[np.intp], y: NDArray[Any]) -> Self:
        """Problems that learn from all of a matrix's training rows, and score its test rows."""
        n_train, n_test = stack.n_train[matrix], (stack.n_rows - stack.n_train)[matrix]
        weight, is_test = is_filled(n_train, y.shape[1]).astype("f4"), is_filled(n_test)
        test_index = (n_train[:, None] + np.arange(is_test.shape[1], dtype="i4")) * is_test
        seed, n_candidates = np.zeros(len(matrix), "u8"), np.ones(len(matrix), np.intp)
        return cls(task, stack, scale, matrix, y, weight, test_index, n_test, seed, n_candidates)

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def n_features(self) -> NDArray[np.int32]:
        """[problems, 1], which broadcasts against `params`."""
        return self.stack.n_features[self.matrix, None]

    @property
    def is_candidate(self) -> NDArray[np.bool_]:
        """The mask of `params` that leaves out the padding."""
        return is_filled(self.n_candidates)

    @cached_property
    def trait_scaler(self) -> Scaler:
        """[problems, 1]: the mean and SD of the values that each problem learns from. Solvers get them standardised."""
        own = {"axis": 1, "keepdims": True, "where": self.weight > 0}
        return Scaler(np.mean(self.y, **own), np.std(self.y, **own))  # type: ignore[call-overload]

    def take(self, problems: Any) -> Self:
        names = ("matrix", "y", "weight", "test_index", "n_test", "seed", "n_candidates")
        lines: dict[str, Any] = {name: getattr(self, name)[problems] for name in names}
        width = lines["n_candidates"].max(initial=1)
        return replace(self, **lines, params={name: own[problems, :width] for name, own in self.params.items()})

    def with_candidate(self, chosen: Any) -> Self:
        """Each problem with only this one of its candidates."""
        params = {name: own[np.arange(len(self)), chosen, None] for name, own in self.params.items()}
        return replace(self, params=params, n_candidates=np.ones_like(self.n_candidates))

    def candidates_of(self, problem: int) -> list[dict[str, Any]]:
        values = {name: own[problem].tolist() for name, own in self.params.items()}
        return [{name: own[place] for name, own in values.items()} for place in range(self.n_candidates[problem])]

    def layout(self, make: Callable[[Stack, bool], Array]) -> Array:
        """`make(stack, scale)`, such as a kernel matrix. It is made once, and serves tuning and the refits."""
        if make not in self.layouts:
            self.layouts[make] = make(self.stack, self.scale)
        return self.layouts[make]


@dataclass(eq=False)
class Solution:
    scores: NDArray[np.floating]  # [problems, candidates, test rows, outputs]
    converged: NDArray[np.bool_]  # [problems, candidates]
    failure: NDArray[np.object_]  # [problems]: why it has no scores, or ""
    state: tuple[Any, ...] = ()  # the solver's own, if the batch asked to keep it
    weights: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)))  # for `Learner.importance`

    @classmethod
    def blank(cls, batch: Batch) -> Self:
        shape = (*batch.is_candidate.shape, batch.test_index.shape[1], batch.task.n_outputs)
        weights = np.zeros((len(batch), max(batch.stack.shape.n_features, batch.y.shape[1]) * batch.explain))
        return cls(
            np.zeros(shape, batch.task.score_dtype),
            np.ones(shape[:2], bool),
            np.full(len(batch), "", object),
            weights=weights,
        )

    def put(self, problems: Any, part: "Solution") -> None:
        place = problems, slice(part.converged.shape[1])
        self.scores[place], self.converged[place], self.failure[problems] = part.scores, part.converged, part.failure
        self.state, self.weights[problems, : part.weights.shape[1]] = part.state, part.weights
