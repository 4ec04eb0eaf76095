"""A perceptron with one layer of logistic units, trained by full-batch RProp for a fixed number of steps.

Objective: the log-loss of a logistic output, or with many classes of a softmax; for a trait, the squared error of a
linear output. The variant is iRProp-: a weight whose gradient changes sign rests for a step, and its step size
shrinks. Weights start uniform within Glorot's bound. Scores are probabilities, or the standardised trait.
"""

import math
from typing import NamedTuple

from numpy import float32

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    WARP,
    Array,
    Scalar,
    below,
    decay,
    direction,
    mine,
    mine_interleaved,
    mix,
    sync,
)
from gpubench.solvers.mlp_layers import (
    BIAS,
    GRADIENT,
    INPUTS,
    LAST_WAY,
    ONE,
    STEP,
    UNITS,
    VALUE,
    ZERO,
    Layer,
    add_gradients,
    forward,
)
from gpubench.solvers.problems import Problems, Solved

FIRST_STEP, LEAST_STEP, MOST_STEP = float32(0.1), float32(1e-6), float32(50)
GROWTH, SHRINKAGE = float32(1.2), float32(0.5)
TILE = 1248  # the most rows that go forward and back together, and so stay in a near cache


class Design(NamedTuple):
    hidden: int
    n_outputs: int
    is_trait: bool


class Networks(NamedTuple):
    problems: Problems
    design: Design
    columns: Array  # float32 [matrices, features, all rows]
    first_step: Array  # float32 [P]: of the hidden layer's weights
    steps: Array  # int64 [P, L], rising, padded with 0
    scores: Array  # float32 [P, L, test rows, outputs]


class Scratch(NamedTuple):
    """Each array has a first axis for the slots."""

    hidden: Layer
    output: Layer
    spare: Array  # float32 [slots, 2, rows of a tile]


def mlp_paths(
    device: Device, problems: Problems, design: Design, columns: Array, first_step: Array, steps: Array
) -> Solved:
    """One run scores every number of `steps`. The state is each layer's weights, laid out as in `Layer`."""
    xp, scores = device.xp, device.xp.zeros((*steps.shape, problems.test_index.shape[1], design.n_outputs), "f4")

    def layer(slots: int, units: int, inputs: int) -> Layer:
        weights = xp.empty((slots, 4, units + UNITS - 1, inputs + INPUTS), "f4")
        return Layer(weights, device.aligned((slots, units + UNITS - 1, TILE), "f4"))

    def scratch(slots: int) -> Scratch:
        layers = layer(slots, design.hidden, columns.shape[1]), layer(slots, design.n_outputs, design.hidden)
        return Scratch(*layers, device.aligned((slots, 2, TILE), "f4"))

    work = device.launch(KERNEL, len(steps), Networks(problems, design, columns, first_step, steps, scores), scratch)
    return Solved(scores, state=(work.hidden.weights[0, VALUE], work.output.weights[0, VALUE]))


def scratch_bytes(features: int, units: int, outputs: int) -> int:
    """For one team, and so at most for one problem."""
    weights = (units + 1) * (features + INPUTS) + (outputs + 1) * (units + INPUTS)
    return 4 * (4 * weights + (units + outputs + 4) * TILE)


def train(task: int, slot: int, networks: Networks, scratch: Scratch) -> None:
    problems, (units, outputs, is_trait), path = networks.problems, networks.design, networks.steps[task]
    columns = networks.columns[problems.matrix[task], : problems.n_features[task]]
    hidden = Layer(scratch.hidden.weights[slot], scratch.hidden.active[slot])
    output = Layer(scratch.output.weights[slot], scratch.output.active[slot])
    spare, levels, results = scratch.spare[slot], hidden.active[:units], output.active[:outputs]
    initialise(hidden.weights, units, len(columns), problems.seed[task], 0, networks.first_step[task])
    initialise(output.weights, outputs, units, problems.seed[task], units, FIRST_STEP)
    step, point = 0, 0
    while point < len(path) and path[point] > 0:
        scoring = step == path[point]
        end = problems.n_rows[task] if scoring else problems.n_train[task]
        for first in range(0, end, tile_of(end)):
            rows = min(tile_of(end), end - first)
            forward(columns, first, rows, hidden, units, True)
            forward(levels, 0, rows, output, outputs, outputs == 1 and not is_trait)
            if outputs > 1:
                softmax(results, spare, rows)
            if scoring:
                test_index = problems.test_index[task, : problems.n_test[task]]
                score(results, first, rows, test_index, networks.scores[task, point])
                continue
            output_errors(problems.sign[task, first : first + rows], problems.target[task, first:], is_trait, results)
            add_gradients(levels, 0, rows, output, outputs)
            backward(results, output.weights[VALUE], levels, spare[0], rows)
            add_gradients(columns, first, rows, hidden, units)
        if scoring:
            point += 1
        else:
            update(hidden.weights, units)
            update(output.weights, outputs)
            step += 1


def tile_of(rows: Scalar) -> Scalar:
    """The size of the fewest equal tiles, each of which starts a cache line."""
    tiles = (rows + TILE - 1) // TILE
    return (rows + tiles * WARP - 1) // (tiles * WARP) * WARP


def initialise(weights: Array, units: Scalar, inputs: Scalar, seed: Scalar, first_unit: Scalar, step: Scalar) -> None:
    """Draws are keyed by a unit's number in the whole network, and an input's; the bias counts as the last input."""
    bound = math.sqrt(2 / (inputs + units))
    for unit in range(weights.shape[1]):
        for w in mine(weights.shape[2]):
            draw = below(mix(mix(seed, first_unit + unit), inputs if w == BIAS else w - 1), 1 << 24) / (1 << 23) - 1
            is_real = unit < units and w <= inputs
            weights[VALUE, unit, w], weights[STEP, unit, w] = (bound * draw, step) if is_real else (0.0, ZERO)
            weights[GRADIENT, unit, w], weights[LAST_WAY, unit, w] = ZERO, ZERO
    sync()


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


def score(results: Array, first: Scalar, rows: Scalar, test_index: Array, scores: Array) -> None:
    """Copy out those of a tile's rows that are wanted."""
    sync()
    for q in mine(len(test_index)):
        row = test_index[q] - first
        if 0 <= row < rows:
            for k in range(len(results)):
                scores[q, k] = results[k, row]
    sync()


def update(weights: Array, units: Scalar) -> None:
    """The padding has a step of 0, which never changes."""
    sync()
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
            gradient[w], last[w], steps[w] = ZERO, way, step
    sync()


KERNEL = Kernel("mlp", train, cuda_lanes=128, cuda_turns=3)
