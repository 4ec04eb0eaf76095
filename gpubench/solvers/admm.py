"""Warm starts for SVM duals on which SMO would crawl: many at once, as the rows of one matrix product.

The objective is that of `dual`. ADMM alternates between the quadratic with its zero sum, and the box. A held-out
row has an empty box, so one projector serves every fold, label set and cost. Each problem stops when a step would
move its gradient by less than about TOLERANCE, which leaves SMO little to do, or after ROUNDS x STEPS steps.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float64, int64

from gpubench._utils.arrays import runs
from gpubench._utils.threads import thread_count, using_threads
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, Scalar, lane, largest, mine
from gpubench.solvers.problems import Problems
from gpubench.solvers.projector import MATRIX_UNIT, STIFFNESS, VECTOR_UNIT, Projector

TOLERANCE = 0.01
ROUNDS, STEPS = 30, 20
RELAXATION = 1.7
WORTH_A_THREAD = 2**20  # values read in a step
WHOLE = 1.5 * 2.0**52  # a float64 of this size has no fraction
BOUND, POINT, APPLIED, FREE = range(4)
UNIT, MOVE = range(2)


class State(NamedTuple):
    """Of the problems that are still live."""

    by_row: Array  # float64 [4, P, rows]
    # BOUND: the box's end other than 0. POINT: the boxed coefficients plus the scaled multipliers.
    # APPLIED: the vector that the projector has been applied to so far. FREE: that product, plus the linear term.
    change: Array  # float64 [P, rows]: whole UNITs by which that vector has just changed
    product: Array  # float64 [P, rows]: the projector times `change`
    sizes: Array  # float64 [2, P]: the UNIT, and the last step's largest MOVE
    shrinkage: Array  # float64 [P]: epsilon over rho
    other_end: float  # of the box, as a multiple of BOUND: 0, or -1 for a trait


def admm_starts(
    device: Device,
    projector_of: Callable[[int], Projector],
    problems: Problems,
    costs: Array,
    epsilon: float | None = None,
) -> Array:
    """Coefficients [P, rows] within their boxes: for a trait if there is an `epsilon`, or else for two classes.

    Each step takes one launch, and a product for each matrix.
    """
    xp, matrices, projectors = device.xp, device.to_host(problems.matrix), {}
    device.each(lambda matrix: projectors.update({matrix: projector_of(matrix)}), np.unique(matrices).tolist())
    rhos, other_end = np.array([projectors[matrix].rho for matrix in matrices]), 0.0 if epsilon is None else -1.0
    live, starts = np.argsort(matrices, kind="stable"), xp.zeros(problems.sign.shape, "f8")
    by_row = xp.zeros((4, *starts.shape), "f8")
    by_row[BOUND] = (problems.sign * costs[:, None])[xp.asarray(live)]
    target = xp.sign(by_row[BOUND]) if epsilon is None else problems.target[xp.asarray(live)].astype("f8")
    unit = VECTOR_UNIT * abs(target).max(axis=1, keepdims=True)
    _project(device, _shares(projectors, matrices[live]), xp.rint(target / unit), by_row[FREE])
    by_row[FREE] *= unit * xp.asarray(MATRIX_UNIT / rhos[live, None])
    for _ in range(ROUNDS):
        change, product, sizes = xp.zeros(by_row.shape[1:]), xp.zeros(by_row.shape[1:]), xp.zeros((2, len(live)))
        state = State(by_row, change, product, sizes, xp.asarray((epsilon or 0) / rhos[live]), other_end)
        shares = _shares(projectors, matrices[live])
        work = by_row.size + sum(projector.matrix.size for projector in shares)
        with using_threads(min(thread_count(), 1 + work // WORTH_A_THREAD)):
            for number in range(STEPS + 1):
                if number:
                    _project(device, shares, change, product)
                device.launch(KERNEL, len(live), (state, number > 0, number < STEPS))
        starts[xp.asarray(live)] = change
        moving = np.flatnonzero(device.to_host(sizes[MOVE]) * rhos[live] / STIFFNESS > TOLERANCE)
        if not len(moving):
            break
        live, by_row = live[moving], by_row.take(xp.asarray(moving), axis=1)
    return starts


def _shares(projectors: dict[int, Projector], matrices: Array) -> dict[Projector, slice]:
    """Each projector's share of problems that are sorted by matrix."""
    return {projectors[matrices[run.start]]: run for run in runs(matrices)}


def _project(device: Device, shares: dict[Projector, slice], vectors: Array, out: Array) -> None:
    device.each(lambda projector: projector.apply(vectors[shares[projector]], out[shares[projector]]), shares)


def step(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """What lies between two products. After the last, `change` takes the coefficients. Lanes keep to their own rows."""
    state, after_product, before_product = batch
    if after_product:
        move(state, task)
    if before_product:
        round_change(state, task)
    else:
        bound, point, shrinkage = state.by_row[BOUND, task], state.by_row[POINT, task], state.shrinkage[task]
        for row in mine(len(point)):
            state.change[task, row] = boxed(point[row], bound[row], shrinkage, state.other_end)


def move(state: State, task: int) -> None:
    bound, point, free = state.by_row[BOUND, task], state.by_row[POINT, task], state.by_row[FREE, task]
    product, unit, most = state.product[task], state.sizes[UNIT, task] * MATRIX_UNIT, int64(0)
    shrinkage = state.shrinkage[task]
    for row in mine(len(point)):
        moved = free[row] + product[row] * unit
        distance = RELAXATION * (moved - boxed(point[row], bound[row], shrinkage, state.other_end))
        free[row] = moved
        point[row] += distance
        most = max(most, size_bits(distance))
    farthest = int64(largest(most)).view(float64)
    if lane() == 0:
        state.sizes[MOVE, task] = farthest


def round_change(state: State, task: int) -> None:
    """Only the vector's change is multiplied, so its rounding shrinks as it converges, and is made up next time."""
    bound, point, applied = state.by_row[BOUND, task], state.by_row[POINT, task], state.by_row[APPLIED, task]
    change, shrinkage, most = state.change[task], state.shrinkage[task], int64(0)
    for row in mine(len(point)):
        exact = 2 * boxed(point[row], bound[row], shrinkage, state.other_end) - point[row] - applied[row]
        change[row] = exact
        most = max(most, size_bits(exact))
    unit = VECTOR_UNIT * int64(largest(most)).view(float64) + 1e-300
    per_unit = 1 / unit
    for row in mine(len(point)):
        whole = change[row] * per_unit + WHOLE - WHOLE
        change[row] = whole
        applied[row] += whole * unit
    if lane() == 0:
        state.sizes[UNIT, task] = unit


def boxed(point: Scalar, bound: Scalar, shrinkage: Scalar, other_end: Scalar) -> Scalar:
    """The nearest point of the box, once it has been drawn towards 0."""
    other = other_end * bound
    lowest, highest = (other, bound) if other < bound else (bound, other)
    return clipped(point - clipped(point, -shrinkage, shrinkage), lowest, highest)


def clipped(value: Scalar, lowest: Scalar, highest: Scalar) -> Scalar:
    """By comparisons, which vectorise: `min` and `max` of floats must also look for NaN."""
    value = value if value > lowest else lowest
    return value if value < highest else highest


def size_bits(value: Scalar) -> Scalar:
    """Floats from 0 up sort as their bits do."""
    return float64(abs(value)).view(int64)


KERNEL = Kernel("admm", step, cuda_lanes=256, reorder_sums=False)
