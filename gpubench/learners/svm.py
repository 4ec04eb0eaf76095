"""Support vector machines as libsvm defines them: linear, radial, and one-class."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.lasso import LinearModel, linear_importance
from gpubench.learners.launching import along_path
from gpubench.solvers import pairwise, smo
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.gram import Gram
from gpubench.solvers.problems import Solved
from gpubench.solvers.projector import Projector, ThinProjector, is_thin
from gpubench.solvers.stack import Scaler, Shape, Stack
from gpubench.solvers.svm import one_class_scores, svm_paths

FEW_FEATURES = 128  # up to which a single fit computes kernel rows as it needs them, and stores no kernel
PEER_STEPS_PER_ROW = 5000
CORTES_AND_VAPNIK = "Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20."
GAMMAS = (Parameter("gamma", replaces="relative_gamma"), Parameter("relative_gamma"))

_products = partial(pairwise.pairwise_of, finish=pairwise.products, dtype="f4")
_squared_distances = partial(pairwise.pairwise_of, finish=pairwise.squared_distances, dtype="f4")


@storable
class RadialModel(NamedTuple):
    scaler: Scaler
    support_vectors: NDArray[np.float64]  # as `scaler` leaves them
    dual_coef: NDArray[np.float64]
    gamma: float
    intercept: float

    @property
    def samples_held(self) -> int:
        return len(self.support_vectors)

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        X, vectors = self.scaler.transform(X), self.support_vectors
        lengths = (X * X).sum(axis=1)[:, None] + (vectors * vectors).sum(axis=1)
        distances = pairwise.squared_distances(np, X @ vectors.T, lengths)
        return np.exp(-self.gamma * distances) @ self.dual_coef + self.intercept


def gamma_of(params: Mapping[str, Any], n_features: Any) -> Any:
    return params["gamma"] if "gamma" in params else params["relative_gamma"] / np.maximum(n_features, 1)


class Svm(Learner):
    cuml_dtype: str | None = "f8"  # in float32 its SMO stalls, which it reports as convergence

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        usual = super().memory(shape, n_candidates, n_outputs)._replace(per_problem=120 * n_candidates * shape.n_rows)
        linear = self.pairwise_kernel == "linear"
        if not linear and shape.n_features <= FEW_FEATURES and n_candidates == 1:
            return usual
        kernels = (4 if linear else 8) * shape.n_rows * shape.n_train
        projector_width = shape.n_features if linear and is_thin(shape.n_train, shape.n_features) else shape.n_train
        per_matrix = kernels + 8 * shape.n_train * projector_width
        return usual._replace(per_matrix=per_matrix, working=24 * shape.n_rows * shape.n_features)

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return smo.KERNEL

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (coef, (intercept,)), stack = state, batch.stack
        support, scaler = np.flatnonzero(coef), stack.host_scaler(batch.scale)
        vectors = scaler.transform(stack.device.to_host(stack.columns_of(0)).T[support])
        if self.pairwise_kernel == "linear":
            return LinearModel(scaler, coef[support] @ vectors, intercept)
        return RadialModel(scaler, vectors, coef[support], gamma_of(batch.params, batch.n_features).item(), intercept)

    def fit_fold(self, fold: Fold) -> Fits:
        steps = min(PEER_STEPS_PER_ROW * max(len(fold.y), 1000), 2**31 - 1)
        kernel = "precomputed" if fold.precomputed else self.pairwise_kernel
        for candidate in fold.candidates:
            width = {"gamma": float(gamma_of(candidate, fold.n_features))} if kernel == "rbf" else {}
            model = fold.library.svm.SVC(C=candidate["C"], kernel=kernel, max_iter=steps, **width)
            fold.models[:] = [model.fit(fold.X, fold.y, **fold.fit_params)]
            yield model.decision_function, bool(np.max(model.n_iter_) < steps)


class LinearSvm(Svm):
    name, description, version = "svm-linear", "linear support vector machine", 1
    source = CORTES_AND_VAPNIK
    parameters = (Parameter("C", replaces="C_times_features"),)
    default_grid = {"C_times_features": np.logspace(-1, 2, 7).tolist()}
    pairwise_kernel = "linear"
    has_importance = True

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        """The weights are dual coefficients, one for each training row."""
        stack, coef = batch.stack, np.zeros((len(batch), batch.stack.shape.n_features))

        def fill(run: slice) -> None:
            X = stack.centred(matrix := batch.matrix[run.start], batch.scale)[: stack.n_train[matrix]]
            coef[run, : X.shape[1]] = stack.device.to_host(stack.device.xp.asarray(weights[run, : len(X)]) @ X)

        stack.device.each(fill, runs(batch.matrix))
        return linear_importance(batch, coef)

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return np.bincount(fold.train_index[np.asarray(model.support_)], np.ravel(model.dual_coef_))

    def resolve(self, params: Params, batch: Batch) -> Params:
        return params if "C" in params else {"C": params["C_times_features"] / np.maximum(batch.n_features, 1)}

    def solve(self, batch: Batch) -> Solution:
        stack, device = batch.stack, batch.stack.device

        def projector_of(gram: Gram, matrix: int) -> Projector:
            if is_thin(stack.n_train[matrix], stack.n_features[matrix]):
                return ThinProjector(device, stack.centred(matrix, batch.scale)[: stack.n_train[matrix]])
            return _projector(stack, gram, matrix)

        patience = device.smo_patience // 3  # one projector serves the whole grid, where each gamma needs its own
        gram = Gram(batch.layout(_products), device.xp.zeros(len(stack), "f4"), False)
        return along_path(batch, batch.params["C"], partial(svm_paths, projector_of, patience, device, gram))


class RadialSvm(Svm):
    name, description, version = "svm-radial", "radial support vector machine", 1
    source = CORTES_AND_VAPNIK
    parameters = (Parameter("C", replaces="C_times_relative_gamma"), *GAMMAS)
    default_grid = {"C_times_relative_gamma": (0.5, 2.0, 8.0), "relative_gamma": (1 / 64, 1 / 16, 1 / 4, 1.0)}
    pairwise_kernel = "rbf"

    def resolve(self, params: Params, batch: Batch) -> Params:
        if (strength := params.pop("C_times_relative_gamma", None)) is None:
            return params
        relative = params["gamma"] * np.maximum(batch.n_features, 1) if "gamma" in params else params["relative_gamma"]
        return {"C": strength / relative, **params}

    def solve(self, batch: Batch) -> Solution:
        solver = partial(svm_paths, partial(_projector, batch.stack), batch.stack.device.smo_patience)
        return _by_gamma(batch, batch.params["C"], solver)


class OneClassSvm(Svm):
    name, description, version = "one-class", "one-class support vector machine", 1
    source = "Schölkopf et al. (2001). Estimating the support of a high-dimensional distribution. Neural Comput 13."
    parameters = (Parameter("nu", largest=1, simpler_when_larger=True), *GAMMAS)
    default_grid = {"nu": (0.1,), "relative_gamma": (1.0,)}
    takes_class_weights = False
    cuml_dtype = None

    def solve(self, batch: Batch) -> Solution:
        return _by_gamma(batch, batch.params["nu"], one_class_scores)

    def fit_fold(self, fold: Fold) -> Fits:
        for candidate in fold.candidates:
            model = fold.library.svm.OneClassSVM(nu=candidate["nu"], gamma=gamma_of(candidate, fold.n_features))
            yield model.fit(fold.X[fold.y == 1]).decision_function, True


def _projector(stack: Stack, gram: Gram, matrix: int) -> Projector:
    rows = stack.n_train[matrix]
    return Projector(stack.device, gram.values[matrix, :rows, :rows])


def _by_gamma(batch: Batch, path: NDArray[Any], solver: Callable[..., Solved]) -> Solution:
    """A launch takes one gamma for each matrix. So launch n takes each matrix's n-th gamma, with its candidates."""
    stack, device, out = batch.stack, batch.stack.device, Solution.blank(batch)
    gamma, waiting = gamma_of(batch.params, batch.n_features), batch.is_candidate
    is_single = (batch.n_features <= FEW_FEATURES) & (batch.n_candidates[:, None] == 1)
    for on_demand, left in ((True, waiting & is_single), (False, waiting & ~is_single)):
        kernels = None
        while left.any():
            gammas = np.zeros(len(stack))
            np.maximum.at(gammas, batch.matrix, np.where(left, gamma, 0).max(axis=1))
            if on_demand:
                gram = Gram(stack.standardised(batch.scale), device.xp.asarray(gammas.astype("f4")), True)
            else:
                kernels = _exponentiate(stack, batch.layout(_squared_distances), gammas, kernels)
                gram = Gram(kernels, device.xp.zeros(len(stack), "f4"), False)
            chosen = left & (gamma == gammas[batch.matrix, None])
            along_path(batch, path, partial(solver, device, gram), only=chosen, out=out)
            left &= ~chosen
    return out


def _exponentiate(stack: Stack, distances: Array, gammas: NDArray[np.float64], out: Array | None) -> Array:
    device, rows = stack.device, stack.shape.n_train
    kernels = device.aligned(distances.shape, "f4") if out is None else out

    def fill(part: tuple[int, slice]) -> None:
        device.xp.multiply(distances[part], np.float32(-gammas[part[0]]), out=kernels[part])
        device.xp.exp(kernels[part], out=kernels[part])

    device.each(fill, product(np.flatnonzero(gammas).tolist(), blocks(rows, device.share(rows))))
    return kernels
