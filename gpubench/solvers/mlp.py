"""A perceptron with one layer of logistic units, trained by full-batch RProp for a fixed number of steps.

Objective: the log-loss of a logistic output, or with many classes of a softmax; for a trait, the squared error of a
linear output. The variant is iRProp-: a weight whose gradient changes sign rests for a step, and its step size
shrinks. Weights start uniform within Glorot's bound. Scores are probabilities, or the standardised trait.

Nearly all the time goes into two matrix products. Each takes two units and five inputs at a time, since their ten
weights or sums fit in the sixteen registers of AVX2, and seven loads then feed ten multiplications.
"""

import math
from typing import NamedTuple

from numpy import float32

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    Array,
    Scalar,
    below,
    decay,
    direction,
    lane,
    logistic,
    mine,
    mine_interleaved,
    mix,
    sync,
    totals,
)
from gpubench.solvers.problems import Problems, Solved

FIRST_STEP, LEAST_STEP, MOST_STEP = float32(0.1), float32(1e-6), float32(50)
GROWTH, SHRINKAGE = float32(1.2), float32(0.5)
TILE = 512  # rows whose activations stay in the nearest cache; a multiple of the lanes
UNITS, INPUTS = 2, 5  # that a product takes at a time
VALUE, GRADIENT, LAST_WAY, STEP = range(4)
BIAS = 0  # a unit's weights follow it
ZERO, ONE = float32(0), float32(1)


class Networks(NamedTuple):
    problems: Problems
    columns: Array  # float32 [matrices, features, all rows]
    is_trait: bool
    problem: Array  # int32 [N]
    hidden: Array  # int32 [N]
    steps: Array  # int32 [N]
    scores: Array  # float32 [N, test rows, outputs]


class Layer(NamedTuple):
    """Padded to whole tiles, with weights that stay 0. As scratch, each array has a first axis for the slots."""

    weights: Array  # float32 [VALUE to STEP, units, 1 + inputs]
    active: Array  # float32 [units, rows]: activations, which the loss's gradients before them then replace


class Scratch(NamedTuple):
    hidden: Layer
    output: Layer
    spare: Array  # float32 [slots, 2, rows]


def mlp_scores(
    device: Device,
    columns: Array,
    n_outputs: int,
    is_trait: bool,
    problems: Problems,
    problem: Array,
    hidden: Array,
    steps: Array,
) -> Solved:
    """A network for each entry of `problem`. The state is each layer's weights, laid out as in `Layer`."""
    xp, units, (_, features, rows) = device.xp, int(hidden.max()), columns.shape
    scores = xp.zeros((len(problem), problems.test_index.shape[1], n_outputs), "f4")

    def layer(slots: int, units: int, inputs: int) -> Layer:
        weights = xp.empty((slots, 4, units + UNITS - 1, inputs + INPUTS), "f4")
        return Layer(weights, device.aligned((slots, units + UNITS - 1, rows), "f4"))

    def scratch(slots: int) -> Scratch:
        spare = device.aligned((slots, 2, rows), "f4")
        return Scratch(layer(slots, units, features), layer(slots, n_outputs, units), spare)

    networks = Networks(problems, columns, is_trait, problem, hidden, steps, scores)
    work = device.launch(KERNEL, len(problem), networks, scratch)
    return Solved(scores, state=(work.hidden.weights[0, VALUE], work.output.weights[0, VALUE]))


def scratch_bytes(rows: int, features: int, units: int, outputs: int) -> int:
    """For one team, and so at most for one network."""
    return 4 * (
        (units + 1) * (4 * (features + INPUTS) + rows) + (outputs + 1) * (4 * (units + INPUTS) + rows) + 2 * rows
    )


def train(task: int, slot: int, networks: Networks, scratch: Scratch) -> None:
    problems, problem, units = networks.problems, networks.problem[task], networks.hidden[task]
    columns = networks.columns[problems.matrix[problem], : problems.n_features[problem]]
    sign, target = problems.sign[problem, : problems.n_train[problem]], problems.target[problem]
    hidden = Layer(scratch.hidden.weights[slot], scratch.hidden.active[slot])
    output = Layer(scratch.output.weights[slot], scratch.output.active[slot])
    outputs, spare, levels = networks.scores.shape[2], scratch.spare[slot], hidden.active[:units]
    initialise(hidden.weights, units, len(columns), problems.seed[problem], 0)
    initialise(output.weights, outputs, units, problems.seed[problem], units)
    for step in range(networks.steps[task] + 1):
        trained = step == networks.steps[task]
        rows = problems.n_rows[problem] if trained else len(sign)
        forward(columns, hidden, units, rows, True)
        forward(levels, output, outputs, rows, outputs == 1 and not networks.is_trait)
        if outputs > 1:
            softmax(output.active[:outputs], spare, rows)
        if trained:
            break
        output_errors(sign, target, networks.is_trait, output.active[:outputs])
        gradients(levels, output, outputs, len(sign))
        backward(output.active[:outputs], output.weights[VALUE], levels, spare[0], len(sign))
        gradients(columns, hidden, units, len(sign))
        sync()
        update(hidden.weights, units)
        update(output.weights, outputs)
    sync()
    for q in mine(problems.n_test[problem]):
        for k in range(outputs):
            networks.scores[task, q, k] = output.active[k, problems.test_index[problem, q]]


