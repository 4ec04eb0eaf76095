"""Warm starts for SVM duals on which SMO would crawl: many at once, as the rows of one matrix product.

The objective is that of `smo`. ADMM alternates between the quadratic with its zero sum, and the box. A held-out
row has an empty box, so one inverse serves every fold, label set and cost. Each problem stops when a step would
move its gradient by less than about TOLERANCE, which leaves SMO little to do, or after ROUNDS x STEPS steps.

BLAS rounds a row's product differently in different places of a matrix, even at one shape. So both factors are
rounded to whole numbers small enough for float64 to sum exactly, and no result depends on its company.
"""

from typing import Any, NamedTuple

import numpy as np

from gpubench.solvers.device import Device
from gpubench.solvers.team import Array
from gpubench.threads import blocks

TOLERANCE = 0.01
ROUNDS, STEPS = 30, 20
RELAXATION = 1.7
STIFFNESS = 0.03  # rho, as a share of the rows' mean squared distance from their centre
MATRIX_UNIT, VECTOR_UNIT = 2.0**-30, 2.0**-13  # with a row's L1 norm under 2^10, sums stay under 2^53


class State(NamedTuple):
    """Each is [P, rows]."""

    low: Array
    high: Array
    point: Array  # the boxed coefficients plus the scaled multipliers
    applied: Array  # the vector that the projector has been applied to so far
    free: Array  # the coefficients before the box: that product, plus the labels' pull


def admm_starts(device: Device, kernel: Array, sign: Array, costs: Array) -> Array:
    """Coefficients [P, rows] within their boxes, given a kernel [rows, rows], signs [P, rows] and costs [P]."""
    xp, bound = device.xp, sign * costs[:, None]
    projector, rho = _projector(xp, kernel)
    pull = (xp.sign(bound) @ projector) * (MATRIX_UNIT / rho)
    state = State(xp.minimum(bound, 0), xp.maximum(bound, 0), xp.zeros_like(bound), xp.zeros_like(bound), pull)
    live = np.ones(len(sign), bool)

    def advance(members: np.ndarray) -> None:
        own = xp.asarray(members)
        part = State(*(array[own] for array in state))
        for _ in range(STEPS):
            move = _step(xp, projector, part)
        state.point[own], state.applied[own], state.free[own] = part.point, part.applied, part.free
        live[members] = device.to_host(abs(move).max(axis=1)) * rho / STIFFNESS > TOLERANCE

    for _ in range(ROUNDS):
        waiting = np.flatnonzero(live)
        device.each(advance, [waiting[block] for block in blocks(len(waiting), device.share(len(waiting)))])
    return xp.clip(state.point, state.low, state.high)


def _projector(xp: Any, kernel: Array) -> tuple[Array, float]:
    """rho x the inverse of (K + rho I) on coefficients that sum to zero, in MATRIX_UNITs; and rho."""
    shifted = kernel.astype("f8")
    mean_diagonal = float(shifted.diagonal().mean())
    # The floor keeps the matrix positive definite despite the kernel's float32 rounding.
    rho = max(STIFFNESS * (mean_diagonal - float(shifted.mean())), 1e-4 * mean_diagonal)
    diagonal = xp.arange(len(kernel))
    shifted[diagonal, diagonal] += rho
    inverse = xp.linalg.inv(shifted)
    sums = inverse.sum(axis=0)
    inverse -= xp.outer(sums, sums / sums.sum())
    return xp.rint(inverse * (rho / MATRIX_UNIT)), rho


def _step(xp: Any, projector: Array, state: State) -> Array:
    """Only the vector's change is multiplied, so its rounding shrinks as it converges, and is made up next time."""
    low, high, point, applied, free = state
    boxed = xp.clip(point, low, high)
    change = 2 * boxed - point - applied
    unit = VECTOR_UNIT * abs(change).max(axis=1, keepdims=True) + 1e-300
    change = xp.rint(change / unit)
    applied += change * unit
    free += (change @ projector) * (unit * MATRIX_UNIT)
    move = RELAXATION * (free - boxed)
    point += move
    return move
