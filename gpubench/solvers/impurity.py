"""What a tree's node holds, and how much purer a cut would make it.

Gini impurity with two classes is the squared error of labels of 0 and 1. So two classes and a trait share one gain,
in which each row brings an amount: a whole number, so that sums are exact in any order and equal gains are equal.
"""

from typing import NamedTuple

from numpy import float32, float64, int64, uint64

from gpubench.solvers.backends.team import (
    NOTHING,
    Array,
    Scalar,
    count_before,
    lane,
    lanes,
    largest,
    mine,
    ranked,
    sum_before,
    sync,
    total,
    value_of,
    within,
)
from gpubench.solvers.backends.vectors import Vector, as_float32, as_float64, as_int32, lower, select
from gpubench.solvers.bootstrap import times_of

NO_GAIN = float32(-1)  # of a cut that would leave a side too small
LARGEST_SUM = 2**31 - 1
MOST_LIGHT = 46340  # draws, whose products still fit an int32


class Node(NamedTuple):
    rows: Array  # each class's are together. With two classes these are only the negatives.
    positives: Array
    times: Array  # by row: how often it was drawn
    sign: Array  # as in `Problems`
    target: Array
    bagged: bool  # if so, class weights have acted on the draws already
    ratio: Scalar  # the weight of a positive draw against a negative's
    min_leaf: Scalar


class Notes(NamedTuple):
    """What summing up a node leaves for the search."""

    times: Array  # int32, by place in the node's list
    amounts: Array  # int32, likewise: a trait's amount, or with many classes the row's run
    run_starts: Array  # int32 [runs + 1]: a run is one class's part of the list
    drawn_before: Array  # int32 [runs + 1]
    run_weights: Array  # float64 [runs]


class Sums(NamedTuple):
    """Of a node with two classes or a trait."""

    is_mixed: Scalar
    is_light: Scalar  # whether leaves may be of any size, and draws weigh the same and are at most MOST_LIGHT
    drawn: Scalar
    amount: Scalar
    extra: Scalar  # what a unit of amount adds to a side's weight
    origin: Scalar  # the label whose amount is 0
    unit: Scalar  # of amount, in the labels' terms
    most_times: Scalar  # that one of a trait's rows was drawn


class Runs(NamedTuple):
    """Of a node with many classes."""

    is_mixed: Scalar
    drawn: Scalar
    n_runs: Scalar
    weight: Scalar
    squares: Scalar  # the sum of the classes' squared weights


def sum_up(node: Node, notes: Notes) -> Sums:
    negatives, positives = int64(len(node.rows)), int64(len(node.positives))
    is_mixed = negatives > 0 and positives > 0
    if is_mixed:  # otherwise any count gives the same leaf
        negatives, positives = draws_of(node.rows, node.times), draws_of(node.positives, node.times)
    is_light = node.bagged and node.min_leaf == 1 and negatives + positives <= MOST_LIGHT
    return Sums(is_mixed, is_light, negatives + positives, positives, node.ratio - 1, 0.0, 1.0, 0)


def draws_of(rows: Array, times: Array) -> Scalar:
    drawn = 0
    for place in mine(len(rows)):
        drawn += times[rows[place]]
    return int64(total(drawn))


def count_entries(rows: Array, times: Array) -> Scalar:
    return int64(len(rows))


