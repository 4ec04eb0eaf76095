"""Minimises the Lasso's quadratic model over the listed features, by block coordinate descent with momentum.

A block's four slopes come from one pass over the rows. The products of its columns then tell how each step changes
the other three slopes, so the block is solved in registers, and one more pass applies all four steps.
Columns are centred under the weights, which keeps the intercept optimal. Many classes take turns within a sweep, on
one model with the whole Hessian, so that momentum also speeds up classes that are easily confused.
"""

import math

from numpy import float32, float64

from gpubench.solvers.backends.team import Array, Scalar, below, lane, mine, mine_interleaved, mix, sync, total, totals
from gpubench.solvers.lasso_fit import BLOCK, ONE, ZERO, Fit, add_columns, block_at, excess, slopes_of
from gpubench.solvers.lasso_losses import average_changes, interaction, leave_out, put_back

SWEEPS, BLOCK_SWEEPS = 300, 3
RIDGE = float32(1e-5)  # of a column's mean square: more than rounding can take from its curvature
NEVER = float32(1e30)  # a penalty that keeps a block's padding at zero
CENTRE, PENALTY, COMPLIANCE, PRODUCTS = range(4)  # 1 / curvature; and three products, with the block's later columns
BLOCK_FIELDS = 6


def descend(fit: Fit, strength: Scalar, unit: Scalar, goal: Scalar) -> None:
    """Set `trial` and `change`. Nesterov's momentum acts between sweeps, and rests until the model is at a new low."""
    outputs, run, lowest = len(fit.eta), 0, math.inf
    for k in range(outputs):
        measure_blocks(fit, k, strength)
    for number in range(SWEEPS):
        for k in range(outputs):
            extrapolate(fit, k, float32(run / (run + 3)))
        if outputs > 1:
            average_changes(fit)
        worst = ZERO
        for k in range(outputs):
            if outputs > 1:
                leave_out(fit, k, unit)
            worst = max(worst, sweep(fit, k, fit.spare if outputs > 1 else fit.residual[k], number))
            if outputs > 1:
                put_back(fit, k)
        sync()
        if worst <= goal:
            return
        value = model_value(fit, unit)
        run, lowest = run + 1 if value < lowest else 0, min(value, lowest)


