"""L1-penalised logistic regression along a path of lambdas.

Objective: weighted mean log-loss + lambda x sum(penalty[f] x |beta[f]|), with a free intercept.
Method: proximal Newton with a line search. Each quadratic model is minimised by coordinate descent with momentum,
on a working set that the strong rule proposes and a pass over all features confirms.
Stops when no feature breaks its optimality (KKT) condition by more than TOLERANCE times its own penalty.
"""

import math
from typing import NamedTuple

from numpy import float32, float64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    Array,
    Scalar,
    direction,
    lane,
    largest,
    logistic,
    mine,
    mine_interleaved,
    sync,
    total,
)
from gpubench.solvers.problems import Problems, Solved

TOLERANCE = 1e-3
RESOLUTION = 2e-7  # of a float32 gradient
FORCING = 0.1  # how far one Newton step reduces the violation
STRIDE = 0.7  # a longer step along the path is taken in parts, so that each starts warm
NEWTON_STEPS = 100
SWEEPS = 300
HALVINGS = 25
LEAST_WEIGHT = float32(1e-7)
ZERO, ONE = float32(0), float32(1)


class Paths(NamedTuple):
    problems: Problems
    columns: Array  # int8 or float32 [matrices, features, all rows]
    penalty: Array  # float32 [matrices, features]
    lambdas: Array  # float64 [P, L], falling, padded with 0
    scores: Array  # float32 [P, L, test rows]: log-odds
    converged: Array  # bool [P, L]
    intercepts: Array  # float64 [P, L]
    keep: bool  # whether to fill `coef`
    coef: Array  # float32 [P, features], at the end of each path


class Scratch(NamedTuple):
    by_row: Array  # float32 [slots, 5, rows]
    by_feature: Array  # float32 [slots, 6, features]
    working: Array  # uint32 [slots, features]


class Fit(NamedTuple):
    """One team's view. Each lane alone touches its own rows; lane 0 alone writes what is kept by feature."""

    columns: Array
    penalty: Array
    sign: Array
    eta: Array  # log-odds at `accepted`
    trial_eta: Array  # log-odds at `beta`
    weight: Array  # the quadratic model's curvature
    residual: Array  # minus its gradient, with the best intercept
    last_residual: Array  # a sweep ago
    beta: Array
    last_beta: Array  # a sweep ago
    accepted: Array  # at the last Newton step
    slope: Array  # minus the loss's gradient
    centre: Array  # a column's mean under `weight`
    curvature: Array
    working: Array


def lasso_paths(
    device: Device, problems: Problems, columns: Array, penalty: Array, lambdas: Array, keep: bool
) -> Solved:
    """With `keep`, the weights are the coefficients, and the state is the first problem's and its intercept."""
    xp, (count, rows), features = device.xp, problems.sign.shape, penalty.shape[1]
    scores, coef = (
        xp.zeros((*lambdas.shape, problems.test_index.shape[1]), "f4"),
        xp.zeros((count, features) if keep else (1, 1), "f4"),
    )
    ends = xp.zeros(lambdas.shape, bool), xp.zeros(lambdas.shape), keep, coef
    paths = Paths(problems, columns, penalty, lambdas, scores, *ends)

    def scratch(slots: int) -> Scratch:
        by_row, by_feature = device.aligned((slots, 5, rows), "f4"), xp.empty((slots, 6, features), "f4")
        return Scratch(by_row, by_feature, xp.empty((slots, features), "u4"))

    device.launch(KERNEL, count, paths, scratch)
    return Solved(scores, paths.converged, (coef[0], paths.intercepts[0, :1]), coef)


def solve_path(task: int, slot: int, paths: Paths, scratch: Scratch) -> None:
    problems, lambdas = paths.problems, paths.lambdas[task]
    matrix, r, f = problems.matrix[task], scratch.by_row[slot], scratch.by_feature[slot]
    fit = Fit(
        paths.columns[matrix], paths.penalty[matrix, : problems.n_features[task]],
        problems.sign[task, : problems.n_train[task]],
        r[0], r[1], r[2], r[3], r[4], f[0], f[1], f[2], f[3], f[4], f[5], scratch.working[slot],
    )  # fmt: skip
    intercept, share = start(fit)
    strength, converged = emptying_strength(fit, share), True
    for k in range(len(lambdas)):
        if lambdas[k] == 0:
            break
        while strength > lambdas[k]:
            last, strength = strength, max(lambdas[k], STRIDE * strength)
            intercept, converged = minimise(fit, 2 * strength - last, strength, intercept, share)
        score(fit, intercept, problems.test_index[task, : problems.n_test[task]], paths.scores[task, k])
        if lane() == 0:
            paths.converged[task, k], paths.intercepts[task, k] = converged, intercept
    if paths.keep:
        sync()
        for feature in mine(len(fit.penalty)):
            paths.coef[task, feature] = fit.beta[feature]


