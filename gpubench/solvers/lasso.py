"""The Lasso along a path of lambdas: for two classes, many classes or a trait.

Objective: the weighted mean loss + lambda x sum(penalty[f] x |beta[k, f]|), with a free intercept for each output k.
Method: proximal Newton with a line search. Slopes are watched for the features that the strong rule proposes, and a
pass over the others confirms the solution.
Stops when no feature breaks its optimality (KKT) condition by more than a tolerance times its own penalty.
"""

import math
from typing import NamedTuple

from numpy import float32, float64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, Scalar, lane, largest, mine, ranked, sync, total, value_of
from gpubench.solvers.lasso_descent import BLOCK_FIELDS, descend, fit_intercept
from gpubench.solvers.lasso_fit import BLOCK, ONE, ZERO, Fit, add_columns, block_at, excess, list_features, slopes_of
from gpubench.solvers.lasso_losses import linearise, null_score
from gpubench.solvers.problems import Problems, Solved

FORCING = 0.1  # how far one Newton step reduces the violation
ENTRY = float32(0.98)  # of its penalty: a steeper feature joins the descent
STRIDE = 0.7  # a longer step along the path is taken in parts, so that each starts warm
NEWTON_STEPS = 100
HALVINGS = 25
NEVER_STEEP = float32(1e30)  # above any slope
LANES = 128  # of a team on CUDA
BY_ROW, BY_FEATURE = 6, 4  # lines of scratch for each output


class Objective(NamedTuple):
    loss: int  # one of `lasso_losses`
    n_outputs: int
    tolerance: float


class Paths(NamedTuple):
    problems: Problems
    objective: Objective
    columns: Array  # int8 or float32 [matrices, features, all rows]
    penalty: Array  # float32 [matrices, features]
    lambdas: Array  # float64 [P, L], falling, padded with 0
    scores: Array  # float32 [P, L, test rows, outputs]
    converged: Array  # bool [P, L]
    intercepts: Array  # float64 [P, outputs], at the end of each path
    keep: bool  # whether to fill `coef`
    coef: Array  # float32 [P, outputs, features], at the end of each path


class Scratch(NamedTuple):
    """The arrays of `Fit`, each with a first axis for the slots."""

    by_row: Array  # float32 [slots, BY_ROW, outputs, rows]
    shared_by_outputs: Array  # float32 [slots, 2, rows]
    by_feature: Array  # float32 [slots, BY_FEATURE, outputs, features]
    listed: Array
    blocks: Array
    n_listed: Array
    by_lane: Array


def lasso_paths(
    device: Device, problems: Problems, objective: Objective, columns: Array, penalty: Array, lambdas: Array, keep: bool
) -> Solved:
    """With `keep`, the weights are the coefficients, and the state is the first problem's and its intercepts."""
    xp, count, outputs, (_, features, rows) = device.xp, len(lambdas), objective.n_outputs, columns.shape
    scores = xp.zeros((*lambdas.shape, problems.test_index.shape[1], outputs), "f4")
    coef = xp.zeros((count, outputs, features) if keep else (1, 1, 1), "f4")
    ends = xp.zeros(lambdas.shape, bool), xp.zeros((count, outputs)), keep, coef
    paths = Paths(problems, objective, columns, penalty, lambdas, scores, *ends)

    def scratch(slots: int) -> Scratch:
        places = features + BLOCK
        return Scratch(
            device.aligned((slots, BY_ROW, outputs, rows), "f4"),
            device.aligned((slots, 2, rows), "f4"),
            xp.empty((slots, BY_FEATURE, outputs, places), "f4"),
            xp.empty((slots, outputs, places), "u4"),
            xp.empty((slots, outputs, places, BLOCK_FIELDS), "f4"),
            xp.empty((slots, outputs), "i4"),
            xp.empty((slots, LANES), "i4"),
        )

    device.launch(KERNEL, count, paths, scratch)
    return Solved(scores, paths.converged, (coef[0], paths.intercepts[0]), coef)


def scratch_bytes(rows: int, features: int, outputs: int) -> int:
    """For one team, and so at most for one problem."""
    return 4 * outputs * ((BY_ROW + 2) * rows + (BY_FEATURE + 1 + BLOCK_FIELDS) * features)


