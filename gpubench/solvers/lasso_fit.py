"""One team's view of a Lasso fit, and the passes over its columns that all of the solver's parts share.

A fit has one output, or one for each of many classes. Features are taken from a list in blocks of four, so that one
pass over the rows serves four columns.
"""

from typing import NamedTuple

from numpy import float32

from gpubench.solvers.backends.team import Array, Scalar, lane, lanes, mine_interleaved, sync, totals

BLOCK = 4
RESOLUTION = float32(2e-7)  # of a float32 gradient
ZERO, ONE = float32(0), float32(1)


class Fit(NamedTuple):
    """Each lane alone touches its own rows."""

    loss: Scalar  # one of `lasso_losses`
    tolerance: Scalar  # a share of each feature's penalty
    columns: Array
    penalty: Array
    sign: Array
    target: Array
    # [outputs, rows]
    eta: Array  # the scores at `beta`
    residual: Array  # minus the loss's gradient in `eta`
    weight: Array  # its curvature
    share: Array  # with many classes, the softmax of `eta`
    change: Array  # in `eta`, from `beta` to `trial`
    last_change: Array  # a sweep ago
    # [rows]
    mean_change: Array  # over many classes, weighted by `share`
    spare: Array
    # [outputs, features]
    beta: Array
    slope: Array  # minus the loss's gradient in `beta`, when it was last measured
    # [outputs, places in the list]
    listed: Array  # features, of which the last is repeated to fill its block
    trial: Array  # their coefficients during a Newton step
    last_trial: Array  # a sweep ago
    blocks: Array  # what `descent` knows of each, on a third axis
    n_listed: Array  # [outputs]
    by_lane: Array  # how many features each has to list


def list_features(fit: Fit, k: Scalar, cut: Scalar, strong: bool) -> Scalar:
    """List output k's strong features, or all the others. One is strong if in the model, or steeper than `cut`."""
    beta, slope, listed, run = fit.beta[k], fit.slope[k], fit.listed[k], (len(fit.penalty) + lanes() - 1) // lanes()
    first, stop, place, size = lane() * run, min(lane() * run + run, len(fit.penalty)), 0, 0
    for f in range(first, stop):
        size += ((beta[f] != 0) | (abs(slope[f]) > cut * fit.penalty[f])) == strong
    fit.by_lane[lane()] = size
    sync()
    size = 0
    for other in range(lanes()):
        place += fit.by_lane[other] if other < lane() else 0
        size += fit.by_lane[other]
    for f in range(first, stop):
        if ((beta[f] != 0) | (abs(slope[f]) > cut * fit.penalty[f])) == strong:
            listed[place] = f
            place += 1
    sync()
    if lane() == 0:
        fit.n_listed[k] = size
        for place in range(size, (size + BLOCK - 1) // BLOCK * BLOCK):
            listed[place] = listed[size - 1]
    sync()
    return size


def block_at(columns: Array, listed: Array, first: Scalar) -> tuple:
    return columns[listed[first]], columns[listed[first + 1]], columns[listed[first + 2]], columns[listed[first + 3]]


def slopes_of(block: tuple, residual: Array, weight: Array, change: Array, rows: Scalar) -> tuple:
    """Minus the quadratic model's gradient in four coefficients, once the scores have moved by `change`."""
    (a, b, c, d), sa, sb, sc, sd = block, ZERO, ZERO, ZERO, ZERO
    for row in mine_interleaved(rows):
        left = residual[row] - weight[row] * change[row]
        sa += float32(a[row]) * left
        sb += float32(b[row]) * left
        sc += float32(c[row]) * left
        sd += float32(d[row]) * left
    return totals(sa, sb, sc, sd)


def add_columns(block: tuple, factors: tuple, offset: Scalar, out: Array, rows: Scalar) -> None:
    (a, b, c, d), (fa, fb, fc, fd) = block, factors
    for row in mine_interleaved(rows):
        out[row] += offset + fa * float32(a[row]) + fb * float32(b[row]) + fc * float32(c[row]) + fd * float32(d[row])


def excess(slope: Scalar, beta: Scalar, penalty: Scalar, tolerance: Scalar) -> Scalar:
    """How far a feature is from its optimality (KKT) condition, in tolerances."""
    gap = abs(slope) - penalty if beta == 0 else abs(slope - (penalty if beta > 0 else -penalty))
    return gap / max(tolerance * penalty, RESOLUTION)
