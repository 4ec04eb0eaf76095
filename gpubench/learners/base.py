"""What a learner must say about itself. `docs/architecture.md` walks through adding one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import true_places
from gpubench._utils.storable import storable
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.solvers.backends import open_device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Scaler, Shape, Stack
from gpubench.tasks import Task, task_of_labels

Grid = Mapping[str, Sequence[Any]]
"""The values of each parameter. Every combination is a candidate."""
Fits = Iterator[tuple[Callable[[Array], NDArray[Any]], bool]]
"""For each candidate in turn: a function that scores rows, and whether its fit converged.

Scores are [rows], or with many classes [rows, classes]. One function may stand for several candidates, by returning
the scores of each along a first axis.
"""
LEARNERS_BY_TASK: dict[str, dict[str, "Learner"]] = {"binary": {}, "multiclass": {}, "regression": {}}
LEARNERS = LEARNERS_BY_TASK["binary"]
"""Every algorithm serves two classes, so this has all their names."""
LARGEST_NUMBER = 1e30  # solvers work in float32


class Parameter(NamedTuple):
    name: str
    kind: type = float  # or int
    largest: float = LARGEST_NUMBER
    simpler_when_larger: bool = False
    replaces: str = ""  # another parameter that sets the same thing
    most_for_rows: Callable[[int], float] | None = None  # its limit, given a fit's training rows
    most_for_features: Callable[[int], float] | None = None


class Memory(NamedTuple):
    """Upper estimates, in bytes of the device."""

    per_matrix: int
    per_problem: int
    working: int = 0  # needed for a while, for one matrix at a time


@dataclass(frozen=True, eq=False)
class Fold:
    """One problem, for a library that fits one model at a time."""

    task: Task
    library: Any  # the package `sklearn`, or one with its layout and interface, such as `cuml`
    inputs: Array  # the matrix, or its kernel; all its folds share it
    precomputed: bool  # whether `inputs` is a kernel
    train_index: NDArray[np.intp]
    y: NDArray[Any]  # int32 classes from 0, or a trait in its own units
    fit_params: dict[str, Any]  # `sample_weight`, if the rows' weights differ
    n_features: int
    seed: int
    candidates: Sequence[Mapping[str, Any]]
    models: list[Any] = field(default_factory=list)  # the last that was fitted, for a learner that has importance

    @cached_property
    def X(self) -> Array:
        return self.rows(self.train_index)

    @property
    def on_cuml(self) -> bool:
        return bool(self.library.__name__ == "cuml")

    def rows(self, index: NDArray[np.integer]) -> Array:
        return self.inputs[index[:, None], self.train_index] if self.precomputed else self.inputs[index]


class Learner(ABC):
    """One algorithm, for some tasks. A subclass that sets `tasks` is the same algorithm for others."""

    name: ClassVar[str]  # as users write it
    tasks: ClassVar[tuple[str, ...]] = ("binary",)
    description: str  # for the report's methods
    source = ""  # for the same, as "Authors (year). Title. Journal."
    version: int
    """Raise it with any change that alters a score. Run folders then refuse to mix old rows with new."""
    parameters: tuple[Parameter, ...] = ()  # in the order in which they break ties
    default_grid: ClassVar[Grid] = {}
    threshold = 0.0  # a higher score predicts the positive class: 0 for margins and log-odds, 0.5 for shares
    is_batched = True  # or else it has no `solve`, and scikit-learn fits it
    takes_class_weights = True
    always_scaled = False
    has_importance = False  # whether it has `importance` and `weights_of`
    cuml_dtype: str | None = None  # the precision in which cuML fits it, if cuML has it
    pairwise_kernel: str | None = None  # "linear" or "rbf", if `fit_fold` can take that kernel precomputed

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name") and vars(cls).keys() & {"name", "tasks"}:
            for task in cls.tasks:
                LEARNERS_BY_TASK[task][cls.name] = cls()

    def solve(self, batch: Batch) -> Solution:
        """Every candidate of every problem, on the stack's device."""
        raise NotImplementedError

    @abstractmethod
    def fit_fold(self, fold: Fold) -> Fits:
        """The same model in scikit-learn's terms, which is the reference."""

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        """The model to keep, from its solver's state. By default it is the training samples themselves."""
        stack, (candidate,) = batch.stack, batch.candidates_of(0)
        X = stack.device.to_host(stack.columns_of(0)).T[: stack.n_train[0]]
        return TrainingSamples(self.name, X, batch.y[0, : len(X)], batch.weight[0, : len(X)], candidate, batch.scale)

    def exported(self, model: Any, scaler: Scaler) -> Predictor | None:
        """The model that `fit_fold` added to `fold.models`, in a form that a file can hold, if it has one."""
        return None

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        """From the weights that either engine gave for a batch with `explain`."""
        raise NotImplementedError

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        """The same weights as the solver's, from the model that `fit_fold` added to `fold.models`."""
        raise NotImplementedError

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        """By default there is room for the values, and for the ranks and standardised copy that models share."""
        per_problem = (4 * n_candidates * n_outputs + 40) * shape.n_rows + 28 * shape.n_features * n_outputs
        return Memory((5 if shape.is_genotypes else 16) * shape.n_rows * shape.n_features, per_problem)

    def within(self, budget: float, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Self:
        """Itself, or if `memory` is over the budget, a slower form that needs less."""
        return self

    def slow_kernel(self, is_genotypes: bool) -> Kernel | None:
        """A kernel that takes so long to compile that a first run gives it a process of its own."""
        return None

    def grid(self, given: Grid) -> Grid:
        """The user's values, and the defaults for the rest."""
        return {name: own for name, own in self.default_grid.items() if name not in self.replaced_by(given)} | {**given}

    def replaced_by(self, given: Grid) -> set[str]:
        """The parameters that set the same thing as one of those given."""
        pairs = [(own.name, own.replaces) for own in self.parameters if own.replaces]
        return {other for pair in pairs for name, other in (pair, pair[::-1]) if name in given}

    def resolve(self, params: Params, batch: Batch) -> Params:
        """Turn any values that are relative to the data into those that the solver takes."""
        return params

    def count_candidates(self, given: Grid) -> int:
        return math.prod(map(len, self.grid(given).values()))

    def with_candidates(self, batch: Batch, given: Grid) -> Batch:
        """`batch` with each problem's distinct candidates, the simplest first, so that one wins a tie."""
        grid = self.grid(given)
        crossed = zip(grid, zip(*product(*grid.values()), strict=True), strict=True)
        params = self.resolve({name: self.as_array(values)[None] for name, values in crossed}, batch)
        shape = len(batch), self.count_candidates(given)
        params = {name: np.broadcast_to(values, shape) for name, values in params.items()}
        keys = [
            params[own.name] * (-1 if own.simpler_when_larger else 1) for own in self.parameters if own.name in params
        ]
        if not keys or shape[1] == 1:
            return replace(batch, params=params, n_candidates=np.full(*shape))
        order = np.lexsort(keys[::-1])
        differs = np.any([np.diff(np.take_along_axis(key, order, 1), prepend=np.inf) for key in keys], axis=0)
        distinct, n_candidates = true_places(differs)
        order = np.take_along_axis(order, distinct, 1)
        params = {name: np.take_along_axis(values, order, 1) for name, values in params.items()}
        return replace(batch, params=params, n_candidates=n_candidates.astype(np.intp))

    def as_array(self, values: Sequence[Any]) -> NDArray[Any]:
        return np.array(values)

    def probabilities(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        """Shares as they are; log-odds and margins through the logistic function, or with many classes softmax."""
        wide = scores.astype("f8")
        if self.threshold:
            return wide
        if scores.shape[-1] == 1:
            return (1 + np.tanh(wide / 2)) / 2
        odds = np.exp(wide - wide.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)


@storable
class TrainingSamples(NamedTuple):
    """The model of a learner, such as nearest neighbours, whose solver works from the samples each time it scores."""

    algorithm: str
    X: NDArray[Any]
    y: NDArray[Any]
    weight: NDArray[np.float32]
    params: dict[str, Any]
    scale: bool

    @property
    def samples_held(self) -> int:
        return len(self.X)

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        stack = Stack.of(open_device("cpu"), [np.vstack([self.X, X])], [len(self.X)])
        batch = Batch.of_refits(task := task_of_labels(self.y), stack, self.scale, np.zeros(1, np.intp), self.y[None])
        params = {name: np.array([[value]]) for name, value in self.params.items()}
        learner = LEARNERS_BY_TASK[task.name][self.algorithm]
        scores = learner.solve(replace(batch, weight=self.weight[None], params=params)).scores[0, 0]
        return scores if task.n_outputs > 1 else scores[:, 0]


def positive_probability(model: Any, X: Array) -> NDArray[Any]:
    return model.predict_proba(X)[:, 1]
