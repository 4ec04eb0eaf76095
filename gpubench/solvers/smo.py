"""The dual of a support vector machine, by sequential minimal optimisation along a path of rising costs.

Objective: maximise linear_term x sum(|coef|) - coef' K coef / 2, with coef between 0 and cost x sign, and a fixed sum.
With a linear term of 1 and a sum of 0 that is libsvm's C-SVC. With 0, and the sum at the start, it is one-class SVM.
Pairs are chosen by second-order gain. Stops on libsvm's test: the gradient of any coefficient that may rise is
within TOLERANCE of any that may fall. The gradient is kept in float32, and the test is confirmed in float64.
"""

from typing import NamedTuple

from numpy import float32, float64, int32, int64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    NOTHING,
    Array,
    Scalar,
    direction,
    index_of,
    lane,
    lanes,
    largest,
    mine,
    mine_interleaved,
    ranked,
    sync,
    total,
    value_of,
)
from gpubench.solvers.gram import Cache, Gram, Rows, fetch, forget, row_cache
from gpubench.solvers.problems import Problems

TOLERANCE = float32(3e-4)  # libsvm's 1e-3 leaves errors above 0.05 in the margins of outlying rows
FLATTEST = float32(1e-6)  # of the diagonal: duplicate rows have no curvature, and would make SMO cycle
NEARLY = 0.999  # of a bound: float32 class weights do not cancel exactly
UNPINNED = int64(-1)  # typed, as Numba would compile `fetch` again for a literal
ZERO, TWO, TINY, FAR = float32(0), float32(2), float32(1e-30), float32(1e30)


class Paths(NamedTuple):
    problems: Problems
    gram: Gram
    costs: Array  # float64 [P, L], rising, padded with 0
    coef: Array  # float64 [P, rows]: a start within the box, overwritten
    budget: int  # steps allowed for each cost, per row; a path ends at the cost that uses them up, or a third of them
    linear_term: float
    scores: Array  # float32 [P, L, test rows]: margins
    converged: Array  # bool [P, L]
    intercepts: Array  # float64 [P, L]


class Scratch(NamedTuple):
    by_row: Array  # float32 [slots, 4, rows]
    fitted: Array  # float64 [slots, all rows]
    cache: Cache


class Dual(NamedTuple):
    """One team's view. Each lane alone writes its own rows."""

    rows: Rows
    sign: Array
    coef: Array
    gradient: Array
    diagonal: Array
    rise_block: Array  # 0 where a coefficient may rise, else FAR
    fall_block: Array
    fitted: Array  # K coef, for all rows


def smo_paths(
    device: Device, problems: Problems, gram: Gram, costs: Array, coef: Array, budget: int, linear_term: float
) -> Paths:
    xp, (count, rows) = device.xp, problems.sign.shape
    scores = xp.zeros((*costs.shape, problems.test_index.shape[1]), "f4")
    paths = Paths(
        problems, gram, costs, coef, budget, linear_term, scores, xp.zeros(costs.shape, bool), xp.zeros(costs.shape)
    )

    def scratch(slots: int) -> Scratch:
        by_row, fitted = device.aligned((slots, 4, rows), "f4"), device.aligned((slots, gram.values.shape[2]), "f8")
        return Scratch(by_row, fitted, row_cache(device, gram, slots, rows))

    device.launch(KERNEL, count, paths, scratch)
    return paths


