"""The Lasso: logistic, multinomial or linear regression with an L1 penalty, as glmnet defines each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.launching import along_path
from gpubench.solvers import lasso, steepest
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.lasso_losses import LOGISTIC, MULTINOMIAL, SQUARED
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Scaler, Shape, Stack

PEER_STEPS, LIBLINEAR_STEPS, PEER_SWEEPS = 1000, 150, 10_000
LEAST_SLOPE = 1e-6  # so that lambda is positive even where no feature is of any use
FREE_INTERCEPT = 1e4  # leaves the intercept this many times less penalised than the widest feature


@storable
class LinearModel(NamedTuple):
    scaler: Scaler
    coef: NDArray[np.float64]  # for each feature, as `scaler` leaves it; with many classes [features, classes]
    intercept: float | NDArray[np.float64]  # with many classes, one for each

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.scaler.transform(X) @ self.coef + self.intercept


def linear_importance(batch: Batch, coef: NDArray[np.float64]) -> Importance:
    """`coef` is for features as the model saw them. A feature's size is the effect of one standard deviation.

    With many classes, `coef` is the size of a feature's coefficients taken together, and there is no one effect.
    """
    seen, spread = (
        batch.stack.device.to_host(batch.stack.scaler(own).scale)[batch.matrix] for own in (batch.scale, True)
    )
    return Importance(np.abs(coef) / seen * spread, coef / seen if batch.task.n_outputs == 1 else None)


class Lasso(Learner):
    name, description, version = "lasso", "lasso-penalised logistic regression", 1
    source = "Tibshirani (1996). Regression shrinkage and selection via the lasso. J R Stat Soc B 58."
    parameters = (Parameter("lambda", simpler_when_larger=True, replaces="relative_lambda"),)
    default_grid = {"relative_lambda": np.geomspace(1, 0.01, 30).tolist()}
    has_importance = True
    cuml_dtype = "f8"  # in float32 its line search stalls, which it reports as convergence
    loss, tolerance = LOGISTIC, 1e-3  # the solver's

    def resolve(self, params: Params, batch: Batch) -> Params:
        """The default path is relative to the least lambda that keeps no feature, the loss's steepest slope."""
        if "lambda" in params:
            return params
        stack, responses = batch.stack, self.responses(batch) * (batch.weight > 0)[:, None]
        slopes = steepest.slopes_at_zero(stack, batch.scale, batch.matrix, responses)
        return {"lambda": params["relative_lambda"] * np.maximum(slopes, LEAST_SLOPE)[:, None] * self.units(batch)}

    def responses(self, batch: Batch) -> NDArray[Any]:
        """What each output is fitted to [problems, outputs, training rows]."""
        return batch.y[:, None]

    def units(self, batch: Batch) -> NDArray[np.float64]:
        """[problems, 1]: one unit of the solver's scores, in the user's."""
        return np.ones((len(batch), 1))

    def solve(self, batch: Batch) -> Solution:
        device, (columns, penalty) = batch.stack.device, batch.layout(_columns_and_penalties)
        objective, units = lasso.Objective(self.loss, batch.task.n_outputs, self.tolerance), self.units(batch)

        def solver(problems: Problems, path: Array) -> Solved:
            keep = batch.keep_state or batch.explain
            solved = lasso.lasso_paths(device, problems, objective, columns, penalty, path, keep)
            if not batch.explain:
                return solved
            return solved._replace(weights=_by_feature(solved.weights) * penalty[problems.matrix])

        solution = along_path(batch, batch.params["lambda"] / units, solver, falling=True)
        solution.weights *= units
        return solution

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        return linear_importance(batch, weights[:, : batch.stack.shape.n_features])

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return _by_feature(np.reshape(model.coef_, (1, fold.task.n_outputs, -1)))[0]

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        (coef, intercepts), scaler = state, batch.stack.host_scaler(True)
        if batch.stack.shape.is_genotypes:
            scaler = Scaler(np.zeros_like(scaler.mean), np.ones_like(scaler.scale))
        return self.linear_model(batch, scaler, coef[:, : len(scaler.mean)].astype("f8"), intercepts)

    def linear_model(self, batch: Batch, scaler: Scaler, coef: Array, intercepts: Array) -> LinearModel:
        """From the solver's coefficients [outputs, features]."""
        return LinearModel(scaler, coef[0], intercepts[0])

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        usual = super().memory(shape, n_candidates, n_outputs)
        per_matrix = shape.n_rows * shape.n_features if shape.is_genotypes else usual.per_matrix
        return Memory(per_matrix, usual.per_problem + lasso.scratch_bytes(shape.n_rows, shape.n_features, n_outputs))

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return lasso.KERNEL

    def fit_fold(self, fold: Fold) -> Fits:
        options = {"max_iter": PEER_STEPS, "penalty": "l1", "tol": 1e-6} if fold.on_cuml else self.options(fold)
        model = fold.library.linear_model.LogisticRegression(**options)
        for candidate in fold.candidates:
            model.C = 1 / (len(fold.y) * candidate["lambda"])
            fold.models[:] = [model.fit(fold.X, fold.y, **fold.fit_params)]
            stopped = np.max(model.n_iter_) < options["max_iter"]
            yield (
                model.decision_function,
                bool(stopped or (not fold.on_cuml and _is_optimal(model, fold, candidate["lambda"]))),
            )

    def options(self, fold: Fold) -> dict[str, Any]:
        """For scikit-learn's `LogisticRegression`."""
        return _liblinear(fold)


