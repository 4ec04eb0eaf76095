"""Warm starts for SVM duals on which SMO would crawl: many at once, as the rows of one matrix product.

The objective is that of `smo`. ADMM alternates between the quadratic with its zero sum, and the box. A held-out
row has an empty box, so one inverse serves every fold, label set and cost. Each problem stops when a step would
move its gradient by less than about TOLERANCE, which leaves SMO little to do, or after ROUNDS x STEPS steps.

BLAS rounds a row's product differently in different places of a matrix, even at one shape. So both factors are
rounded to whole numbers small enough for float64 to sum exactly, and no result depends on its company.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float64, int64

from gpubench.solvers.device import Device, Problems
from gpubench.solvers.inverse import TILE, invert_in_place
from gpubench.solvers.kernel import Kernel
from gpubench.solvers.team import Array, Scalar, lane, largest, mine
from gpubench.threads import blocks

TOLERANCE = 0.01
ROUNDS, STEPS = 30, 20
RELAXATION = 1.7
STIFFNESS = 0.03  # rho, as a share of the rows' mean squared distance from their centre
MATRIX_UNIT, VECTOR_UNIT = 2.0**-30, 2.0**-13  # with a row's L1 norm under 2^10, sums stay under 2^53
WHOLE = 1.5 * 2.0**52  # a float64 of this size has no fraction
BOUND, POINT, APPLIED, FREE = range(4)
UNIT, MOVE = range(2)


class State(NamedTuple):
    """Of the problems that are still live."""

    by_row: Array  # float64 [4, P, rows]
    # BOUND: the box's end other than 0. POINT: the boxed coefficients plus the scaled multipliers.
    # APPLIED: the vector that the projector has been applied to so far. FREE: that product, plus the labels' pull.
    change: Array  # float64 [P, rows]: whole UNITs by which that vector has just changed
    product: Array  # float64 [P, rows]: the projector times `change`
    sizes: Array  # float64 [2, P]: the UNIT, and the last step's largest MOVE


def admm_starts(device: Device, kernels: Array, problems: Problems, costs: Array) -> Array:
    """Coefficients [P, rows] within their boxes. Each step takes one launch, and one product for each matrix."""
    xp, matrices, rows = device.xp, device.to_host(problems.matrix), problems.sign.shape[1]
    sizes = dict(zip(matrices.tolist(), device.to_host(problems.rows).tolist(), strict=True))
    projectors, rhos = {matrix: xp.zeros((rows, rows), "f8") for matrix in sizes}, np.zeros(len(kernels))

    def project(matrix: int) -> None:
        size = sizes[matrix]
        rhos[matrix] = _fill_projector(device, kernels[matrix, :size, :size], projectors[matrix][:size, :size])

    device.each(project, sizes)
    live, starts = np.argsort(matrices, kind="stable"), xp.zeros(problems.sign.shape, "f8")
    by_row = xp.zeros((4, *starts.shape), "f8")
    by_row[BOUND] = (problems.sign * costs[:, None])[xp.asarray(live)]
    _multiply(device, _tiles(device, matrices[live], projectors, xp.sign(by_row[BOUND]), by_row[FREE]))
    by_row[FREE] *= xp.asarray(MATRIX_UNIT / rhos[matrices[live], None])
    for _ in range(ROUNDS):
        state = State(
            by_row, xp.empty(by_row.shape[1:], "f8"), xp.empty(by_row.shape[1:], "f8"), xp.empty((2, len(live)), "f8")
        )
        tiles = _tiles(device, matrices[live], projectors, state.change, state.product)
        for number in range(STEPS + 1):
            device.launch(KERNEL, len(live), (state, number > 0, number < STEPS), lambda slots: (slots,))
            _multiply(device, tiles if number < STEPS else [])
        starts[xp.asarray(live)] = xp.clip(by_row[POINT], xp.minimum(by_row[BOUND], 0), xp.maximum(by_row[BOUND], 0))
        moving = np.flatnonzero(device.to_host(state.sizes[MOVE]) * rhos[matrices[live]] / STIFFNESS > TOLERANCE)
        if not len(moving):
            break
        live, by_row = live[moving], by_row.take(xp.asarray(moving), axis=1)
    return starts


def _fill_projector(device: Device, kernel: Array, out: Array) -> float:
    """rho x the inverse of (K + rho I) on coefficients that sum to zero, in MATRIX_UNITs. Returns rho."""
    xp, out[...] = device.xp, kernel
    mean_diagonal = float(out.diagonal().mean())
    # The floor keeps the matrix positive definite despite the kernel's float32 rounding.
    rho = max(STIFFNESS * (mean_diagonal - float(out.mean(axis=1).mean())), 1e-4 * mean_diagonal)
    diagonal = xp.arange(len(kernel))
    out[diagonal, diagonal] += rho
    invert_in_place(device, out)
    sums = out.sum(axis=1)
    shares = sums / sums.sum()

    def finish(tile: slice) -> None:
        out[tile] = xp.rint((out[tile] - sums[tile, None] * shares) * (rho / MATRIX_UNIT))

    device.each(finish, blocks(len(out), TILE))
    return rho


def _tiles(device: Device, matrices: Array, projectors: dict[int, Array], left: Array, out: Array) -> list[tuple]:
    """The products that make `out`, for rows sorted by matrix. Threads divide a projector, so it is read once."""
    ends, width = [0, *(np.flatnonzero(np.diff(matrices)) + 1).tolist(), len(matrices)], out.shape[1]
    return [
        (left[first:stop], projectors[matrices[first]][:, columns], out[first:stop, columns])
        for first, stop in pairwise(ends)
        for columns in blocks(width, device.share(width))
    ]


def _multiply(device: Device, tiles: list[tuple]) -> None:
    def multiply(tile: tuple) -> None:
        left, right, out = tile
        out[...] = left @ right

    device.each(multiply, tiles)


def step(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """What lies between two products. Each lane keeps to its own rows."""
    state, after_product, before_product = batch
    if after_product:
        move(state, task)
    if before_product:
        round_change(state, task)


def move(state: State, task: int) -> None:
    bound, point, free = state.by_row[BOUND, task], state.by_row[POINT, task], state.by_row[FREE, task]
    product, unit, most = state.product[task], state.sizes[UNIT, task] * MATRIX_UNIT, int64(0)
    for row in mine(len(point)):
        free[row] += product[row] * unit
        distance = RELAXATION * (free[row] - boxed(point[row], bound[row]))
        point[row] += distance
        most = max(most, size_bits(distance))
    farthest = int64(largest(most)).view(float64)
    if lane() == 0:
        state.sizes[MOVE, task] = farthest


def round_change(state: State, task: int) -> None:
    """Only the vector's change is multiplied, so its rounding shrinks as it converges, and is made up next time."""
    bound, point, applied = state.by_row[BOUND, task], state.by_row[POINT, task], state.by_row[APPLIED, task]
    change, most = state.change[task], int64(0)
    for row in mine(len(point)):
        change[row] = 2 * boxed(point[row], bound[row]) - point[row] - applied[row]
        most = max(most, size_bits(change[row]))
    unit = VECTOR_UNIT * int64(largest(most)).view(float64) + 1e-300
    for row in mine(len(point)):
        change[row] = change[row] / unit + WHOLE - WHOLE
        applied[row] += change[row] * unit
    if lane() == 0:
        state.sizes[UNIT, task] = unit


def boxed(point: Scalar, bound: Scalar) -> Scalar:
    return min(max(point, min(bound, 0.0)), max(bound, 0.0))


def size_bits(value: Scalar) -> Scalar:
    """Floats from 0 up sort as their bits do."""
    return float64(abs(value)).view(int64)


KERNEL = Kernel("admm", step, cuda_lanes=256, reorder_sums=False)
