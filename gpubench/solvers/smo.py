"""The dual of a support vector machine, by sequential minimal optimisation along a path of rising costs.

Objective: maximise pull x sum(|coef|) - coef' K coef / 2, with coef between 0 and cost x sign, and its sum
kept as it starts. That is libsvm's C-SVC for pull 1, and its one-class machine for pull 0.
Pairs are chosen by second-order gain. Stops on libsvm's test: the gradient of any coefficient that may rise is
within TOLERANCE of any that may fall. The gradient is kept in float32, and the test is confirmed in float64.
"""

from typing import NamedTuple

from numpy import float32, float64, int32

from gpubench.solvers.device import Device, Problems
from gpubench.solvers.kernel import Kernel
from gpubench.solvers.team import (
    NOTHING,
    Array,
    Scalar,
    direction,
    index_of,
    lane,
    lanes,
    largest,
    ranked,
    sync,
    total,
    value_of,
)

TOLERANCE = float32(1e-3)
FLATTEST = float32(1e-6)  # of the diagonal: duplicate rows have no curvature, and would make SMO cycle
ZERO, TWO, TINY, FAR = float32(0), float32(2), float32(1e-30), float32(1e30)


class Paths(NamedTuple):
    problems: Problems
    kernels: Array  # float32 [matrices, all rows, training rows]
    costs: Array  # float64 [P, L], rising, padded with 0
    coef: Array  # float64 [P, rows]: a feasible start, overwritten
    budget: int  # steps allowed for each cost, per row; a path ends at the cost that uses them up, or a third of them
    pull: float
    scores: Array  # float32 [P, L, most asked]: margins
    converged: Array  # bool [P, L]


class Scratch(NamedTuple):
    by_row: Array  # float32 [slots, 4, rows]
    fitted: Array  # float64 [slots, rows]


class Dual(NamedTuple):
    """One team's view. Each lane alone writes its own rows."""

    kernel: Array
    sign: Array
    coef: Array
    gradient: Array
    diagonal: Array
    rise_block: Array  # 0 where a coefficient may rise, else FAR
    fall_block: Array
    fitted: Array  # K coef


def smo_paths(
    device: Device, problems: Problems, kernels: Array, costs: Array, coef: Array, budget: int, pull: float
) -> Paths:
    xp, (count, rows) = device.xp, problems.sign.shape
    scores = xp.zeros((*costs.shape, problems.asked.shape[1]), "f4")
    paths = Paths(problems, kernels, costs, coef, budget, pull, scores, xp.zeros(costs.shape, bool))
    device.launch(KERNEL, count, paths, lambda n: Scratch(xp.empty((n, 4, rows), "f4"), xp.empty((n, rows), "f8")))
    return paths


def solve_path(task: int, slot: int, paths: Paths, scratch: Scratch) -> None:
    problems, costs, work = paths.problems, paths.costs[task], scratch.by_row[slot]
    kernel, sign = paths.kernels[problems.matrix[task]], problems.sign[task, : problems.rows[task]]
    dual = Dual(kernel, sign, paths.coef[task], work[0], work[1], work[2], work[3], scratch.fitted[slot])
    for row in range(lane(), len(sign), lanes()):
        dual.diagonal[row] = kernel[row, row]
    refit(dual)
    for k in range(len(costs)):
        if costs[k] == 0:
            break
        if k > 0:
            stretch(dual, costs[k - 1], costs[k])
        budget = paths.budget * len(sign)
        intercept, converged, unspent = maximise(dual, costs[k], paths.pull, budget)
        score(dual, intercept, problems.asked[task, : problems.asked_count[task]], paths.scores[task, k])
        if lane() == 0:
            paths.converged[task, k] = converged
        if 3 * unspent < 2 * budget:  # the next cost would take several times as many
            break


def refit(dual: Dual) -> None:
    """Recompute K coef in float64."""
    for row in range(lane(), len(dual.sign), lanes()):
        dual.fitted[row] = 0
    sync()
    for other in range(len(dual.sign)):
        coef, similarity = dual.coef[other], dual.kernel[other]
        if coef != 0:
            for row in range(lane(), len(dual.sign), lanes()):
                dual.fitted[row] += coef * similarity[row]
    sync()


def stretch(dual: Dual, old_cost: Scalar, cost: Scalar) -> None:
    """Scale the last solution up with the cost where that is the better start, as it is for noisy labels."""
    linear, quadratic = 0.0, 0.0
    for row in range(lane(), len(dual.sign), lanes()):
        linear += abs(dual.coef[row])
        quadratic += dual.fitted[row] * dual.coef[row]
    factor = cost / old_cost
    if total(linear) > total(quadratic) * (factor + 1) / 2:
        for row in range(lane(), len(dual.sign), lanes()):
            at_bound = dual.coef[row] == old_cost * dual.sign[row]
            dual.coef[row] = cost * dual.sign[row] if at_bound else dual.coef[row] * factor
            dual.fitted[row] *= factor