def solve_path(task: int, slot: int, paths: Paths, scratch: Scratch) -> None:
    problems, costs, work, cache = paths.problems, paths.costs[task], scratch.by_row[slot], scratch.cache
    gram, matrix, sign = paths.gram, problems.matrix[task], problems.sign[task, : problems.n_train[task]]
    values, width = gram.values[matrix], problems.n_rows[task]
    kept, columns = cache.kept[slot] if gram.on_demand else values, values[: problems.n_features[task]]
    rows = Rows(kept, columns, gram.gamma[matrix], gram.on_demand, width, cache.place[slot], cache.owner[slot])
    dual = Dual(rows, sign, paths.coef[task], work[0], work[1], work[2], work[3], scratch.fitted[slot, :width])
    forget(rows)
    for row in mine(len(sign)):
        dual.diagonal[row] = float32(1) if gram.on_demand else values[row, row]
    if paths.linear_term:
        zero_the_sum(dual, costs[0])
    refit(dual)
    for k in range(len(costs)):
        if costs[k] == 0:
            break
        if k > 0:
            stretch(dual, costs[k - 1], costs[k])
        budget = paths.budget * len(sign)
        converged, unspent = maximise(dual, costs[k], paths.linear_term, budget)
        intercept = best_intercept(dual, costs[k])
        score(dual, intercept, problems.test_index[task, : problems.n_test[task]], paths.scores[task, k])
        if lane() == 0:
            paths.converged[task, k], paths.intercepts[task, k] = converged, intercept
        if 3 * unspent < 2 * budget:  # the next cost would take several times as many
            break


def zero_the_sum(dual: Dual, cost: Scalar) -> None:
    """Take any surplus from the coefficients inside the box, or from all if those have too little room."""
    surplus, inside, everywhere = 0.0, 0.0, 0.0
    for row in mine(len(dual.sign)):
        surplus += dual.coef[row]
    surplus = total(surplus)
    for row in mine(len(dual.sign)):
        inside += room(dual, row, cost, surplus, True)
        everywhere += room(dual, row, cost, surplus, False)
    inside, everywhere = total(inside), total(everywhere)
    if surplus != 0:
        enough = inside > abs(surplus)
        for row in mine(len(dual.sign)):
            dual.coef[row] -= surplus * room(dual, row, cost, surplus, enough) / (inside if enough else everywhere)


def room(dual: Dual, row: Scalar, cost: Scalar, surplus: Scalar, inside_only: bool) -> Scalar:
    bound = cost * dual.sign[row]
    above, under = max(bound, 0.0) - dual.coef[row], dual.coef[row] - min(bound, 0.0)
    return 0.0 if inside_only and min(above, under) <= 0 else (under if surplus > 0 else above)


def refit(dual: Dual) -> None:
    """Recompute K coef in float64."""
    for row in mine(len(dual.fitted)):
        dual.fitted[row] = 0
    sync()
    for other in range(len(dual.sign)):
        coef = dual.coef[other]
        if coef != 0:
            similarity = dual.rows.kept[fetch(dual.rows, other, UNPINNED)]
            for row in mine_interleaved(len(dual.fitted)):
                dual.fitted[row] += coef * similarity[row]
    sync()


def stretch(dual: Dual, old_cost: Scalar, cost: Scalar) -> None:
    """Scale the last solution up with the cost where that is the better start, as it is for noisy labels."""
    linear, quadratic = 0.0, 0.0
    for row in mine(len(dual.sign)):
        linear += abs(dual.coef[row])
        quadratic += dual.fitted[row] * dual.coef[row]
    factor = cost / old_cost
    if total(linear) > total(quadratic) * (factor + 1) / 2:
        for row in mine(len(dual.sign)):
            at_bound = dual.coef[row] == old_cost * dual.sign[row]
            dual.coef[row] = cost * dual.sign[row] if at_bound else dual.coef[row] * factor
        for row in mine(len(dual.fitted)):
            dual.fitted[row] *= factor


def maximise(dual: Dual, cost: Scalar, linear_term: Scalar, budget: Scalar) -> tuple[bool, Scalar]:
    """Returns whether the test was met, and what is left of the budget."""
    while True:
        for row in mine(len(dual.sign)):
            dual.gradient[row] = linear_term * direction(dual.sign[row]) - dual.fitted[row]
            mark_room(dual, row, cost)
        steps, gap = take_steps(dual, cost, budget)
        if steps == 0:
            return gap < TOLERANCE, budget
        budget -= steps
        refit(dual)