def solve_path(task: int, slot: int, paths: Paths, scratch: Scratch) -> None:
    problems, lambdas, objective = paths.problems, paths.lambdas[task], paths.objective
    matrix, r, f = problems.matrix[task], scratch.by_row[slot], scratch.by_feature[slot]
    fit = Fit(
        objective.loss, float32(objective.tolerance), paths.columns[matrix],
        paths.penalty[matrix, : problems.n_features[task]], problems.sign[task, : problems.n_train[task]],
        problems.target[task], r[0], r[1], r[2], r[3], r[4], r[5],
        scratch.shared_by_outputs[slot, 0], scratch.shared_by_outputs[slot, 1], f[0], f[1],
        scratch.listed[slot], f[2], f[3], scratch.blocks[slot], scratch.n_listed[slot], scratch.by_lane[slot],
    )  # fmt: skip
    unit = start(fit)
    loss, strength, converged = linearise(fit, ZERO, unit), float64(NEVER_STEEP), True
    for step in range(len(lambdas)):
        if lambdas[step] == 0:
            break
        while strength > lambdas[step]:
            # The first turn is at so large a lambda that it only measures the slopes, which tell where the path starts.
            last, strength = strength, max(lambdas[step], STRIDE * strength)
            loss, converged = minimise(fit, float32(2 * strength - last), float32(strength), unit, loss)
            if last == NEVER_STEEP:
                strength = emptying_strength(fit)
        test_index = problems.test_index[task, : problems.n_test[task]]
        score(fit, problems.n_rows[task], test_index, paths.scores[task, step], paths.intercepts[task])
        if lane() == 0:
            paths.converged[task, step] = converged
    if paths.keep:
        for k in range(len(fit.eta)):
            for feature in mine(len(fit.penalty)):
                paths.coef[task, k, feature] = fit.beta[k, feature]


def start(fit: Fit) -> Scalar:
    """The model with no features. Returns one row's share of the loss."""
    whole = 0.0
    for row in mine(len(fit.sign)):
        whole += abs(fit.sign[row])
    for k in range(len(fit.eta)):
        intercept = null_score(fit, k)
        for row in mine(len(fit.sign)):
            fit.eta[k, row], fit.change[k, row] = intercept, ZERO
        for f in mine(len(fit.penalty)):
            fit.beta[k, f], fit.slope[k, f] = ZERO, ZERO
    return float32(1 / total(whole))


def emptying_strength(fit: Fit) -> Scalar:
    """The least lambda that keeps no feature."""
    steepest = ZERO
    for k in range(len(fit.eta)):
        for f in mine(len(fit.penalty)):
            steepest = max(steepest, abs(fit.slope[k, f]) / fit.penalty[f])
    return float64(value_of(largest(ranked(steepest, 0))))


def rebuild_scores(fit: Fit, k: Scalar, rows: Scalar) -> Scalar:
    """Work out `eta` from `beta` afresh, which also undoes any drift. Returns the intercept, which keeps its mean."""
    eta, beta, listed, weight, fresh = fit.eta[k], fit.beta[k], fit.listed[k], fit.weight[k], fit.spare
    for row in mine(rows):
        fresh[row] = ZERO
    size = list_features(fit, k, NEVER_STEEP, True)
    for first in range(0, size, BLOCK):
        factors = (
            beta[listed[first]],
            beta[listed[first + 1]] * float32(first + 1 < size),
            beta[listed[first + 2]] * float32(first + 2 < size),
            beta[listed[first + 3]] * float32(first + 3 < size),
        )
        add_columns(block_at(fit.columns, listed, first), factors, ZERO, fresh, rows)
    gap, whole = 0.0, 0.0
    for row in mine(len(fit.sign)):
        gap += weight[row] * (eta[row] - fresh[row])
        whole += weight[row]
    intercept = total(gap) / total(whole)
    for row in mine(rows):
        eta[row] = fresh[row] + float32(intercept)
    return intercept


