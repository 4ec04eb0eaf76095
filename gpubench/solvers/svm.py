"""Support vector machines: SMO where it is quick, and SMO from an ADMM start where it is not."""

from collections.abc import Callable
from functools import partial

from gpubench._utils.threads import blocks
from gpubench.solvers.admm import admm_starts
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.gram import Gram
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.projector import Projector
from gpubench.solvers.smo import smo_paths

MOST_STEPS = 2000  # for each row


def svm_paths(
    projector_of: Callable[[Gram, int], Projector],
    patience: int,
    device: Device,
    gram: Gram,
    problems: Problems,
    costs: Array,
) -> Solved:
    """Margins for rising costs [P, L], padded with 0. For paths of one cost, the weights are the dual coefficients,
    and the state is the first problem's and its intercept.

    ADMM needs the whole kernel, so a kernel on demand is for paths of one cost.
    """
    xp = device.xp
    patience = MOST_STEPS if gram.on_demand else patience
    paths = smo_paths(device, problems, gram, costs, xp.zeros(problems.sign.shape, "f8"), patience, 1.0)
    problem, step = xp.nonzero((costs > 0) & ~paths.converged)
    if len(problem) and not gram.on_demand:
        hard, hard_costs = Problems(*(field[problem] for field in problems)), costs[problem, step]
        starts = admm_starts(device, partial(projector_of, gram), hard, hard_costs)
        finish = smo_paths(device, hard, gram, hard_costs[:, None].copy(), starts, MOST_STEPS, 1.0)
        paths.scores[problem, step], paths.converged[problem, step] = finish.scores[:, 0], finish.converged[:, 0]
        paths.coef[problem], paths.intercepts[problem, step] = finish.coef, finish.intercepts[:, 0]
    return Solved(paths.scores, paths.converged, (paths.coef[0], paths.intercepts[0, :1]), paths.coef)


def one_class_scores(device: Device, gram: Gram, problems: Problems, nus: Array) -> Solved:
    """As `svm_paths`, for libsvm's one-class machine on the positive rows: coefficients in [0, 1] sum to nu x rows."""
    xp, positive = device.xp, problems.sign > 0
    scores, converged = xp.zeros((*nus.shape, problems.test_index.shape[1]), "f4"), xp.zeros(nus.shape, bool)
    positives, start = problems._replace(sign=positive.astype("f4")), xp.empty(positive.shape)

    def fill_first_rows(nu: Array, own: slice) -> None:
        so_far = xp.cumsum(positive[own], axis=1, dtype="i4")
        start[own] = xp.clip(nu[own] * so_far[:, -1:] - (so_far - 1), 0, 1) * positive[own]

    for step in range(nus.shape[1]):
        nu = nus[:, step, None]
        device.each(partial(fill_first_rows, nu), blocks(len(start), -(-device.tile // start.shape[1])))
        paths = smo_paths(device, positives, gram, (nu > 0).astype("f8"), start, MOST_STEPS, 0.0)
        scores[:, step], converged[:, step] = paths.scores[:, 0], paths.converged[:, 0]
    return Solved(scores, converged, (paths.coef[0], paths.intercepts[0]))
