"""Support vector machines as libsvm defines them: linear, radial, and one-class.

Many classes are fitted one against one. A trait is fitted by epsilon-regression, on its standardised values.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench._utils.threads import blocks
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.lasso import LinearModel, linear_importance
from gpubench.learners.launching import along_path
from gpubench.learners.svm_models import LinearPairsModel, RadialModel, RadialPairsModel
from gpubench.learners.svm_recipes import fit_machine, linear_weights
from gpubench.solvers import dual, pairwise, smo
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.gram import Gram
from gpubench.solvers.pairs import count_pairs, size_of_weights, sums_by_pair
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.projector import Projector, ThinProjector, is_thin
from gpubench.solvers.stack import Shape, Stack
from gpubench.solvers.svm import Admm, one_class_scores, svm_paths
from gpubench.tasks import MulticlassTask

FEW_FEATURES = 128  # up to which a single radial fit computes kernel rows as it needs them, and stores no kernel
MANY_CLASSES = 10  # from which a pair has so few of the rows that SMO is quick even with no stored kernel
CORTES_AND_VAPNIK = "Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20."
SMOLA_AND_SCHOLKOPF = "Smola and Schölkopf (2004). A tutorial on support vector regression. Stat Comput 14."
GAMMAS = (Parameter("gamma", replaces="relative_gamma"), Parameter("relative_gamma"))
EPSILON = Parameter("epsilon", simpler_when_larger=True)

_products = partial(pairwise.pairwise_of, finish=pairwise.products, dtype="f4")
_squared_distances = partial(pairwise.pairwise_of, finish=pairwise.squared_distances, dtype="f4")


def gamma_of(params: Mapping[str, Any], n_features: Any) -> Any:
    return params["gamma"] if "gamma" in params else params["relative_gamma"] / np.maximum(n_features, 1)


class Svm(Learner):
    cuml_dtype: str | None = "f8"  # in float32 its SMO stalls, which it reports as convergence
    may_store_kernels = True

    def within(self, budget: float, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Self:
        """With no room for a kernel, each fit computes the rows that it needs."""
        frugal = copy(self)
        frugal.may_store_kernels = False
        usual, least = (sum(own.memory(shape, n_candidates, n_outputs)) for own in (self, frugal))
        return frugal if usual > max(budget, least) else self

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        scored = max(n_candidates * shape.n_train // 2, shape.n_rows)  # in an inner fold, or in a refit
        margins = (5 * count_pairs(n_outputs) + 20 * n_outputs) * scored
        usual = super().memory(shape, n_candidates, n_outputs)
        per_problem, linear = 120 * n_candidates * shape.n_rows + margins, self.pairwise_kernel == "linear"
        thin = 8 * shape.n_train * shape.n_features if linear and is_thin(shape.n_train, shape.n_features) else 0
        if not self._stores_kernel(shape.n_features, n_candidates):
            working = 3 * thin + smo.team_bytes(shape.n_rows, shape.n_features)
            return Memory(usual.per_matrix + thin, per_problem, working)
        kernels = (4 if linear else 8) * shape.n_rows * shape.n_train
        return Memory(kernels + (thin or 8 * shape.n_train**2), per_problem, 24 * shape.n_rows * shape.n_features)

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return smo.KERNEL

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (coef, intercepts), stack = state, batch.stack
        support, scaler = np.flatnonzero(coef.any(axis=0)), stack.host_scaler(batch.scale)
        vectors, coef = scaler.transform(stack.device.to_host(stack.columns_of(0)).T[support]), coef[:, support]
        if batch.task.name == "regression":
            mean, sd = (own.item() for own in batch.trait_scaler)
            coef, intercepts = sd * coef, mean + sd * intercepts
        classes, has_pairs = batch.y[0, support], batch.task.name == "multiclass"
        if self.pairwise_kernel == "linear":
            if has_pairs:
                return LinearPairsModel(scaler, sums_by_pair(np, coef, classes, vectors), intercepts)
            return LinearModel(scaler, coef[0] @ vectors, intercepts[0])
        gamma = gamma_of(batch.params, batch.n_features).item()
        if has_pairs:
            return RadialPairsModel(scaler, vectors, classes, coef, gamma, intercepts)
        return RadialModel(scaler, vectors, coef[0], gamma, intercepts[0])

    def fit_fold(self, fold: Fold) -> Fits:
        kernel = "precomputed" if fold.precomputed else self.pairwise_kernel
        for candidate in fold.candidates:
            width = {"gamma": float(gamma_of(candidate, fold.n_features))} if kernel == "rbf" else {}
            tube = {"epsilon": candidate["epsilon"]} if "epsilon" in candidate else {}
            yield fit_machine(fold, C=candidate["C"], kernel=kernel, **width, **tube)

    def _stores_kernel(self, n_features: Any, n_candidates: Any) -> Any:
        return self.may_store_kernels & ((n_features > FEW_FEATURES) | (n_candidates > 1))

    def _radial_kernels(self, batch: Batch) -> Iterator[tuple[Gram, NDArray[np.bool_]]]:
        """A launch takes one gamma for each matrix. So turn n takes each matrix's n-th gamma, with its candidates."""
        stack, xp, gamma = batch.stack, batch.stack.device.xp, gamma_of(batch.params, batch.n_features)
        stores = self._stores_kernel(batch.n_features, batch.n_candidates[:, None])
        for on_demand, left in ((True, batch.is_candidate & ~stores), (False, batch.is_candidate & stores)):
            kernels = None
            while left.any():
                gammas = np.zeros(len(stack))
                np.maximum.at(gammas, batch.matrix, np.where(left, gamma, 0).max(axis=1))
                if not on_demand:
                    kernels = _exponentiate(stack, batch.layout(_squared_distances), gammas, kernels)
                values = stack.standardised(batch.scale) if on_demand else kernels
                chosen = left & (gamma == gammas[batch.matrix, None])
                yield Gram(values, xp.asarray(gammas.astype("f4")), is_linear=False, on_demand=on_demand), chosen
                left &= ~chosen