def take_steps(dual: Dual, cost: Scalar, budget: Scalar) -> tuple[int, Scalar]:
    steps, move, goal, kept = 0, ZERO, TOLERANCE, dual.rows.kept
    at_i = at_j = fetch(dual.rows, int64(0), UNPINNED)
    while True:
        steepest = update_gradient(dual, kept[at_i], kept[at_j], move)
        i, top = index_of(steepest), value_of(steepest)
        at_i = fetch(dual.rows, i, UNPINNED)
        j, gap = choose_partner(dual, kept[at_i], dual.diagonal[i], top)
        if gap < goal or steps >= budget:
            return steps, gap
        at_j = fetch(dual.rows, j, at_i)
        move = move_pair(dual, i, j, kept[at_i, j], cost, top)
        steps, goal = steps + 1, float32(0.9) * TOLERANCE  # room for the float32 gradient's drift


def update_gradient(dual: Dual, risen: Array, fallen: Array, move: Scalar) -> Scalar:
    """Apply the last move. Returns the steepest coefficient that may rise, ranked."""
    best = NOTHING
    for row in mine_interleaved(len(dual.sign)):
        gradient = dual.gradient[row] - move * (risen[row] - fallen[row])
        dual.gradient[row] = gradient
        best = max(best, ranked(gradient - dual.rise_block[row], row))
    return largest(best)


def choose_partner(dual: Dual, similarity: Array, own: Scalar, top: Scalar) -> tuple[Scalar, Scalar]:
    """The coefficient whose fall, with that one's rise, gains most; and the widest gap in gradient."""
    best, widest = NOTHING, int32(0)
    for row in mine_interleaved(len(dual.sign)):
        gap = max(top - (dual.gradient[row] + dual.fall_block[row]), ZERO)
        gain = gap * gap / curvature(own + dual.diagonal[row], similarity[row])
        best = max(best, ranked(gain, row))
        widest = max(widest, float32(gap).view(int32))  # floats from 0 up sort as their bits do
    return index_of(largest(best)), int32(largest(widest)).view(float32)


def curvature(diagonals: Scalar, similarity: Scalar) -> Scalar:
    return max(diagonals - TWO * similarity, FLATTEST * diagonals + TINY)


def move_pair(dual: Dual, i: Scalar, j: Scalar, similarity: Scalar, cost: Scalar, top: Scalar) -> Scalar:
    upper, lower = max(cost * dual.sign[i], 0.0), min(cost * dual.sign[j], 0.0)
    room_i, room_j = upper - dual.coef[i], dual.coef[j] - lower
    best = (top - dual.gradient[j]) / curvature(dual.diagonal[i] + dual.diagonal[j], similarity)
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


def best_intercept(dual: Dual, cost: Scalar) -> Scalar:
    """The middle of the optimal range. That is wide if every coefficient is at a bound, rounding aside."""
    lowest, highest = NOTHING, NOTHING
    for row in mine(len(dual.sign)):
        if abs(dual.coef[row]) > NEARLY * cost * abs(dual.sign[row]):
            dual.rise_block[row], dual.fall_block[row] = (FAR, ZERO) if dual.sign[row] > 0 else (ZERO, FAR)
        lowest = max(lowest, ranked(dual.gradient[row] - dual.rise_block[row], 0))
        highest = max(highest, ranked(-dual.gradient[row] - dual.fall_block[row], 0))
    low, high = value_of(largest(lowest)), -value_of(largest(highest))
    return high if low < -FAR / TWO else (low + high) / TWO


def score(dual: Dual, intercept: Scalar, test_index: Array, scores: Array) -> None:
    for q in mine(len(test_index)):
        scores[q] = dual.fitted[test_index[q]] + intercept
    sync()


KERNEL = Kernel("smo", solve_path, cuda_lanes=256, cuda_turns=5)
