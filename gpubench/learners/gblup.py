"""GBLUP, as rrBLUP's `mixed.solve` fits it. Classes are fitted as traits of 0 and 1, each against the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.learners.base import Fits, Fold, Learner, Memory
from gpubench.learners.batch import Batch, Importance, Predictor, Solution
from gpubench.learners.lasso import LinearModel, linear_importance
from gpubench.solvers.backends.team import Array
from gpubench.solvers.gblup import Decomposition, products
from gpubench.solvers.stack import Shape, Stack
from gpubench.tasks import Task

PEER_STEPS = 5000


class Gblup(Learner):
    name, description, version = "gblup", "genomic best linear unbiased prediction", 1
    tasks = ("binary", "multiclass", "regression")
    source = "VanRaden (2008). Efficient methods to compute genomic predictions. J Dairy Sci 91."
    threshold = 0.5
    has_importance = True

    def solve(self, batch: Batch) -> Solution:
        stack, out, alike = batch.stack, Solution.blank(batch), dict[tuple[int, bytes], list[int]]()
        for problem, (matrix, weight) in enumerate(zip(batch.matrix.tolist(), batch.weight, strict=True)):
            alike.setdefault((matrix, weight.tobytes()), []).append(problem)
        layout = stack.standardised(batch.scale), batch.layout(_kernels)
        stack.device.each(lambda problems: _solve_alike(batch, np.array(problems), *layout, out), alike.values())
        return out

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        effects, mean = state if batch.task.n_outputs > 1 else (own[0] for own in state)
        return LinearModel(batch.stack.host_scaler(batch.scale), effects.T, mean)

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        found = linear_importance(batch, weights[:, : batch.stack.shape.n_features])
        return found if batch.task.n_outputs == 1 else Importance(found.size)

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return _weights(model)

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        rank = min(shape.n_train, shape.n_features)
        per_matrix = 5 * shape.n_rows * shape.n_features + 4 * shape.n_rows * shape.n_train * (rank == shape.n_train)
        return Memory(per_matrix, n_outputs * (64 * shape.n_rows + 16 * shape.n_features), 48 * shape.n_train * rank)

    def fit_fold(self, fold: Fold) -> Fits:
        """Bayesian ridge with flat priors maximises the same likelihood, once the mean is projected out of the rows."""
        targets, weight = _targets(fold.task, fold.y), fold.fit_params.get("sample_weight", np.ones(len(fold.y)))
        centre, means = np.average(fold.X, 0, weight), np.average(targets, 1, weight)
        X, targets = _contrasts(fold.X - centre, weight), _contrasts(targets.T - means, weight).T
        flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
        ridge = fold.library.linear_model.BayesianRidge(max_iter=PEER_STEPS, tol=1e-7, fit_intercept=False, **flat)
        fold.models[:] = [effects := np.array([ridge.fit(X, own / own.std()).coef_ * own.std() for own in targets])]
        yield lambda X: (X - centre) @ effects.T + means, True


def _kernels(stack: Stack, scale: bool) -> list[Array | None]:
    """For each matrix that has more features than training rows."""
    columns, sizes = stack.standardised(scale), zip(stack.n_features, stack.n_rows, stack.n_train, strict=True)
    return [
        products(stack.device, own[:features, :rows], int(train)) if features >= train else None
        for own, (features, rows, train) in zip(columns, sizes, strict=True)
    ]


def _solve_alike(batch: Batch, problems: NDArray[np.intp], columns: Array, kernels: list[Array], out: Solution) -> None:
    """For problems with one matrix and the same weights."""
    stack, device, xp, matrix = batch.stack, batch.stack.device, batch.stack.device.xp, batch.matrix[problems[0]]
    columns, kernel = columns[matrix, : stack.n_features[matrix], : stack.n_rows[matrix]], kernels[matrix]
    rows = np.flatnonzero(weight := batch.weight[problems[0]])
    targets = _targets(batch.task, batch.y[problems[:, None], rows])
    centres = targets.mean(axis=-1, keepdims=True)  # so that a large mean costs no precision
    decomposition = Decomposition(device, columns, kernel, xp.asarray(rows), xp.asarray(weight[rows]))
    coef, mean = decomposition.solve(xp.asarray(targets - centres))
    mean = device.to_host(mean) + centres
    if kernel is None:
        effects = xp.matmul(coef, columns[:, decomposition.rows].T.astype("f8"))
        scores = xp.matmul(effects, columns.astype("f8"))
    else:
        scores = xp.matmul(coef, kernel[:, decomposition.rows].T.astype("f8"))
        effects = _effects(xp, columns, decomposition.rows, coef) if batch.explain or batch.keep_state else coef[:0]
    tested = np.take_along_axis(device.to_host(scores) + mean, batch.test_index[problems, None], axis=2)
    out.scores[problems, 0] = tested.swapaxes(1, 2)
    if batch.explain:
        out.weights[problems, : len(columns)] = _weights(device.to_host(effects))
    if batch.keep_state:
        out.state = device.to_host(effects)[0], mean[0, :, 0]


def _effects(xp: Any, columns: Array, rows: Array, coef: Array) -> Array:
    """Each marker's, for all fits in one product, which reads the markers once."""
    spread, sizes = xp.zeros((*coef.shape[:2], columns.shape[1]), "f4"), abs(coef).max(axis=2, keepdims=True) + 1e-300
    spread[..., rows] = coef / sizes
    return (spread.reshape(-1, columns.shape[1]) @ columns.T).reshape(*coef.shape[:2], -1) * sizes


def _targets(task: Task, y: NDArray[Any]) -> NDArray[np.float64]:
    """[..., outputs, rows]"""
    return (y[..., None, :] == np.arange(task.n_outputs)[:, None] if task.n_outputs > 1 else y[..., None, :]) * 1.0


def _weights(effects: NDArray[Any]) -> NDArray[Any]:
    """From [..., outputs, features]. With many classes, a feature's effects are taken together."""
    return effects[..., 0, :] if effects.shape[-2] == 1 else np.linalg.norm(effects, axis=-2)


def _contrasts(centred: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    """One row fewer, with independent errors: the rows reflected so that the mean's direction becomes the first."""
    rows, unit = centred * np.sqrt(weight)[:, None], np.sqrt(weight / weight.sum())
    return rows[1:] - np.outer(unit[1:], rows[0] / (1 + unit[0]))
