"""The Lasso: logistic regression with an L1 penalty, as glmnet defines it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.launching import along_path
from gpubench.solvers import lasso
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Scaler, Shape, Stack

PEER_STEPS, LIBLINEAR_STEPS = 1000, 150
FREE_INTERCEPT = 1e4  # leaves the intercept this many times less penalised than the widest feature


@storable
class LinearModel(NamedTuple):
    scaler: Scaler
    coef: NDArray[np.float64]  # for each feature, as `scaler` leaves it
    intercept: float

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.scaler.transform(X) @ self.coef + self.intercept


def linear_importance(batch: Batch, coef: NDArray[np.float64]) -> Importance:
    """`coef` is for features as the model saw them. A feature's size is the effect of one standard deviation."""
    seen, spread = (
        batch.stack.device.to_host(batch.stack.scaler(own).scale)[batch.matrix] for own in (batch.scale, True)
    )
    return Importance(np.abs(coef) / seen * spread, coef / seen)


class Lasso(Learner):
    name, description, version = "lasso", "lasso-penalised logistic regression", 1
    source = "Tibshirani (1996). Regression shrinkage and selection via the lasso. J R Stat Soc B 58."
    parameters = (Parameter("lambda", simpler_when_larger=True, replaces="relative_lambda"),)
    default_grid = {"relative_lambda": np.geomspace(1, 0.01, 30).tolist()}
    has_importance = True
    cuml_dtype = "f8"  # in float32 its line search stalls, which it reports as convergence

    def resolve(self, params: Params, batch: Batch) -> Params:
        """The default path is relative to the least lambda that keeps no feature, the loss's steepest slope."""
        if "lambda" in params:
            return params
        stack, positive = batch.stack, batch.y & (batch.weight > 0)
        matrix, (mean, scale) = stack.device.xp.asarray(batch.matrix), stack.scaler(batch.scale)
        distances = abs(stack.moments_of(batch.matrix, positive)[0] - mean[matrix]) / scale[matrix]
        farthest = stack.device.to_host(distances).max(axis=1, initial=0, where=stack.feature_index[batch.matrix] >= 0)
        steepest = np.maximum(farthest * positive.sum(axis=1) / stack.n_train[batch.matrix], 1e-6)
        return {"lambda": params["relative_lambda"] * steepest[:, None]}

    def solve(self, batch: Batch) -> Solution:
        device, (columns, penalty) = batch.stack.device, batch.layout(_columns_and_penalties)
        keep = batch.keep_state or batch.explain

        def solver(problems: Problems, path: Array) -> Solved:
            solved = lasso.lasso_paths(device, problems, columns, penalty, path, keep)
            return solved._replace(weights=solved.weights * penalty[problems.matrix]) if batch.explain else solved

        return along_path(batch, batch.params["lambda"], solver, falling=True)

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        return linear_importance(batch, weights[:, : batch.stack.shape.n_features])

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return np.ravel(model.coef_)

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (coef, (intercept,)), scaler = state, batch.stack.host_scaler(True)
        if batch.stack.shape.is_genotypes:
            scaler = Scaler(np.zeros_like(scaler.mean), np.ones_like(scaler.scale))
        return LinearModel(scaler, coef[: len(scaler.mean)].astype("f8"), intercept)

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        usual = super().memory(shape, n_candidates, n_outputs)
        return usual._replace(per_matrix=shape.n_rows * shape.n_features) if shape.is_genotypes else usual

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return lasso.KERNEL

    def fit_fold(self, fold: Fold) -> Fits:
        options = {"max_iter": PEER_STEPS, "penalty": "l1", "tol": 1e-6} if fold.on_cuml else _liblinear(fold)
        for candidate in fold.candidates:
            model = fold.library.linear_model.LogisticRegression(C=1 / (len(fold.y) * candidate["lambda"]), **options)
            fold.models[:] = [model.fit(fold.X, fold.y, **fold.fit_params)]
            stopped = np.max(model.n_iter_) < options["max_iter"]
            yield (
                model.decision_function,
                bool(stopped or (not fold.on_cuml and _is_optimal(model, fold, candidate["lambda"]))),
            )


def _liblinear(fold: Fold) -> dict[str, Any]:
    """liblinear penalises the intercept as the weight of a constant column, so that column must dwarf the features.

    It stops at a share of the first gradient, which the column then swells, so the tolerance is cut to match.
    """
    constant = FREE_INTERCEPT * float(fold.X.std(axis=0).max())
    residual = (fold.y - 0.5) * fold.fit_params.get("sample_weight", 1)
    slopes = np.abs(residual @ fold.X).sum() + 1e-300
    tolerance = 3e-6 * slopes / (slopes + constant * abs(residual.sum()))
    settings = {
        "intercept_scaling": constant or 1,
        "tol": tolerance,
        "max_iter": LIBLINEAR_STEPS,
        "random_state": fold.seed,
    }
    return {"l1_ratio": 1, "solver": "liblinear", **settings}


def _is_optimal(model: Any, fold: Fold, strength: float) -> bool:
    """By the KKT conditions, to 1% of lambda. Rounding can keep liblinear from its own limit at the solution."""
    residual = (model.predict_proba(fold.X)[:, 1] - fold.y) * fold.fit_params.get("sample_weight", 1) / len(fold.y)
    slopes, signs = residual @ fold.X / strength, np.sign(model.coef_[0])
    return bool(np.where(signs, np.abs(slopes + signs), np.abs(slopes) - 1).max() < 0.01)


def _columns_and_penalties(stack: Stack, scale: bool) -> tuple[Array, Array]:
    """Calls stay bytes, and measurements are standardised. Each feature's penalty makes up for that choice of units."""
    wanted, given = stack.scaler(scale).scale, stack.scaler(not stack.shape.is_genotypes).scale
    return stack.columns if stack.shape.is_genotypes else stack.standardised(True), (wanted / given).astype("f4")
