"""Warm starts for SVM duals on which SMO would crawl: many at once, as the rows of one matrix product.

The objective is that of `smo`. ADMM alternates between the quadratic with its zero sum, and the box. A held-out
row has an empty box, so one inverse serves every fold, label set and cost. Each problem stops when libsvm's
measure is under TOLERANCE, or after ROUNDS x STEPS steps. Tiles have one shape, so no result depends on its company.
"""

import numpy as np

from gpubench.solvers.device import Device
from gpubench.solvers.team import Array
from gpubench.threads import blocks

TOLERANCE = 1.5e-3
ROUNDS, STEPS = 25, 40
RELAXATION = 1.7
STIFFNESS = 0.03  # rho, as a share of the rows' mean squared distance from their centre


def admm_starts(device: Device, kernel: Array, sign: Array, costs: Array) -> Array:
    """Feasible float64 coefficients [P, rows], given a kernel [rows, rows], signs [P, rows] and costs [P]."""
    xp = device.xp
    projector, rho = _projector(device, kernel)
    bound = sign * costs[:, None]
    state, starts = xp.zeros(sign.shape, "f4"), xp.zeros(sign.shape, "f8")
    live = np.ones(len(sign), bool)

    def advance(members: np.ndarray) -> None:
        tile = xp.asarray(np.resize(members, device.tile))
        own, count = tile[: len(members)], len(members)
        signs, low, high = xp.sign(sign[tile]), xp.minimum(bound[tile], 0), xp.maximum(bound[tile], 0)
        point = _iterate(device, projector, (signs @ projector) * (RELAXATION / rho), low, high, state[tile])
        coef = _with_zero_sum(device, xp.clip(point, low, high), low, high)
        state[own], starts[own] = point[:count], coef[:count]
        gradient = signs - coef.astype("f4") @ kernel
        gap = xp.where(coef < high, gradient, -np.inf).max(axis=1) - xp.where(coef > low, gradient, np.inf).min(axis=1)
        live[members] = device.to_host(gap)[:count] > TOLERANCE

    for _ in range(ROUNDS):
        waiting = np.flatnonzero(live)
        device.each(advance, [waiting[block] for block in blocks(len(waiting), device.tile)])
    return starts


def _projector(device: Device, kernel: Array) -> tuple[Array, float]:
    """rho x the inverse of (K + rho I), restricted to coefficients that sum to zero; and rho."""
    xp, shifted = device.xp, kernel.astype("f8")
    mean_diagonal = float(shifted.diagonal().mean())
    # The floor keeps the matrix positive definite despite the kernel's float32 rounding.
    rho = max(STIFFNESS * (mean_diagonal - float(shifted.mean())), 1e-4 * mean_diagonal)
    diagonal = xp.arange(len(kernel))
    shifted[diagonal, diagonal] += rho
    inverse = xp.linalg.inv(shifted)
    sums = inverse.sum(axis=0)
    inverse -= xp.outer(sums, sums / sums.sum())
    return (rho * inverse).astype("f4"), rho


def _iterate(device: Device, projector: Array, drive: Array, low: Array, high: Array, point: Array) -> Array:
    """ADMM in one variable: `point` is the boxed coefficients plus the scaled multipliers."""
    low, high = low.astype("f4"), high.astype("f4")
    for _ in range(STEPS):
        boxed = device.xp.minimum(device.xp.maximum(point, low), high)
        point += RELAXATION * ((2 * boxed - point) @ projector - boxed) + drive
    return point


def _with_zero_sum(device: Device, coef: Array, low: Array, high: Array) -> Array:
    """Take the surplus from the coefficients inside the box, or from all if those have too little room."""
    xp, surplus = device.xp, coef.sum(axis=1, keepdims=True)
    room = xp.where(surplus > 0, coef - low, high - coef)
    inside = room * ((coef > low) & (coef < high))
    room = xp.where(inside.sum(axis=1, keepdims=True) > abs(surplus), inside, room)
    return xp.clip(coef - surplus * room / room.sum(axis=1, keepdims=True), low, high)