def start(fit: Fit) -> tuple[Scalar, Scalar]:
    """The model with no features. Returns its intercept, and one row's share of the loss."""
    positives, negatives = 0.0, 0.0
    for row in mine(len(fit.sign)):
        positives += max(fit.sign[row], 0.0)
        negatives += max(-fit.sign[row], 0.0)
    intercept, share = math.log(total(positives) / total(negatives)), float32(1 / total(positives + negatives))
    for row in mine(len(fit.sign)):
        fit.eta[row] = intercept
    for f in mine(len(fit.penalty)):
        fit.beta[f], fit.accepted[f], fit.centre[f], fit.slope[f] = ZERO, ZERO, ZERO, ZERO
    sync()
    return intercept, share


def emptying_strength(fit: Fit, share: Scalar) -> Scalar:
    """The least lambda that keeps no feature."""
    linearise(fit, share)
    measure_the_rest(fit, 1.0)
    strength = 0.0
    for f in range(len(fit.penalty)):
        strength = max(strength, abs(fit.slope[f]) / fit.penalty[f])
    return strength


def choose_working_set(fit: Fit, cut: Scalar) -> int:
    """List the features in the model, and those whose slope reaches `cut`."""
    size = 0
    if lane() == 0:
        for f in range(len(fit.penalty)):
            if fit.beta[f] != 0 or abs(fit.slope[f]) > cut * fit.penalty[f]:
                fit.working[size] = f
                size += 1
    return largest(size)


def minimise(fit: Fit, cut: Scalar, strength: Scalar, intercept: Scalar, share: Scalar) -> tuple[Scalar, bool]:
    size = choose_working_set(fit, cut)
    objective = log_loss(fit, fit.eta) * share + strength * norm(fit, size)
    for _ in range(NEWTON_STEPS):
        shift, weight = linearise(fit, share)
        violation = max(measure_working_set(fit, size, strength, weight), abs(shift) / TOLERANCE)
        if violation <= 1:
            if measure_the_rest(fit, strength) <= 1:
                return intercept, True
            size = choose_working_set(fit, 0.98 * strength)
            continue
        descend(fit, size, strength, max(FORCING * violation, 0.5))
        intercept, objective = line_search(fit, size, strength, intercept, shift, share, objective)
    return intercept, False


def linearise(fit: Fit, share: Scalar) -> tuple[Scalar, Scalar]:
    """Set up the quadratic model at `eta`. Returns the intercept's Newton step, and the total weight."""
    residual, weight = 0.0, 0.0
    for row in mine(len(fit.sign)):
        sign = fit.sign[row]
        wrong = logistic(-direction(sign) * fit.eta[row])
        fit.residual[row] = share * sign * wrong
        fit.weight[row] = share * abs(sign) * max(wrong * (ONE - wrong), LEAST_WEIGHT)
        residual += fit.residual[row]
        weight += fit.weight[row]
    weight = total(weight)
    shift = total(residual) / weight
    for row in mine(len(fit.sign)):
        fit.residual[row] -= float32(shift) * fit.weight[row]
    return shift, weight


def excess(slope: Scalar, beta: Scalar, penalty: Scalar) -> Scalar:
    """How far a feature is from optimal, in tolerances."""
    gap = abs(slope) - penalty if beta == 0 else abs(slope - math.copysign(penalty, beta))
    return gap / max(TOLERANCE * penalty, RESOLUTION)


def measure_working_set(fit: Fit, size: int, strength: Scalar, weight: Scalar) -> Scalar:
    worst = 0.0
    for place in range(size):
        f = fit.working[place]
        column, slope, first, second = fit.columns[f], ZERO, ZERO, ZERO
        for row in mine_interleaved(len(fit.sign)):
            x = float32(column[row])
            slope += x * fit.residual[row]
            first += x * fit.weight[row]
            second += x * x * fit.weight[row]
        gradient, mean, square = total(slope), total(first) / weight, total(second)
        worst = max(worst, excess(gradient, fit.beta[f], strength * fit.penalty[f]))
        if lane() == 0:
            fit.slope[f], fit.centre[f] = gradient, mean
            fit.curvature[f] = max(square - mean * mean * weight, 1e-5 * square, 1e-30)
    sync()
    return worst


def measure_the_rest(fit: Fit, strength: Scalar) -> Scalar:
    worst = 0.0
    for f in range(len(fit.penalty)):
        if fit.beta[f] == 0:
            slope = slope_of(fit, f)
            worst = max(worst, excess(slope, ZERO, strength * fit.penalty[f]))
            if lane() == 0:
                fit.slope[f] = slope
    sync()
    return worst


def slope_of(fit: Fit, f: Scalar) -> Scalar:
    column, centre, slope = fit.columns[f], fit.centre[f], ZERO
    for row in mine_interleaved(len(fit.sign)):
        slope += (float32(column[row]) - centre) * fit.residual[row]
    return total(slope)


