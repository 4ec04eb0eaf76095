"""The two ways in which a batch's candidates reach a solver, and their scores come back."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gpubench.learners.batch import Batch, Solution
from gpubench.solvers.backends.team import Array
from gpubench.solvers.problems import Problems, Solved

PathSolver = Callable[[Problems, Array], Solved]


def problems_of(batch: Batch) -> Problems:
    """On the device. With two classes, each row's label and weight are joined in one signed number."""
    stack, matrix, xp = batch.stack, batch.matrix, batch.stack.device.xp
    sign = xp.asarray(batch.weight)
    if batch.task.name == "binary":
        sign = sign * xp.asarray(2 * batch.y.view("i1") - 1)
    target = np.zeros((len(batch), 1), "f4") if batch.task.name == "binary" else _targets(batch)
    sizes = (matrix.astype("i4"), stack.n_train[matrix], stack.n_rows[matrix], stack.n_features[matrix])
    tested = (np.ascontiguousarray(own) for own in (batch.test_index.view("u4"), batch.n_test, batch.seed))
    return Problems._make((*map(xp.asarray, sizes), xp.ascontiguousarray(sign), *map(xp.asarray, (*tested, target))))


def _targets(batch: Batch) -> NDArray[np.float32]:
    values = batch.trait_scaler.transform(batch.y) if batch.task.name == "regression" else batch.y
    return np.ascontiguousarray(np.where(batch.weight > 0, values, 0), "f4")


def along_path(
    batch: Batch,
    values: NDArray[np.number],
    solver: PathSolver,
    falling: bool = False,
    only: NDArray[np.bool_] | None = None,
    out: Solution | None = None,
) -> Solution:
    """Solve each problem's `values` of one parameter in rising or falling order, so that every start is warm.

    `only` masks the candidates to solve, whose results are written into `out`.
    """
    only, out = batch.is_candidate if only is None else only, out or Solution.blank(batch)
    problem = np.flatnonzero(only.any(axis=1))
    order = np.argsort(np.where(only, -values if falling else values, np.inf)[problem])[:, : only.sum(axis=1).max()]
    on_path = only[problem[:, None], order]
    path = np.where(on_path, values[problem[:, None], order], 0)
    own = batch if len(problem) == len(batch) else batch.take(problem)
    line, step = np.nonzero(on_path)
    solved = solver(problems_of(own), batch.stack.device.xp.asarray(path))
    return _collect(batch, solved, (line, step), out, (problem[line], order[line, step]))


def side_by_side(batch: Batch, settings: list[NDArray[np.integer]], solver: Callable[..., Solved]) -> Solution:
    """Solve every candidate of every problem at once.

    `solver` gets the problems, and then with an entry for each fit: its problem, and each of the `settings`.
    """
    fits = np.nonzero(mask := batch.is_candidate)
    columns = [fits[0], *(np.broadcast_to(own, mask.shape)[fits] for own in settings)]
    solved = solver(problems_of(batch), *(batch.stack.device.xp.asarray(own.astype("i4")) for own in columns))
    return _collect(batch, solved, slice(None), Solution.blank(batch), fits)


def _collect(batch: Batch, solved: Solved, source: tuple | slice, out: Solution, target: tuple) -> Solution:
    to_host = batch.stack.device.to_host
    scores = to_host(solved.scores)[source].reshape(-1, *out.scores.shape[2:])
    if batch.task.name == "regression":
        mean, sd = (own[target[0], None] for own in batch.trait_scaler)
        scores = mean + sd * scores
    out.scores[target] = scores
    if solved.converged is not None:
        out.converged[target] = to_host(solved.converged)[source]
    if batch.explain:
        out.weights[:, : solved.weights.shape[1]] = to_host(solved.weights)
    if batch.keep_state:
        out.state = tuple(map(to_host, solved.state))
    return out