def measure_blocks(fit: Fit, k: Scalar, strength: Scalar) -> None:
    """Fill `blocks`, and start from `beta`."""
    listed, size, weight, change, summed = fit.listed[k], fit.n_listed[k], fit.weight[k], fit.change[k], ZERO
    for row in mine(len(fit.sign)):
        change[row], fit.last_change[k, row] = ZERO, ZERO
        summed += weight[row]
    whole = float32(total(summed))
    for first in range(0, size, BLOCK):
        measure_block(block_at(fit.columns, listed, first), weight, whole, len(fit.sign), fit.blocks[k, first:])
    for place in mine((size + BLOCK - 1) // BLOCK * BLOCK):
        f = listed[place]
        fit.blocks[k, place, PENALTY] = strength * fit.penalty[f] if place < size else NEVER
        fit.trial[k, place] = fit.last_trial[k, place] = fit.beta[k, f] if place < size else ZERO
    sync()


def measure_block(block: tuple, weight: Array, whole: Scalar, rows: Scalar, out: Array) -> None:
    """Four columns' means and centred products under the weights, which sum to `whole`."""
    sa = sb = sc = sd = aa = bb = cc = dd = ab = ac = ad = bc = bd = cd = ZERO
    column_a, column_b, column_c, column_d = block
    for row in mine_interleaved(rows):
        a, b, c, d = float32(column_a[row]), float32(column_b[row]), float32(column_c[row]), float32(column_d[row])
        w = weight[row]
        sa, aa, ab, ac, ad = sa + w * a, aa + w * a * a, ab + w * a * b, ac + w * a * c, ad + w * a * d
        sb, bb, bc, bd = sb + w * b, bb + w * b * b, bc + w * b * c, bd + w * b * d
        sc, cc, cd = sc + w * c, cc + w * c * c, cd + w * c * d
        sd, dd = sd + w * d, dd + w * d * d
    (sa, sb, sc, sd), (aa, bb, cc, dd) = totals(sa, sb, sc, sd), totals(aa, bb, cc, dd)
    (ab, ac, ad, bc), (bd, cd, _, _) = totals(ab, ac, ad, bc), totals(bd, cd, ZERO, ZERO)
    if lane() == 0:
        describe(out[0], whole, sa, aa, (sb, sc, sd), (ab, ac, ad))
        describe(out[1], whole, sb, bb, (sc, sd, ZERO), (bc, bd, ZERO))
        describe(out[2], whole, sc, cc, (sd, ZERO, ZERO), (cd, ZERO, ZERO))
        describe(out[3], whole, sd, dd, (ZERO, ZERO, ZERO), (ZERO, ZERO, ZERO))


def describe(own: Array, whole: Scalar, summed: Scalar, square: Scalar, later_sums: tuple, products: tuple) -> None:
    centre = summed / whole
    curvature = max(square - centre * summed, ZERO) + max(RIDGE * square, float32(1e-30))
    own[CENTRE], own[COMPLIANCE] = centre, ONE / curvature
    own[PRODUCTS] = products[0] - centre * later_sums[0]
    own[PRODUCTS + 1] = products[1] - centre * later_sums[1]
    own[PRODUCTS + 2] = products[2] - centre * later_sums[2]


def extrapolate(fit: Fit, k: Scalar, momentum: Scalar) -> None:
    change, last_change, trial, last_trial = fit.change[k], fit.last_change[k], fit.trial[k], fit.last_trial[k]
    for row in mine_interleaved(len(fit.sign)):
        now = change[row]
        change[row] = now + momentum * (now - last_change[row])
        last_change[row] = now
    for place in mine(fit.n_listed[k]):
        now = trial[place]
        trial[place] = now + momentum * (now - last_trial[place])
        last_trial[place] = now
    sync()


def sweep(fit: Fit, k: Scalar, residual: Array, number: Scalar) -> Scalar:
    """One pass over output k's blocks. Returns the worst violation met.

    Each sweep has its own order, since linked markers converge slowly in a fixed one. An odd stride reaches every
    place among a power of two.
    """
    listed, trial, weight, change, rows = fit.listed[k], fit.trial[k], fit.weight[k], fit.change[k], len(fit.sign)
    worst = float32(abs(fit_intercept(residual, weight, change, rows))) / fit.tolerance
    span = BLOCK
    while span < fit.n_listed[k]:
        span *= 2
    stride, first = BLOCK * (2 * below(mix(number, 0), span) + 1), BLOCK * below(mix(number, 1), span)
    for _ in range(span // BLOCK):
        first = (first + stride) & (span - 1)
        if first >= fit.n_listed[k]:
            continue
        block, own = block_at(fit.columns, listed, first), fit.blocks[k, first:]
        a, b, c, d = old = trial[first], trial[first + 1], trial[first + 2], trial[first + 3]
        slopes = slopes_of(block, residual, weight, change, rows)
        for place in range(BLOCK):
            worst = max(worst, excess(slopes[place], old[place], own[place, PENALTY], fit.tolerance))
        new = solve_block(own, old, slopes)
        if new != old:
            sa, sb, sc, sd = steps = new[0] - a, new[1] - b, new[2] - c, new[3] - d
            centring = sa * own[0, CENTRE] + sb * own[1, CENTRE] + sc * own[2, CENTRE] + sd * own[3, CENTRE]
            add_columns(block, steps, -centring, change, rows)
            if lane() == 0:
                trial[first], trial[first + 1], trial[first + 2], trial[first + 3] = new
    return worst


def fit_intercept(residual: Array, weight: Array, change: Array, rows: Scalar) -> Scalar:
    """Add the intercept's best step to `change`, and return it."""
    left, whole = ZERO, ZERO
    for row in mine_interleaved(rows):
        left += residual[row] - weight[row] * change[row]
        whole += weight[row]
    left, whole, _, _ = totals(left, whole, ZERO, ZERO)
    for row in mine_interleaved(rows):
        change[row] += left / whole
    return left / whole


def solve_block(own: Array, old: tuple, slopes: tuple) -> tuple:
    (a0, b0, c0, d0), (sa, sb, sc, sd), (a, b, c, d) = old, slopes, old
    ab, ac, ad = own[0, PRODUCTS], own[0, PRODUCTS + 1], own[0, PRODUCTS + 2]
    bc, bd, cd = own[1, PRODUCTS], own[1, PRODUCTS + 1], own[2, PRODUCTS]
    for _ in range(BLOCK_SWEEPS):
        a = best_value(own[0], a0, sa - ab * (b - b0) - ac * (c - c0) - ad * (d - d0))
        b = best_value(own[1], b0, sb - ab * (a - a0) - bc * (c - c0) - bd * (d - d0))
        c = best_value(own[2], c0, sc - ac * (a - a0) - bc * (b - b0) - cd * (d - d0))
        d = best_value(own[3], d0, sd - ad * (a - a0) - bd * (b - b0) - cd * (c - c0))
    return a, b, c, d


def best_value(own: Array, old: Scalar, slope: Scalar) -> Scalar:
    """Soft thresholding."""
    free, threshold = old + slope * own[COMPLIANCE], own[PENALTY] * own[COMPLIANCE]
    return free - min(max(free, -threshold), threshold)


def model_value(fit: Fit, unit: Scalar) -> Scalar:
    """The quadratic model and the penalty, up to a constant."""
    value = interaction(fit) * unit if len(fit.eta) > 1 else 0.0
    for k in range(len(fit.eta)):
        residual, weight, change, smooth = fit.residual[k], fit.weight[k], fit.change[k], ZERO
        for row in mine_interleaved(len(fit.sign)):
            smooth += change[row] * (float32(0.5) * weight[row] * change[row] - residual[row])
        value += smooth
        for place in mine(fit.n_listed[k]):
            value += float64(abs(fit.trial[k, place])) * fit.blocks[k, place, PENALTY]
    return total(value)
