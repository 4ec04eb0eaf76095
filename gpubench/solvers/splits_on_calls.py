"""A node's best split among genotype calls, which are counted a block of features at a time.

The calls are packed as `tree_table` describes. Rows are added up in nibbles, and nibbles in bytes, before either
can overflow. A tally has eight vectors: for each byte of a word, the rows with 1 or more and the rows with 2.
"""

from typing import NamedTuple

from numpy import float64, int32, int64, uint32, uint64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array, Scalar
from gpubench.solvers.backends.vectors import (
    WIDTH,
    Vector,
    as_float64,
    as_int32,
    columns,
    higher,
    load,
    select,
    spread,
    store,
    sum_over_ways,
    way,
    ways,
)
from gpubench.solvers.impurity import Node, Notes, Runs, Sums, gain_of_amount, gain_of_classes, weight_of_run
from gpubench.solvers.splits import Best, Block, Cut, Features, consider
from gpubench.solvers.tree_table import BLOCK, BYTES, PLANES, TILE

NIBBLE_ONES, BYTE_ONES, LOW_NIBBLES = 0x11111111, 0x01010101, 0x0F0F0F0F
FULL_BYTE = 255
GROUP = 7  # rows that a way loads at once
CHUNK = 252  # whole groups for each of four ways, and no more than a byte can count
TALLY = 2 * BYTES


class Scratch(NamedTuple):
    tallies: Array  # int32 [slots, a tally for each class, or for a trait one of draws and one of amounts]


def search_scratch(device: Device, n_classes: int, slots: int) -> Scratch:
    return Scratch(device.aligned((slots, max(n_classes, 2) * TALLY * WIDTH), "i4"))


def block_width(first: Scalar, n_features: Scalar) -> Scalar:
    return min(BLOCK - (first & (BLOCK - 1)), n_features - first)