def initialise(weights: Array, units: Scalar, inputs: Scalar, seed: Scalar, first_unit: Scalar) -> None:
    """Draws are keyed by a unit's number in the whole network, and an input's; the bias counts as the last input."""
    bound = math.sqrt(2 / (inputs + units))
    for unit in range(weights.shape[1]):
        for w in mine(weights.shape[2]):
            draw = below(mix(mix(seed, first_unit + unit), inputs if w == BIAS else w - 1), 1 << 24) / (1 << 23) - 1
            is_real = unit < units and w <= inputs
            weights[VALUE, unit, w], weights[STEP, unit, w] = (bound * draw, FIRST_STEP) if is_real else (0.0, ZERO)
            weights[GRADIENT, unit, w], weights[LAST_WAY, unit, w] = ZERO, ZERO
    sync()


def forward(inputs: Array, layer: Layer, units: Scalar, rows: Scalar, squash: bool) -> None:
    weights = layer.weights[VALUE]
    for first in range(0, rows, TILE):
        count = min(TILE, rows - first)
        for unit in range(units + units % UNITS):
            out, bias = layer.active[unit, first:], weights[unit, BIAS]
            for row in mine(count):
                out[row] = bias
        for i in range(0, len(inputs), INPUTS):
            five = five_inputs(inputs, i, first)
            for unit in range(0, units, UNITS):
                outs = layer.active[unit, first:], layer.active[unit + 1, first:]
                add_products(five, five_weights(weights[unit], i), five_weights(weights[unit + 1], i), outs, count)
        for unit in range(units if squash else 0):
            out = layer.active[unit, first:]
            for row in mine_interleaved(count):
                out[row] = logistic(out[row])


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


def softmax(active: Array, spare: Array, rows: Scalar) -> None:
    highest, summed = spare[0], spare[1]
    for row in mine(rows):
        highest[row], summed[row] = -math.inf, ZERO
    for k in range(len(active)):
        for row in mine(rows):
            highest[row] = max(highest[row], active[k, row])
    for k in range(len(active)):
        for row in mine(rows):
            active[k, row] = decay(highest[row] - active[k, row])
            summed[row] += active[k, row]
    for k in range(len(active)):
        for row in mine(rows):
            active[k, row] /= summed[row]


def output_errors(sign: Array, target: Array, is_trait: bool, active: Array) -> None:
    """With each of the three losses, the gradient before the output is the output less the truth."""
    for k in range(len(active)):
        for row in mine(len(sign)):
            if is_trait:
                truth = target[row]
            else:
                truth = float32(target[row] == float32(k) if len(active) > 1 else sign[row] > 0)
            active[k, row] = abs(sign[row]) * (active[k, row] - truth)


def backward(errors: Array, weights: Array, levels: Array, summed: Array, rows: Scalar) -> None:
    """Turn the hidden units' activations into their errors."""
    for unit in range(len(levels)):
        level, error, weight = levels[unit], errors[0], weights[0, unit + 1]
        for k in range(1, len(errors)):
            other, other_weight = errors[k], weights[k, unit + 1]
            for row in mine_interleaved(rows):
                summed[row] = weight * error[row] + other_weight * other[row]
            error, weight = summed, ONE
        for row in mine_interleaved(rows):
            level[row] = error[row] * weight * level[row] * (ONE - level[row])


def gradients(inputs: Array, layer: Layer, units: Scalar, rows: Scalar) -> None:
    """`layer.active` holds its errors."""
    for i in range(0, len(inputs), INPUTS):
        five = five_inputs(inputs, i, 0)
        for unit in range(0, units, UNITS):
            sums = sum_products(five, layer.active[unit], layer.active[unit + 1], rows)
            if lane() == 0:
                u, v = layer.weights[GRADIENT, unit, i:], layer.weights[GRADIENT, unit + 1, i:]
                u[1], u[2], u[3], u[4], u[5], v[1], v[2], v[3], v[4], v[5] = sums
    for unit in range(0, units, UNITS):
        error_u, error_v, sum_u, sum_v = layer.active[unit], layer.active[unit + 1], ZERO, ZERO
        for row in mine_interleaved(rows):
            sum_u, sum_v = sum_u + error_u[row], sum_v + error_v[row]
        sum_u, sum_v, _, _ = totals(sum_u, sum_v, ZERO, ZERO)
        if lane() == 0:
            layer.weights[GRADIENT, unit, BIAS], layer.weights[GRADIENT, unit + 1, BIAS] = sum_u, sum_v


def sum_products(five: tuple, error_u: Array, error_v: Array, rows: Scalar) -> tuple:
    in_a, in_b, in_c, in_d, in_e = five
    ua = ub = uc = ud = ue = va = vb = vc = vd = ve = ZERO
    for row in mine_interleaved(rows):
        a, b, c, d, e, u, v = in_a[row], in_b[row], in_c[row], in_d[row], in_e[row], error_u[row], error_v[row]
        ua, ub, uc, ud, ue = ua + u * a, ub + u * b, uc + u * c, ud + u * d, ue + u * e
        va, vb, vc, vd, ve = va + v * a, vb + v * b, vc + v * c, vd + v * d, ve + v * e
    return totals(ua, ub, uc, ud) + totals(ue, va, vb, vc) + totals(vd, ve, ZERO, ZERO)[:2]


def update(weights: Array, units: Scalar) -> None:
    """The padding has a step of 0, which never changes."""
    for unit in range(units):
        value, gradient = weights[VALUE, unit], weights[GRADIENT, unit]
        last, steps = weights[LAST_WAY, unit], weights[STEP, unit]
        for w in mine(len(value)):
            way, step = direction(gradient[w]), steps[w]
            if way * last[w] > 0:
                step = min(step * GROWTH, MOST_STEP)
            elif way * last[w] < 0:
                step, way = max(step * SHRINKAGE, min(step, LEAST_STEP)), ZERO
            value[w] -= way * step
            last[w], steps[w] = way, step
    sync()


KERNEL = Kernel("mlp", train, cuda_lanes=128, cuda_turns=2)