def maximise(dual: Dual, cost: Scalar, pull: Scalar, budget: Scalar) -> tuple[Scalar, bool, Scalar]:
    """Returns the intercept, whether the test was met, and what is left of the budget."""
    while True:
        for row in range(lane(), len(dual.sign), lanes()):
            dual.gradient[row] = pull * direction(dual.sign[row]) - dual.fitted[row]
            mark_room(dual, row, cost)
        steps, intercept, gap = take_steps(dual, cost, budget)
        if steps == 0:
            return intercept, gap < TOLERANCE, budget
        budget -= steps
        refit(dual)


def take_steps(dual: Dual, cost: Scalar, budget: Scalar) -> tuple[int, Scalar, Scalar]:
    steps, i, j, move, goal = 0, 0, 0, ZERO, TOLERANCE
    while True:
        steepest = update_gradient(dual, i, j, move)
        i, top = index_of(steepest), value_of(steepest)
        j, gap = choose_partner(dual, i, top)
        if gap < goal or steps >= budget:
            return steps, top - gap / TWO, gap
        move = move_pair(dual, i, j, cost, top)
        steps, goal = steps + 1, float32(0.9) * TOLERANCE  # room for the float32 gradient's drift


def update_gradient(dual: Dual, i: Scalar, j: Scalar, move: Scalar) -> Scalar:
    """Apply the last move. Returns the steepest coefficient that may rise, ranked."""
    risen, fallen, best = dual.kernel[i], dual.kernel[j], NOTHING
    for row in range(lane(), len(dual.sign), lanes()):
        gradient = dual.gradient[row] - move * (risen[row] - fallen[row])
        dual.gradient[row] = gradient
        best = max(best, ranked(gradient - dual.rise_block[row], row))
    return largest(best)


def choose_partner(dual: Dual, i: Scalar, top: Scalar) -> tuple[Scalar, Scalar]:
    """The coefficient whose fall, with the rise of `i`, gains most; and the widest gap in gradient."""
    similarity, own, best, widest = dual.kernel[i], dual.diagonal[i], NOTHING, int32(0)
    for row in range(lane(), len(dual.sign), lanes()):
        gap = max(top - (dual.gradient[row] + dual.fall_block[row]), ZERO)
        gain = gap * gap / curvature(own + dual.diagonal[row], similarity[row])
        best = max(best, ranked(gain, row))
        widest = max(widest, float32(gap).view(int32))  # floats from 0 up sort as their bits do
    return index_of(largest(best)), int32(largest(widest)).view(float32)


def curvature(diagonals: Scalar, similarity: Scalar) -> Scalar:
    return max(diagonals - TWO * similarity, FLATTEST * diagonals + TINY)


def move_pair(dual: Dual, i: Scalar, j: Scalar, cost: Scalar, top: Scalar) -> Scalar:
    upper, lower = max(cost * dual.sign[i], 0.0), min(cost * dual.sign[j], 0.0)
    room_i, room_j = upper - dual.coef[i], dual.coef[j] - lower
    best = (top - dual.gradient[j]) / curvature(dual.diagonal[i] + dual.diagonal[j], dual.kernel[i, j])
    move = min(float64(best), room_i, room_j)
    sync()
    if i % lanes() == lane():
        dual.coef[i] = upper if move == room_i else dual.coef[i] + move
        mark_room(dual, i, cost)
    if j % lanes() == lane():
        dual.coef[j] = lower if move == room_j else dual.coef[j] - move
        mark_room(dual, j, cost)
    return float32(move)


def mark_room(dual: Dual, row: Scalar, cost: Scalar) -> None:
    bound = cost * dual.sign[row]
    dual.rise_block[row] = ZERO if dual.coef[row] < max(bound, 0.0) else FAR
    dual.fall_block[row] = ZERO if dual.coef[row] > min(bound, 0.0) else FAR


def score(dual: Dual, intercept: Scalar, asked: Array, scores: Array) -> None:
    for q in range(len(asked)):
        if asked[q] >= len(dual.sign):
            similarity, margin = dual.kernel[asked[q]], 0.0
            for row in range(lane(), len(dual.sign), lanes()):
                margin += dual.coef[row] * similarity[row]
            margin = total(margin)
        else:
            margin = dual.fitted[asked[q]]
        if lane() == 0:
            scores[q] = margin + intercept
    sync()


KERNEL = Kernel("smo", solve_path, cuda_lanes=256)