class LinearSvm(Svm):
    name, description, version = "svm-linear", "linear support vector machine", 1
    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass")
    source = CORTES_AND_VAPNIK
    parameters: tuple[Parameter, ...] = (Parameter("C", replaces="C_times_features"),)
    default_grid = {"C_times_features": np.logspace(-1, 2, 7).tolist()}
    pairwise_kernel = "linear"
    has_importance = True

    def resolve(self, params: Params, batch: Batch) -> Params:
        if (strength := params.pop("C_times_features", None)) is None:
            return params
        return {"C": strength / np.maximum(batch.n_features, 1), **params}

    def solve(self, batch: Batch) -> Solution:
        stack, device, out = batch.stack, batch.stack.device, Solution.blank(batch)
        values = batch.layout(_products) if self.may_store_kernels else stack.standardised(batch.scale)
        gram = Gram(values, device.xp.zeros(len(stack), "f4"), is_linear=True, on_demand=not self.may_store_kernels)
        thin = is_thin(stack.n_train, stack.n_features)

        def projector_of(matrix: int) -> Projector:
            if thin[matrix]:
                return ThinProjector(device, stack.centred(matrix, batch.scale)[: stack.n_train[matrix]])
            return _projector(stack, gram, matrix)

        patience = device.smo_patience / 3  # one projector serves the whole grid, where each gamma needs its own
        admm = Admm(0 if gram.on_demand and batch.task.n_outputs < MANY_CLASSES else patience, projector_of)
        has_projector = thin[batch.matrix, None] | self.may_store_kernels
        _solve_costs(batch, gram, admm, batch.is_candidate & has_projector, out)
        _solve_costs(batch, gram, None, batch.is_candidate & ~has_projector, out)
        return out

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        """The weights are dual coefficients, one for each training row; or with many classes, the features' own."""
        stack, coef = batch.stack, np.zeros((len(batch), batch.stack.shape.n_features))
        if batch.task.name == "multiclass":
            return Importance(linear_importance(batch, weights[:, : coef.shape[1]]).size)

        def fill(run: slice) -> None:
            X = stack.centred(matrix := batch.matrix[run.start], batch.scale)[: stack.n_train[matrix]]
            coef[run, : X.shape[1]] = stack.device.to_host(stack.device.xp.asarray(weights[run, : len(X)]) @ X)

        stack.device.each(fill, runs(batch.matrix))
        return linear_importance(batch, coef * batch.trait_scaler.scale if batch.task.name == "regression" else coef)

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return linear_weights(model, fold)

    def _stores_kernel(self, n_features: Any, n_candidates: Any) -> Any:
        return self.may_store_kernels


class LinearSvr(LinearSvm):
    tasks, description, version = ("regression",), "linear support vector regression", 1
    source = SMOLA_AND_SCHOLKOPF
    parameters = (*LinearSvm.parameters, EPSILON)
    default_grid = {"C_times_features": np.logspace(-2, 1, 7).tolist(), "epsilon": (0.1,)}


class RadialSvm(Svm):
    name, description, version = "svm-radial", "radial support vector machine", 1
    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass")
    source = CORTES_AND_VAPNIK
    parameters: tuple[Parameter, ...] = (Parameter("C", replaces="C_times_relative_gamma"), *GAMMAS)
    default_grid = {"C_times_relative_gamma": (0.5, 2.0, 8.0), "relative_gamma": (1 / 64, 1 / 16, 1 / 4, 1.0)}
    pairwise_kernel = "rbf"

    def resolve(self, params: Params, batch: Batch) -> Params:
        if (strength := params.pop("C_times_relative_gamma", None)) is None:
            return params
        relative = params["gamma"] * np.maximum(batch.n_features, 1) if "gamma" in params else params["relative_gamma"]
        return {"C": strength / relative, **params}

    def solve(self, batch: Batch) -> Solution:
        out = Solution.blank(batch)
        for gram, chosen in self._radial_kernels(batch):
            admm = Admm(batch.stack.device.smo_patience, partial(_projector, batch.stack, gram))
            _solve_costs(batch, gram, None if gram.on_demand else admm, chosen, out)
        return out


