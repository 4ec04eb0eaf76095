"""A perceptron with one layer of logistic units, trained by full-batch RProp for a fixed number of steps.

Objective: the log-loss. The variant is iRProp-: a weight whose gradient changes sign rests for a step, and its
step size shrinks. Weights start uniform within Glorot's bound. The score is the probability.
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
    direction,
    lane,
    logistic,
    mine,
    mine_interleaved,
    mix,
    sync,
    total,
)
from gpubench.solvers.problems import Problems, Solved

FIRST_STEP, LEAST_STEP, MOST_STEP = float32(0.1), float32(1e-6), float32(50)
GROWTH, SHRINKAGE = float32(1.2), float32(0.5)
TILE = 512  # rows whose activations stay in the nearest cache; a multiple of the lanes
ZERO, ONE = float32(0), float32(1)


class Networks(NamedTuple):
    problems: Problems
    columns: Array  # float32 [matrices, features, all rows]
    problem: Array  # int32 [N]
    hidden: Array  # int32 [N]
    steps: Array  # int32 [N]
    scores: Array  # float32 [N, test rows]


class Scratch(NamedTuple):
    """Unit `hidden` is the output. A unit's last weight is its bias."""

    weights: Array  # float32 [slots, 4, hidden + 1, inputs + 1]: values, gradients, last gradients, step sizes
    by_row: Array  # float32 [slots, 2, hidden + 1, rows]: activations, and the loss's gradients before them


def mlp_scores(
    device: Device, problems: Problems, columns: Array, problem: Array, hidden: Array, steps: Array
) -> Solved:
    """A network for each entry of `problem`. The state is the weights, laid out as in `Scratch`."""
    xp, units = device.xp, int(hidden.max()) + 1
    networks = Networks(
        problems, columns, problem, hidden, steps, xp.zeros((len(problem), problems.test_index.shape[1]), "f4")
    )

    def scratch(slots: int) -> Scratch:
        weights = xp.empty((slots, 4, units, max(columns.shape[1] + 1, units)), "f4")
        return Scratch(weights, device.aligned((slots, 2, units, columns.shape[2]), "f4"))

    weights = device.launch(KERNEL, len(problem), networks, scratch).weights
    return Solved(networks.scores, state=(weights[0, 0],))


def train(task: int, slot: int, networks: Networks, scratch: Scratch) -> None:
    problems, problem, hidden = networks.problems, networks.problem[task], networks.hidden[task]
    columns = networks.columns[problems.matrix[problem], : problems.n_features[problem]]
    sign, weights = problems.sign[problem, : problems.n_train[problem]], scratch.weights[slot]
    active, error = scratch.by_row[slot, 0, : hidden + 1], scratch.by_row[slot, 1]
    initialise(weights, hidden, len(columns), problems.seed[problem])
    for _ in range(networks.steps[task]):
        forward(columns, weights[0], active, len(sign))
        backward(sign, weights[0], active, error)
        gradients(columns, error[:hidden], len(sign), weights[1])
        gradients(active[:hidden], error[hidden : hidden + 1], len(sign), weights[1, hidden:])
        sync()
        update(weights, hidden, len(columns))
    forward(columns, weights[0], active, columns.shape[1])
    sync()
    for q in mine(problems.n_test[problem]):
        networks.scores[task, q] = active[hidden, problems.test_index[problem, q]]


def initialise(weights: Array, hidden: Scalar, features: Scalar, seed: Scalar) -> None:
    for unit in range(hidden + 1):
        inputs = features if unit < hidden else hidden
        bound = math.sqrt(2 / (inputs + (hidden if unit < hidden else 1)))
        for w in mine(inputs + 1):
            weights[0, unit, w] = bound * (below(mix(mix(seed, unit), w), 1 << 24) / (1 << 23) - 1)
            weights[2, unit, w], weights[3, unit, w] = ZERO, FIRST_STEP
    sync()