def descend(fit: Fit, size: int, strength: Scalar, goal: Scalar) -> None:
    """Minimise the quadratic model, with Nesterov's momentum between sweeps, restarted when it stops helping."""
    run, last = 0, math.inf
    for number in range(SWEEPS):
        extrapolate(fit, size, float32(run / (run + 3)))
        worst = sweep(fit, size, strength, number % 4 == 0)
        if worst <= goal:
            return
        value = model_value(fit, size, strength)
        run, last = run + 1 if value < last else 0, value


def extrapolate(fit: Fit, size: int, momentum: Scalar) -> None:
    for row in mine(len(fit.sign)):
        now = fit.residual[row]
        if momentum > 0:
            fit.residual[row] = now + momentum * (now - fit.last_residual[row])
        fit.last_residual[row] = now
    for place in mine(size):
        f = fit.working[place]
        now = fit.beta[f]
        if momentum > 0:
            fit.beta[f] = now + momentum * (now - fit.last_beta[f])
        fit.last_beta[f] = now
    sync()


def sweep(fit: Fit, size: int, strength: Scalar, whole: bool) -> Scalar:
    """One pass of coordinate descent. Returns the worst violation met.

    Columns are centred under the weights, which keeps the intercept optimal.
    """
    worst = 0.0
    for place in range(size):
        f = fit.working[place]
        old, curvature, penalty = fit.beta[f], fit.curvature[f], strength * fit.penalty[f]
        if old == 0 and not whole:
            continue
        slope = slope_of(fit, f)
        worst = max(worst, excess(slope, old, penalty))
        target = slope + curvature * old
        new = float32(math.copysign(max(abs(target) - penalty, 0.0), target) / curvature)
        if new != old:
            column, step, centre = fit.columns[f], new - old, fit.centre[f]
            for row in mine_interleaved(len(fit.sign)):
                fit.residual[row] -= step * fit.weight[row] * (float32(column[row]) - centre)
            if lane() == 0:
                fit.beta[f] = new
    sync()
    return worst


def model_value(fit: Fit, size: int, strength: Scalar) -> Scalar:
    """The quadratic model, up to a constant."""
    value = 0.0
    for row in mine_interleaved(len(fit.sign)):
        residual = float64(fit.residual[row])
        value += residual * residual / max(fit.weight[row], 1e-30)
    return total(value) / 2 + strength * norm(fit, size)


def line_search(
    fit: Fit, size: int, strength: Scalar, intercept: Scalar, shift: Scalar, share: Scalar, objective: Scalar
) -> tuple[Scalar, Scalar]:
    """Halve the step from `accepted` to `beta` until the objective does not rise. Returns intercept and objective."""
    centring = 0.0
    for place in mine(size):
        f = fit.working[place]
        centring += float64(fit.beta[f] - fit.accepted[f]) * fit.centre[f]
    shift -= total(centring)
    for row in mine(len(fit.sign)):
        fit.trial_eta[row] = fit.eta[row] + float32(shift)
    for place in range(size):
        f = fit.working[place]
        column, step = fit.columns[f], fit.beta[f] - fit.accepted[f]
        if step != 0:
            for row in mine_interleaved(len(fit.sign)):
                fit.trial_eta[row] += step * float32(column[row])
    value = objective
    for _ in range(HALVINGS):
        value = log_loss(fit, fit.trial_eta) * share + strength * norm(fit, size)
        if value <= objective * (1 + 1e-6):
            break
        shift /= 2
        for row in mine(len(fit.sign)):
            fit.trial_eta[row] = (fit.trial_eta[row] + fit.eta[row]) / 2
        for place in mine(size):
            f = fit.working[place]
            fit.beta[f] = (fit.beta[f] + fit.accepted[f]) / 2
    for row in mine(len(fit.sign)):
        fit.eta[row] = fit.trial_eta[row]
    for place in mine(size):
        fit.accepted[fit.working[place]] = fit.beta[fit.working[place]]
    sync()
    return intercept + shift, value


def log_loss(fit: Fit, eta: Array) -> Scalar:
    loss = 0.0
    for row in mine(len(fit.sign)):
        if fit.sign[row] != 0:
            margin = direction(fit.sign[row]) * eta[row]
            loss += abs(fit.sign[row]) * (max(-margin, ZERO) + math.log1p(math.exp(-abs(margin))))
    return total(loss)


def norm(fit: Fit, size: int) -> Scalar:
    value = 0.0
    for place in mine(size):
        f = fit.working[place]
        value += float64(abs(fit.beta[f])) * fit.penalty[f]
    return total(value)


def score(fit: Fit, intercept: Scalar, test_index: Array, scores: Array) -> None:
    for q in mine(len(test_index)):
        scores[q] = intercept
    for f in range(len(fit.penalty)):
        column, beta = fit.columns[f], fit.beta[f]
        if beta != 0:
            for q in mine(len(test_index)):
                scores[q] += beta * float32(column[test_index[q]])


KERNEL = Kernel("lasso", solve_path, cuda_lanes=128, cuda_turns=6)