class MultinomialLasso(Lasso):
    """Each class has its own coefficients, and each of them its own penalty: glmnet's ungrouped objective."""

    tasks = ("multiclass",)
    description, version = "lasso-penalised multinomial regression", 1
    loss, tolerance = MULTINOMIAL, 3e-3  # each tolerance leaves scores nearer the optimum than glmnet's default does

    def responses(self, batch: Batch) -> NDArray[Any]:
        return batch.y[:, None] == np.arange(batch.task.n_outputs)[:, None]

    def linear_model(self, batch: Batch, scaler: Scaler, coef: Array, intercepts: Array) -> LinearModel:
        """A sample's scores have a mean of 0, as the solver's do."""
        return LinearModel(scaler, (coef - coef.mean(axis=0)).T, intercepts - intercepts.mean())

    def options(self, fold: Fold) -> dict[str, Any]:
        """SAGA is scikit-learn's one solver for this objective."""
        settings = {"tol": 1e-5, "max_iter": PEER_STEPS, "warm_start": True, "random_state": fold.seed}
        return {"l1_ratio": 1, "solver": "saga", **settings}


class TraitLasso(Lasso):
    """Half the mean squared error + lambda x the L1 norm, with lambda in the trait's own units."""

    tasks = ("regression",)
    description, version = "lasso-penalised linear regression", 1
    loss, tolerance = SQUARED, 1e-2

    def responses(self, batch: Batch) -> NDArray[Any]:
        return ((batch.y - batch.trait_scaler.mean) / self.units(batch))[:, None]

    def units(self, batch: Batch) -> NDArray[np.float64]:
        return np.where(batch.trait_scaler.scale > 0, batch.trait_scaler.scale, 1)  # a constant trait fails later

    def linear_model(self, batch: Batch, scaler: Scaler, coef: Array, intercepts: Array) -> LinearModel:
        mean, sd = (own.item() for own in batch.trait_scaler)
        return LinearModel(scaler, sd * coef[0], mean + sd * intercepts[0])

    def fit_fold(self, fold: Fold) -> Fits:
        options = {} if fold.on_cuml else {"warm_start": True}
        model = fold.library.linear_model.Lasso(max_iter=PEER_SWEEPS, tol=1e-6, **options)
        for candidate in fold.candidates:
            model.alpha = candidate["lambda"]
            fold.models[:] = [model.fit(fold.X, fold.y)]
            yield model.predict, bool(getattr(model, "n_iter_", 0) < PEER_SWEEPS)  # cuML may not say


def _by_feature(coef: Array) -> Array:
    """From [problems, outputs, features]: the coefficient, or the sum of many classes' sizes, which is penalised."""
    return coef[:, 0] if coef.shape[1] == 1 else sum(abs(coef[:, k]) for k in range(coef.shape[1]))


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
    errors = (model.predict_proba(fold.X) - (fold.y[:, None] == model.classes_)).T[-len(model.coef_) :]
    residual = errors * fold.fit_params.get("sample_weight", 1) / len(fold.y)
    slopes, signs = residual @ fold.X / strength, np.sign(model.coef_)
    return bool(np.where(signs, np.abs(slopes + signs), np.abs(slopes) - 1).max() < 0.01)


def _columns_and_penalties(stack: Stack, scale: bool) -> tuple[Array, Array]:
    """Calls stay bytes, and measurements are standardised. Each feature's penalty makes up for that choice of units."""
    wanted, given = stack.scaler(scale).scale, stack.scaler(not stack.shape.is_genotypes).scale
    return stack.columns if stack.shape.is_genotypes else stack.standardised(True), (wanted / given).astype("f4")
