"""Support vector machines: SMO where it is quick, and SMO from an ADMM start where it is not."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from gpubench._utils.threads import blocks
from gpubench.solvers.admm import admm_starts
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.dual import ONE_CLASS, PAIR, REGRESSION
from gpubench.solvers.gram import Gram
from gpubench.solvers.pairs import class_pairs, class_scores, lines_of_pairs
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.projector import Projector
from gpubench.solvers.smo import Duals, Effort, Machine, Paths, smo_paths

MOST_STEPS = 2000  # for each row


class Admm(NamedTuple):
    """When and how a hard dual gets its start from ADMM."""

    patience: float  # SMO steps for each row, past which a dual is hard
    projector_of: Callable[[int], Projector]  # a matrix's


def svm_paths(
    device: Device, gram: Gram, machine: Machine, n_classes: int, admm: Admm | None, problems: Problems, costs: Array
) -> Solved:
    """Scores for rising costs [P, L], padded with 0. `n_classes` is 2 for any machine but pairs.

    For paths of one cost, the weights are the dual coefficients [P, classes - 1, rows], and the state is the first
    problem's with its intercepts [pairs].
    """
    xp, (count, rows) = device.xp, problems.sign.shape
    duals, coef = _duals(device, costs, n_classes), xp.zeros((count * (n_classes - 1), rows))
    effort = Effort(float(admm.patience if admm else MOST_STEPS), admm is not None)
    paths = smo_paths(device, problems, gram, machine, duals, coef, effort)
    if admm:
        projector_of, (dual, step) = cache(admm.projector_of), xp.nonzero((duals.costs > 0) & ~paths.converged)
        at_once = max(costs.size, device.tile // (8 * rows))  # pairs take no more memory than two classes would
        for part in blocks(len(dual), at_once):
            _finish(device, paths, projector_of, dual[part], step[part])
    scores, converged = (own.reshape(count, -1, *own.shape[1:]) for own in (paths.scores, paths.converged))
    scores = class_scores(xp, xp.moveaxis(scores, 1, 0)) if machine.kind == PAIR else scores[:, 0]
    coef, intercepts = coef.reshape(count, -1, rows), paths.intercepts[: converged.shape[1], 0]
    return Solved(scores, converged.all(axis=1), (coef[0], intercepts), coef)


def one_class_scores(device: Device, gram: Gram, problems: Problems, nus: Array) -> Solved:
    """As `svm_paths`, for libsvm's one-class machine on the positive rows: coefficients in [0, 1] sum to nu x rows."""
    xp, positive = device.xp, problems.sign > 0
    scores, converged = xp.zeros((*nus.shape, problems.test_index.shape[1]), "f4"), xp.zeros(nus.shape, bool)
    machine, start = Machine(ONE_CLASS, int(positive.sum(axis=1).max())), xp.empty(positive.shape)

    def fill_first_rows(nu: Array, own: slice) -> None:
        so_far = xp.cumsum(positive[own], axis=1, dtype="i4")
        start[own] = xp.clip(nu[own] * so_far[:, -1:] - (so_far - 1), 0, 1) * positive[own]

    for step in range(nus.shape[1]):
        nu = nus[:, step, None]
        device.each(partial(fill_first_rows, nu), blocks(len(start), -(-device.tile // start.shape[1])))
        duals = _duals(device, (nu > 0).astype("f8"), 2)
        paths = smo_paths(device, problems, gram, machine, duals, start, Effort(float(MOST_STEPS), False))
        scores[:, step], converged[:, step] = paths.scores[:, 0], paths.converged[:, 0]
    return Solved(scores, converged, (start[:1], paths.intercepts[0]))


def _duals(device: Device, costs: Array, n_classes: int) -> Duals:
    """Problem by problem, and within each pair by pair."""
    pairs, problems = class_pairs(n_classes), np.arange(len(costs), dtype="i4")
    lines = (n_classes - 1) * problems[:, None, None] + lines_of_pairs(n_classes)
    on_host = problems.repeat(len(pairs)), np.tile(pairs, (len(costs), 1)), lines.reshape(-1, 2)
    problem, classes, lines = (device.xp.asarray(np.ascontiguousarray(own)) for own in on_host)
    return Duals(problem, classes, lines, device.xp.ascontiguousarray(costs[problem], "f8"))


def _finish(device: Device, paths: Paths, projector_of: Callable[[int], Projector], dual: Array, step: Array) -> None:
    """Solve these steps of these duals' paths from ADMM's starts, and write the results into `paths`."""
    xp, machine, duals = device.xp, paths.machine, paths.duals
    problem, classes, costs = duals.problem[dual], duals.classes[dual], duals.costs[dual, step]
    hard = Problems(*(field[problem] for field in paths.problems))
    if machine.kind == PAIR:
        side = (hard.target == classes[:, :1]).astype("f4") - (hard.target == classes[:, 1:])
        hard = hard._replace(sign=hard.sign * side)
    starts = admm_starts(device, projector_of, hard, costs, machine.epsilon if machine.kind == REGRESSION else None)
    own_lines = xp.asarray(np.arange(len(dual), dtype="i4").repeat(2).reshape(-1, 2))
    again, effort = Duals(problem, classes, own_lines, costs[:, None].copy()), Effort(float(MOST_STEPS), False)
    finish = smo_paths(device, paths.problems, paths.gram, machine, again, starts, effort)
    paths.scores[dual, step], paths.converged[dual, step] = finish.scores[:, 0], finish.converged[:, 0]
    paths.intercepts[dual, step] = finish.intercepts[:, 0]
    if duals.costs.shape[1] == 1:
        fit, row = xp.nonzero(hard.sign)
        paths.coef[duals.lines[dual[fit], (hard.sign[fit, row] < 0).astype("i4")], row] = starts[fit, row]
