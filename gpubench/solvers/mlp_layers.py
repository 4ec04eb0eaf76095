"""A layer of a perceptron on one tile of rows: its activations, and its weights' gradients.

Nearly all the time goes into these two matrix products. Each takes two units and five inputs at a time, since their
ten weights or sums fit in the sixteen registers of AVX2, and seven loads then feed ten multiplications.
"""

import math
from typing import NamedTuple

from numpy import float32, int32

from gpubench.solvers.backends.team import Array, Scalar, lane, mine, mine_interleaved, totals

UNITS, INPUTS = 2, 5  # that a product takes at a time
VALUE, GRADIENT, LAST_WAY, STEP = range(4)
BIAS = 0  # a unit's weights follow it
VECTOR = 8  # rows that a CPU takes at once
LN2 = math.log(2)
ZERO, ONE = float32(0), float32(1)


class Layer(NamedTuple):
    """Padded to whole UNITS and INPUTS, with weights that stay 0. Each lane alone touches its own rows."""

    weights: Array  # float32 [VALUE to STEP, units, 1 + inputs]
    active: Array  # float32 [units, rows of a tile]: activations, which the loss's gradients before them then replace


def forward(inputs: Array, first: Scalar, rows: Scalar, layer: Layer, units: Scalar, squash: bool) -> None:
    """For the rows of `inputs` from `first`. A few more spare the CPU a slow last turn, and nothing reads them."""
    weights, rows = layer.weights[VALUE], (rows + VECTOR - 1) // VECTOR * VECTOR
    for unit in range(units + units % UNITS):
        out, bias = layer.active[unit], weights[unit, BIAS]
        for row in mine(rows):
            out[row] = bias
    for i in range(0, len(inputs), INPUTS):
        five = five_inputs(inputs, i, first)
        for unit in range(0, units, UNITS):
            outs = layer.active[unit], layer.active[unit + 1]
            add_products(five, five_weights(weights[unit], i), five_weights(weights[unit + 1], i), outs, rows)
    for unit in range(units if squash else 0):
        out = layer.active[unit]
        for row in mine_interleaved(rows):
            out[row] = logistic(out[row])


def logistic(x: Scalar) -> Scalar:
    """1 / (1 + 2^t), with 2^t as a power of two times Pade's ratio for the rest: few steps, which vectorise."""
    t = min(max(x * float32(-1 / LN2), float32(-115)), float32(115))
    exponent = int32(t + float32(127.5))
    rest = t - float32(int32(exponent - 127))
    even = ONE + rest * rest * float32(LN2**2 / 10)
    odd = rest * (float32(LN2 / 2) + rest * rest * float32(LN2**3 / 120))
    return (even - odd) / (even - odd + int32(exponent << 23).view(float32) * (even + odd))


def five_inputs(inputs: Array, i: Scalar, first_row: Scalar) -> tuple:
    """Past the end, the last is repeated."""
    last = len(inputs) - 1
    j, k, m, n = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
    return (
        inputs[i, first_row:],
        inputs[j, first_row:],
        inputs[k, first_row:],
        inputs[m, first_row:],
        inputs[n, first_row:],
    )


def five_weights(own: Array, i: Scalar) -> tuple:
    return own[i + 1], own[i + 2], own[i + 3], own[i + 4], own[i + 5]


def add_products(five: tuple, u_weights: tuple, v_weights: tuple, outs: tuple, rows: Scalar) -> None:
    (in_a, in_b, in_c, in_d, in_e), (out_u, out_v) = five, outs
    (ua, ub, uc, ud, ue), (va, vb, vc, vd, ve) = u_weights, v_weights
    for row in mine_interleaved(rows):
        a, b, c, d, e, u, v = in_a[row], in_b[row], in_c[row], in_d[row], in_e[row], out_u[row], out_v[row]
        out_u[row] = u + ua * a + ub * b + uc * c + ud * d + ue * e
        out_v[row] = v + va * a + vb * b + vc * c + vd * d + ve * e


def add_gradients(inputs: Array, first: Scalar, rows: Scalar, layer: Layer, units: Scalar) -> None:
    """`layer.active` holds its errors."""
    gradient = layer.weights[GRADIENT]
    for i in range(0, len(inputs), INPUTS):
        five = five_inputs(inputs, i, first)
        for unit in range(0, units, UNITS):
            u, v = five_weights(gradient[unit], i), five_weights(gradient[unit + 1], i)
            sums = sum_products(five, layer.active[unit], layer.active[unit + 1], rows)
            if lane() == 0:
                for j in range(INPUTS):
                    gradient[unit, i + 1 + j], gradient[unit + 1, i + 1 + j] = u[j] + sums[j], v[j] + sums[INPUTS + j]
    for unit in range(0, units, UNITS):
        error_u, error_v, sum_u, sum_v = layer.active[unit], layer.active[unit + 1], ZERO, ZERO
        for row in mine_interleaved(rows):
            sum_u, sum_v = sum_u + error_u[row], sum_v + error_v[row]
        sum_u, sum_v, _, _ = totals(sum_u, sum_v, ZERO, ZERO)
        if lane() == 0:
            gradient[unit, BIAS] += sum_u
            gradient[unit + 1, BIAS] += sum_v


def sum_products(five: tuple, error_u: Array, error_v: Array, rows: Scalar) -> tuple:
    in_a, in_b, in_c, in_d, in_e = five
    ua = ub = uc = ud = ue = va = vb = vc = vd = ve = ZERO
    for row in mine_interleaved(rows):
        a, b, c, d, e, u, v = in_a[row], in_b[row], in_c[row], in_d[row], in_e[row], error_u[row], error_v[row]
        ua, ub, uc, ud, ue = ua + u * a, ub + u * b, uc + u * c, ud + u * d, ue + u * e
        va, vb, vc, vd, ve = va + v * a, vb + v * b, vc + v * c, vd + v * d, ve + v * e
    return totals(ua, ub, uc, ud) + totals(ue, va, vb, vc) + totals(vd, ve, ZERO, ZERO)[:2]