class RadialSvr(RadialSvm):
    tasks, description, version = ("regression",), "radial support vector regression", 1
    source = SMOLA_AND_SCHOLKOPF
    parameters = (*RadialSvm.parameters, EPSILON)
    default_grid = {
        "C_times_relative_gamma": (0.125, 0.5, 2.0, 8.0),
        "relative_gamma": (1 / 16, 1 / 4, 1.0),
        "epsilon": (0.1,),
    }


class OneClassSvm(Svm):
    name, description, version = "one-class", "one-class support vector machine", 2
    source = "Schölkopf et al. (2001). Estimating the support of a high-dimensional distribution. Neural Comput 13."
    parameters = (Parameter("nu", largest=1, simpler_when_larger=True), *GAMMAS)
    default_grid = {"nu": (0.1,), "relative_gamma": (1.0,)}
    takes_class_weights = False
    cuml_dtype = None

    def solve(self, batch: Batch) -> Solution:
        out = Solution.blank(batch)
        for gram, chosen in self._radial_kernels(batch):
            along_path(
                batch, batch.params["nu"], partial(one_class_scores, batch.stack.device, gram), only=chosen, out=out
            )
        return out

    def fit_fold(self, fold: Fold) -> Fits:
        for candidate in fold.candidates:
            model = fold.library.svm.OneClassSVM(nu=candidate["nu"], gamma=gamma_of(candidate, fold.n_features))
            yield model.fit(fold.X[fold.y == 1]).decision_function, True


def _solve_costs(batch: Batch, gram: Gram, admm: Admm | None, chosen: NDArray[np.bool_], out: Solution) -> None:
    """The `chosen` candidates, along a path of costs for each epsilon."""
    task, epsilons = batch.task, batch.params.get("epsilon", np.zeros(chosen.shape))
    kind, members = (dual.REGRESSION if task.name == "regression" else dual.TWO_CLASSES), batch.y.shape[1]
    if isinstance(task, MulticlassTask):
        kind, members = dual.PAIR, int(np.sort(task.class_sizes(batch.y, batch.weight > 0))[:, -2:].sum(axis=1).max())

    def solver(machine: smo.Machine, problems: Problems, costs: Array) -> Solved:
        solved = svm_paths(batch.stack.device, gram, machine, max(task.n_outputs, 2), admm, problems, costs)
        if batch.explain and kind == dual.PAIR:
            return solved._replace(weights=_sizes(batch, problems, solved.weights))
        return solved._replace(weights=solved.weights[:, 0])

    for epsilon in np.unique(epsilons[chosen]).tolist():
        machine = smo.Machine(kind, members, float(epsilon))
        along_path(batch, batch.params["C"], partial(solver, machine), only=chosen & (epsilons == epsilon), out=out)


def _sizes(batch: Batch, problems: Problems, coef: Array) -> Array:
    """[problems, features]: the size of each feature's weights in the pairs' linear machines."""
    stack, device = batch.stack, batch.stack.device
    matrices, classes = device.to_host(problems.matrix), device.to_host(problems.target)
    sizes = device.xp.zeros((len(coef), stack.shape.n_features))

    def fill(run: slice) -> None:
        X, rows = stack.centred(matrix := matrices[run.start], batch.scale), slice(stack.n_train[matrix])
        for problem in range(run.start, run.stop):
            by_pair = sums_by_pair(device.xp, coef[problem], classes[problem, rows], X)
            sizes[problem, : X.shape[1]] = size_of_weights(by_pair)

    device.each(fill, runs(matrices))
    return sizes


def _projector(stack: Stack, gram: Gram, matrix: int) -> Projector:
    rows = stack.n_train[matrix]
    return Projector(stack.device, gram.values[matrix, :rows, :rows])


def _exponentiate(stack: Stack, distances: Array, gammas: NDArray[np.float64], out: Array | None) -> Array:
    device, rows = stack.device, stack.shape.n_train
    kernels = device.aligned(distances.shape, "f4") if out is None else out

    def fill(part: tuple[int, slice]) -> None:
        device.xp.multiply(distances[part], np.float32(-gammas[part[0]]), out=kernels[part])
        device.xp.exp(kernels[part], out=kernels[part])

    device.each(fill, product(np.flatnonzero(gammas).tolist(), blocks(rows, device.share(rows))))
    return kernels