def minimise(fit: Fit, cut: Scalar, strength: Scalar, unit: Scalar, loss: Scalar) -> tuple[Scalar, bool]:
    """Returns the new loss, and whether it converged. `cut` is the strong rule's."""
    goal: Scalar = math.inf
    for _ in range(NEWTON_STEPS):
        violation, tier = ZERO, 0
        while violation <= 1 and tier < 2:  # the strong features, and once they are optimal the others
            violation, tier = measure_slopes(fit, cut, tier == 0, strength), tier + 1
        if violation <= 1:
            return loss, True
        for k in range(len(fit.eta)):
            list_features(fit, k, ENTRY * strength, True)
        # A sweep sees each violation before the later steps add to it, so a goal that was not enough is tightened.
        goal = max(FORCING * violation, min(0.8, 0.6 * goal))
        descend(fit, strength, unit, goal)
        loss = line_search(fit, strength, unit, loss)
    return loss, False


def measure_slopes(fit: Fit, cut: Scalar, strong: bool, strength: Scalar) -> Scalar:
    """Of the strong features, or of the others, with the best intercept. Returns the worst violation."""
    worst = ZERO
    for k in range(len(fit.eta)):
        listed, slope = fit.listed[k], fit.slope[k]
        residual, weight, change = fit.residual[k], fit.weight[k], fit.change[k]
        for row in mine(len(fit.sign)):
            change[row] = ZERO
        worst = max(worst, abs(fit_intercept(residual, weight, change, len(fit.sign))) / fit.tolerance)
        size = list_features(fit, k, cut, strong)
        for first in range(0, size, BLOCK):
            slopes = slopes_of(block_at(fit.columns, listed, first), residual, weight, change, len(fit.sign))
            if lane() == 0:
                for j in range(BLOCK):
                    slope[listed[first + j]] = slopes[j]
        sync()
        for place in mine(size):
            f = listed[place]
            worst = max(worst, excess(slope[f], fit.beta[k, f], strength * fit.penalty[f], fit.tolerance))
    return value_of(largest(ranked(worst, 0)))


def line_search(fit: Fit, strength: Scalar, unit: Scalar, loss: Scalar) -> Scalar:
    """Halve the step from `beta` to `trial` until the objective does not rise, and take it. Returns the new loss."""
    limit, step = (loss + strength * norm(fit, ZERO)) * (1 + 1e-6) + 1e-7, float32(2)
    for _ in range(HALVINGS):
        step /= float32(2)
        loss = linearise(fit, step, unit)
        if loss + strength * norm(fit, step) <= limit:
            break
    for k in range(len(fit.eta)):
        eta, change = fit.eta[k], fit.change[k]
        for row in mine(len(fit.sign)):
            eta[row] += step * change[row]
        for place in mine(fit.n_listed[k]):
            fit.beta[k, fit.listed[k, place]] = partway(fit, k, place, step)
    sync()
    return loss


def partway(fit: Fit, k: Scalar, place: Scalar, step: Scalar) -> Scalar:
    return (ONE - step) * fit.beta[k, fit.listed[k, place]] + step * fit.trial[k, place]


def norm(fit: Fit, step: Scalar) -> Scalar:
    value = 0.0
    for k in range(len(fit.eta)):
        for place in mine(fit.n_listed[k]):
            value += float64(abs(partway(fit, k, place, step))) * fit.penalty[fit.listed[k, place]]
    return total(value)


def score(fit: Fit, rows: Scalar, test_index: Array, scores: Array, intercepts: Array) -> None:
    """The loss fixes many classes' scores only up to a number that is added to all, so their mean is taken out."""
    outputs = len(fit.eta)
    for k in range(outputs):
        intercept = rebuild_scores(fit, k, rows)
        if lane() == 0:
            intercepts[k] = intercept
    sync()
    for q in mine(len(test_index)):
        row, mean = test_index[q], ZERO
        for k in range(outputs if outputs > 1 else 0):
            mean += fit.eta[k, row] / float32(outputs)
        for k in range(outputs):
            scores[q, k] = fit.eta[k, row] - mean
    sync()


KERNEL = Kernel("lasso", solve_path, LANES, cuda_turns=3, inline_calls=True)