def try_block(
    features: Features, block: Block, node: Node, sums: Sums, notes: Notes, best: Best, scratch: Scratch, slot: int
) -> Best:
    tallies, first = scratch.tallies[slot], uint32(block.first)
    tally(features.values[first // TILE], int32(first // BLOCK & (PLANES - 1)), node, sums, notes, tallies)
    for byte in range(way(), BYTES, ways()):
        one_up = gain_at(tallies, 2 * byte, node, sums, notes)
        two = gain_at(tallies, 2 * byte + 1, node, sums, notes)
        # With no 1 in the node both cuts are one, and a 1 goes left, as it would of the midpoint.
        cut = select(two >= one_up, spread(int32(1)), int32(0))
        offset = as_int32(WIDTH * byte + columns() - (block.first & (BLOCK - 1)))
        best = consider(best, block, offset, Cut(higher(one_up, two), cut, cut))
    return best


def tally(words: Array, plane: Scalar, node: Node, sums: Sums, notes: Notes, tallies: Array) -> None:
    for own in range(2):
        count_calls(words, plane, node.positives if own else node.rows, tallies, own * TALLY)


def gain_at(tallies: Array, line: Scalar, node: Node, sums: Sums, notes: Notes) -> Vector:
    positives = load(tallies, TALLY + line)
    return gain_of_amount(node, sums, as_int32(load(tallies, line) + positives), positives, sums.is_light)


def tally_classes(words: Array, plane: Scalar, node: Node, runs: Runs, notes: Notes, tallies: Array) -> None:
    for run in range(runs.n_runs):
        first, stop = uint32(notes.run_starts[uint64(run)]), uint32(notes.run_starts[uint64(run + 1)])
        count_calls(words, plane, node.rows[first:stop], tallies, run * TALLY)


def gain_of_classes_at(tallies: Array, line: Scalar, node: Node, runs: Runs, notes: Notes) -> Vector:
    drawn = spread(int32(0))
    side = squares = others = spread(float64(0))
    for run in range(runs.n_runs):
        count = load(tallies, run * TALLY + line)
        own = as_float64(count) * notes.run_weights[uint64(run)]
        other = weight_of_run(notes, run) - own
        drawn, side, squares, others = as_int32(drawn + count), side + own, squares + own * own, others + other * other
    return gain_of_classes(node, runs, drawn, side, squares, others)


def tally_trait(words: Array, plane: Scalar, node: Node, sums: Sums, notes: Notes, tallies: Array) -> None:
    """Each row is listed once. Its draws are added up in bytes, but its amount needs a whole word for each test."""
    chunk: Scalar = uint32(FULL_BYTE) // uint32(sums.most_times)
    zero = spread(int32(0))
    a = b = c = d = e = f = g = h = zero
    for first in range(0, len(node.rows), chunk):
        ones = twos = zero
        for place in range(first + way(), min(first + chunk, len(node.rows)), ways()):
            calls = load(words, node.rows[uint64(place)]) >> plane
            times, amount = notes.times[uint64(place)], notes.amounts[uint64(place)]
            ones, twos = as_int32(ones + (calls & BYTE_ONES) * times), as_int32(twos + (calls >> 4 & BYTE_ONES) * times)
            a, b = add_if(calls, 0, amount, a), add_if(calls, 4, amount, b)
            c, d = add_if(calls, 8, amount, c), add_if(calls, 12, amount, d)
            e, f = add_if(calls, 16, amount, e), add_if(calls, 20, amount, f)
            g, h = add_if(calls, 24, amount, g), add_if(calls, 28, amount, h)
        add_bytes(ones, twos, tallies, int64(0), first > 0)
    put_amounts(a, b, tallies, 0)
    put_amounts(c, d, tallies, 1)
    put_amounts(e, f, tallies, 2)
    put_amounts(g, h, tallies, 3)


def add_if(calls: Vector, bit: int, amount: Scalar, amounts: Vector) -> Vector:
    return as_int32(amounts + (calls >> bit & 1) * amount)


def put_amounts(one_up: Vector, two: Vector, tallies: Array, byte: int) -> None:
    one_up, two = sum_over_ways(one_up)[1], sum_over_ways(two)[1]
    if byte % ways() == way():
        store(tallies, TALLY + 2 * byte, one_up)
        store(tallies, TALLY + 2 * byte + 1, two)


def gain_of_trait_at(tallies: Array, line: Scalar, node: Node, sums: Sums, notes: Notes) -> Vector:
    return gain_of_amount(node, sums, load(tallies, line), load(tallies, TALLY + line), False)


def count_calls(words: Array, plane: Scalar, rows: Array, tallies: Array, line: Scalar) -> None:
    """Fill the tally that starts at `line`. There must be a row."""
    for first in range(0, len(rows), CHUNK):
        ones = twos = spread(int32(0))
        stop = min(first + CHUNK, len(rows))
        for start in range(first, stop, GROUP * ways()):
            nibbles = spread(int32(0))
            if start + GROUP * ways() <= stop:
                for turn in range(GROUP):
                    nibbles = add_row(words, rows[uint64(start + way() + turn * ways())], plane, nibbles)
            else:
                for turn in range(GROUP):
                    nibbles = add_row(words, row_or_zeros(words, rows, start + way() + turn * ways()), plane, nibbles)
            ones, twos = as_int32(ones + (nibbles & LOW_NIBBLES)), as_int32(twos + (nibbles >> 4 & LOW_NIBBLES))
        add_bytes(ones, twos, tallies, line, first > 0)


def add_row(words: Array, row: Scalar, plane: Scalar, nibbles: Vector) -> Vector:
    return as_int32(nibbles + as_int32(as_int32(load(words, row) >> plane) & NIBBLE_ONES))


def row_or_zeros(words: Array, rows: Array, place: Scalar) -> Scalar:
    place, last = uint32(place), uint32(len(rows) - 1)
    row = rows[min(place, last)]
    return row if place <= last else uint32(uint32(len(words)) // WIDTH - 1)


def add_bytes(ones: Vector, twos: Vector, tallies: Array, line: Scalar, has_earlier: Scalar) -> None:
    """Each way keeps its own bytes' lines, and alone reads them, so no barrier is needed."""
    ones, twos = sum_over_ways(ones)[1], sum_over_ways(twos)[1]
    for byte in range(way(), BYTES, ways()):
        one_up, two = as_int32(ones >> 8 * byte & FULL_BYTE), as_int32(twos >> 8 * byte & FULL_BYTE)
        if has_earlier:
            one_up = as_int32(one_up + load(tallies, line + 2 * byte))
            two = as_int32(two + load(tallies, line + 2 * byte + 1))
        store(tallies, line + 2 * byte, one_up)
        store(tallies, line + 2 * byte + 1, two)


def rule_of(features: Features, place: Scalar, cut: Cut) -> tuple[tuple, Scalar]:
    """What `goes_left` needs for the feature at this place of the order, and the highest call that goes left."""
    own = uint32(place)
    bit = 8 * (own // WIDTH % BYTES) + 4 * cut.below + own // BLOCK % PLANES
    return (features.values[own // TILE, own % WIDTH :], uint32(1 << bit)), float64(cut.below)


def goes_left(rule: tuple, row: Scalar) -> Scalar:
    words, bit = rule
    return uint32(words[uint64(row) * uint64(WIDTH)] & bit) == 0