def sum_up_trait(node: Node, notes: Notes) -> Sums:
    """Amounts measure the trait from the node's lowest value, as finely as lets their sum fit an int32."""
    lowest, highest, most_times, drawn, amount = int64(NOTHING), int64(NOTHING), int64(0), int64(0), int64(0)
    for place in mine(len(node.rows)):
        value, times = node.target[node.rows[place]], int64(node.times[node.rows[place]])
        lowest, highest = max(lowest, ranked(-value, 0)), max(highest, ranked(value, 0))
        notes.times[place], most_times = times, max(most_times, times)
        drawn += times
    origin, drawn = -float64(value_of(largest(lowest))), int64(total(drawn))
    spread = float64(value_of(largest(highest))) - origin
    steps = float64(LARGEST_SUM // drawn) / (spread if spread > 0 else 1.0)
    for place in mine(len(node.rows)):
        own = int64((float64(node.target[node.rows[place]]) - origin) * steps) * notes.times[place]
        notes.amounts[place] = own
        amount += own
    return Sums(spread > 0, False, drawn, int64(total(amount)), 0.0, origin, 1 / steps, largest(most_times))


def sum_up_classes(node: Node, notes: Notes) -> Runs:
    size, n_runs, drawn = len(node.rows), int64(0), int64(0)
    for first in range(0, size, lanes()):
        place, busy = min(first + lane(), size - 1), within(first + lane(), size)
        row, previous = node.rows[uint64(place)], node.rows[uint64(max(place - 1, 0))]
        is_first = busy & ((place == 0) | (node.target[row] != node.target[previous]))
        runs_before, new_runs = count_before(is_first)
        drawn_before, new_draws = sum_before(times_of(node.times, row) * busy)
        run: Scalar = uint64(n_runs + runs_before)
        if is_first | (lanes() == 1):  # a lone lane overwrites what it did not want, which spares it a branch
            notes.run_starts[run], notes.drawn_before[run] = place, drawn + drawn_before
        if busy:
            notes.times[uint64(place)] = times_of(node.times, row)
            notes.amounts[uint64(place)] = n_runs + runs_before + is_first - 1
        n_runs, drawn = n_runs + new_runs, drawn + new_draws
    if lane() == 0:
        notes.run_starts[n_runs], notes.drawn_before[n_runs] = size, drawn
    sync()
    weight, squares = 0.0, 0.0
    for run in mine(n_runs):
        notes.run_weights[run] = 1.0 if node.bagged else node.sign[node.rows[notes.run_starts[run]]]
        own = weight_of_run(notes, run)
        weight, squares = weight + own, squares + own * own
    return Runs(n_runs > 1, drawn, n_runs, total(weight), total(squares))


def drawn_of_run(notes: Notes, run: Scalar) -> Scalar:
    return notes.drawn_before[uint64(int64(run) + 1)] - notes.drawn_before[uint64(run)]


def weight_of_run(notes: Notes, run: Scalar) -> Scalar:
    return notes.run_weights[uint64(run)] * drawn_of_run(notes, run)


def gain_of_amount(node: Node, sums: Sums, drawn: Vector, amount: Vector, is_light: Scalar) -> Vector:
    """In proportion to the fall in impurity, if so many draws with so much amount go to one side.

    With equal weights only whole numbers are added, and exactly, so every device rounds it alike.
    """
    if is_light:
        excess, pairs = as_float32(as_int32(amount * sums.drawn - drawn * sums.amount)), drawn * (sums.drawn - drawn)
        return select(pairs > 0, excess * excess / as_float32(as_int32(pairs)), NO_GAIN)
    side, own = as_float64(drawn), as_float64(amount)
    imbalance, other = own * float64(sums.drawn) - side * float64(sums.amount), float64(sums.drawn) - side
    if sums.extra != 0:
        side, other = side + sums.extra * own, other + sums.extra * (float64(sums.amount) - own)
    return if_allowed(node, sums.drawn, drawn, imbalance * imbalance / (side * other))


def gain_of_classes(node: Node, runs: Runs, drawn: Vector, side: Vector, squares: Vector, others: Vector) -> Vector:
    """One more than the fall in impurity, so that rounding cannot choose among cuts that gain nothing.

    `side` is one side's weight. `squares` and `others` are each side's sum of the classes' squared weights.
    """
    other = runs.weight - side
    purity = (squares * other + others * side) / (side * other)
    return if_allowed(node, runs.drawn, drawn, purity - (runs.squares / runs.weight - 1))


def if_allowed(node: Node, all_drawn: Scalar, drawn: Vector, gain: Vector) -> Vector:
    return select(lower(as_int32(drawn), as_int32(all_drawn - drawn)) >= node.min_leaf, as_float32(gain), NO_GAIN)


def fall_of(sums: Sums, gain: Scalar) -> Scalar:
    """In the same proportion to the impurity that a cut removes, in every node of a forest."""
    return gain * sums.unit * sums.unit / (sums.drawn + sums.extra * sums.amount)


def fall_of_classes(runs: Runs, gain: Scalar) -> Scalar:
    return max(gain - 1.0, 0.0)