def forward(columns: Array, weights: Array, active: Array, rows: Scalar) -> None:
    hidden = len(active) - 1
    for first in range(0, rows, TILE):
        stop = min(first + TILE, rows)
        activate(columns, weights[:hidden], active[:hidden], first, stop)
        activate(active[:hidden], weights[hidden:], active[hidden:], first, stop)


def activate(inputs: Array, weights: Array, outs: Array, first: Scalar, stop: Scalar) -> None:
    """A layer, on some rows. Inputs are taken four at a time, which saves most loads and stores of `outs`."""
    count, rows = len(inputs), stop - first
    for unit in range(len(outs)):
        out, bias = outs[unit, first:], weights[unit, count]
        for row in mine(rows):
            out[row] = bias
    for i in range(0, count - 3, 4):
        a, b, c, d = inputs[i, first:], inputs[i + 1, first:], inputs[i + 2, first:], inputs[i + 3, first:]
        for unit in range(len(outs)):
            out, own = outs[unit, first:], weights[unit]
            wa, wb, wc, wd = own[i], own[i + 1], own[i + 2], own[i + 3]
            for row in mine_interleaved(rows):
                out[row] += wa * a[row] + wb * b[row] + wc * c[row] + wd * d[row]
    for unit in range(len(outs)):
        out = outs[unit, first:]
        for i in range(count - count % 4, count):
            a, wa = inputs[i, first:], weights[unit, i]
            for row in mine_interleaved(rows):
                out[row] += wa * a[row]
        for row in mine_interleaved(rows):
            out[row] = logistic(out[row])


def backward(sign: Array, weights: Array, active: Array, error: Array) -> None:
    hidden = len(active) - 1
    output, outer = active[hidden], error[hidden]
    for row in mine(len(sign)):
        outer[row] = abs(sign[row]) * (output[row] - float32(sign[row] > 0))
    for unit in range(hidden):
        level, inner, weight = active[unit], error[unit], weights[hidden, unit]
        for row in mine_interleaved(len(sign)):
            inner[row] = outer[row] * weight * level[row] * (ONE - level[row])
    sync()


def gradients(inputs: Array, errors: Array, rows: Scalar, outs: Array) -> None:
    """A lane sums four whole inputs for one unit, which spares the team a reduction for every weight.

    Neighbouring turns take the same inputs, so those are read from memory once.
    """
    last, units = len(inputs) - 1, len(errors)
    for turn in mine((last // 4 + 1) * units):
        i, error, out = turn // units * 4, errors[turn % units], outs[turn % units]
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d, sa, sb, sc, sd = inputs[i], inputs[j], inputs[k], inputs[m], ZERO, ZERO, ZERO, ZERO
        for row in range(rows):
            e = error[row]
            sa, sb, sc, sd = sa + a[row] * e, sb + b[row] * e, sc + c[row] * e, sd + d[row] * e
        out[m], out[k], out[j], out[i] = sd, sc, sb, sa
    for unit in range(units):
        error, bias = errors[unit], ZERO
        for row in mine(rows):
            bias += error[row]
        summed = total(bias)
        if lane() == 0:
            outs[unit, len(inputs)] = summed


def update(weights: Array, hidden: Scalar, features: Scalar) -> None:
    for unit in range(hidden + 1):
        value, gradient, last, step = weights[0, unit], weights[1, unit], weights[2, unit], weights[3, unit]
        for w in mine((features if unit < hidden else hidden) + 1):
            way = direction(gradient[w])
            if way * last[w] > 0:
                step[w] = min(step[w] * GROWTH, MOST_STEP)
            elif way * last[w] < 0:
                step[w], way = max(step[w] * SHRINKAGE, LEAST_STEP), ZERO
            value[w] -= way * step[w]
            last[w] = way
    sync()


KERNEL = Kernel("mlp", train, cuda_lanes=256, cuda_turns=2)
