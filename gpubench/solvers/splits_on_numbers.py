"""A node's best split among any numbers. The rows are sorted by each of a vector of features at once.

A key holds a row's rank in its high half, and in its low half a tag, from which its draws and its label follow.
Running sums along the sorted keys give what lies to the left of every cut.
"""

from typing import NamedTuple

import numpy as np
from numpy import float64, int32, int64, uint32, uint64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import NOTHING, Array, Scalar, largest, mine, sync
from gpubench.solvers.backends.vectors import (
    WIDTH,
    Vector,
    as_float64,
    as_int32,
    columns,
    gather,
    gather_across,
    load,
    lower,
    scatter,
    select,
    spread,
    store,
    sum_over_ways,
    way,
    ways,
)
from gpubench.solvers.impurity import NO_GAIN, Node, Notes, Runs, Sums, gain_of_amount, gain_of_classes
from gpubench.solvers.sorting import padded_size, sort_columns
from gpubench.solvers.splits import Best, Block, Features, consider
from gpubench.solvers.tree_table import TreeTable

LOW_HALF = 0xFFFFFFFF
MOST_FOR_INT32 = 2**15 - 1  # rows, whose ranks and tags then fit half of one


class Scratch(NamedTuple):
    keys: Array  # int32 or int64 [slots, a vector for each row]
    passed: Array  # int32 [slots, a vector for each class]: its draws to the left of a cut
    tag_bits: Scalar  # of the keys' type, as is the next
    highest_key: Scalar


def search_scratch(device: Device, table: TreeTable, n_classes: int, slots: int) -> Scratch:
    rows = table.ranks.shape[2]
    kind = int32 if rows <= MOST_FOR_INT32 else int64
    keys, passed = (
        device.aligned((slots, WIDTH * lines), own) for lines, own in ((padded_size(rows), kind), (n_classes, "i4"))
    )
    return Scratch(keys, passed, kind(np.iinfo(kind).bits // 2), kind(np.iinfo(kind).max))


def block_width(first: Scalar, n_features: Scalar) -> Scalar:
    return WIDTH


def try_block(
    features: Features, block: Block, node: Node, sums: Sums, notes: Notes, best: Best, scratch: Scratch, slot: int
) -> Best:
    keys, size, n_features = scratch.keys[slot], len(node.rows) + len(node.positives), len(features.order)
    places = block.first + lower(columns(), block.width - 1)
    chosen = gather(features.order, select(places < n_features, places, places - n_features))
    for is_positive in range(2):
        rows, first = node.positives if is_positive else node.rows, is_positive * len(node.rows)
        for place in range(way(), len(rows), ways()):
            row = rows[uint64(place)]
            rank = as_int32(gather_across(features.ranks, chosen, row))
            store(keys, first + place, rank << spread(scratch.tag_bits) | tag_of(node, row, place, is_positive))
    sort_columns(keys, size, scratch.highest_key)
    gain, cut = best_cuts(keys, size, node, sums, notes, scratch, slot)
    sync()
    return consider(best, block, columns(), gain, cut)


def tag_of(node: Node, row: Scalar, place: Scalar, is_positive: Scalar) -> Scalar:
    return 2 * node.times[row] + is_positive


def read_tag(tag: Vector, notes: Notes) -> tuple[Vector, Vector]:
    """The row's draws, and its amount."""
    times = as_int32(tag >> 1)
    return times, as_int32(times & 0 - (tag & 1))


def place_as_tag(node: Node, row: Scalar, place: Scalar, is_positive: Scalar) -> Scalar:
    return place


def read_notes(tag: Vector, notes: Notes) -> tuple[Vector, Vector]:
    return gather(notes.times, tag), gather(notes.amounts, tag)


def read_key(keys: Array, place: Scalar, size: Scalar, tag_bits: Scalar) -> tuple[Vector, Vector, Vector]:
    """The rank, the tag, and whether a cut can follow. Past the end, the last key is read again."""
    key = load(keys, place if ways() == 1 else min(place, size - 1))
    following = load(keys, place + 1 if ways() == 1 else min(place + 1, size - 1))
    rank = as_int32(key >> tag_bits)
    return rank, as_int32(key & (1 << tag_bits) - 1), rank < as_int32(following >> tag_bits)


def best_cuts(
    keys: Array, size: Scalar, node: Node, sums: Sums, notes: Notes, scratch: Scratch, slot: int
) -> tuple[Vector, Vector]:
    """Each column's highest gain, and the last rank to the left of its cut."""
    best = spread(NO_GAIN)
    cut = drawn = amount = spread(int32(0))
    for first in range(0, size - 1, ways()):
        rank, tag, can_cut = read_key(keys, first + way(), size, scratch.tag_bits)
        times, own = read_tag(tag, notes)
        (drawn_here, new_draws), (amount_here, new_amount) = sum_over_ways(times), sum_over_ways(own)
        gain = gain_of_amount(node, sums, as_int32(drawn + drawn_here), as_int32(amount + amount_here))
        gain = select(can_cut, gain, NO_GAIN)
        best, cut = select(gain > best, gain, best), select(gain > best, rank, cut)
        drawn, amount = as_int32(drawn + new_draws), as_int32(amount + new_amount)
    return best, cut


def best_cuts_of_classes(
    keys: Array, size: Scalar, node: Node, runs: Runs, notes: Notes, scratch: Scratch, slot: int
) -> tuple[Vector, Vector]:
    """A row changes only its own class's square on each side. That depends on the row before, so one way does it."""
    best, passed, is_working = spread(NO_GAIN), scratch.passed[slot], way() == 0
    cut = drawn = spread(int32(0))
    side, squares, others = spread(float64(0)), spread(float64(0)), spread(runs.squares)
    for run in range(runs.n_runs * is_working):
        store(passed, run, drawn)
    for place in range((size - 1) * is_working):
        rank, tag, can_cut = read_key(keys, place, size, scratch.tag_bits)
        times, run = read_notes(tag, notes)
        earlier = gather(passed, WIDTH * run + columns())
        later = gather(notes.drawn_before, run + 1) - gather(notes.drawn_before, run) - earlier
        scatter(passed, WIDTH * run + columns(), earlier + times)
        weight = gather(notes.run_weights, run)
        moved = weight * as_float64(times)
        drawn, side = as_int32(drawn + times), side + moved
        squares += moved * weight * as_float64(2 * earlier + times)
        others -= moved * weight * as_float64(2 * later - times)
        gain = select(can_cut, gain_of_classes(node, runs, drawn, side, squares, others), NO_GAIN)
        best, cut = select(gain > best, gain, best), select(gain > best, rank, cut)
    return best, cut


def rule_of(features: Features, place: Scalar, cut: Scalar, node: Node) -> tuple[tuple, Scalar]:
    """What `goes_left` needs for the feature at this place of the order, and the threshold, midway across the cut."""
    ranks, values = features.ranks[features.order[uint64(place)]], features.values[features.order[uint64(place)]]
    left, right = int64(NOTHING), int64(NOTHING)
    for is_positive in range(2):
        rows = node.positives if is_positive else node.rows
        for entry in mine(len(rows)):
            row, rank = int64(rows[entry]), int64(ranks[rows[entry]])
            left = max(left, (rank << 32) | row if rank <= cut else int64(NOTHING))
            right = max(right, (-rank << 32) | row if rank > cut else int64(NOTHING))
    low, high = values[uint32(largest(left) & LOW_HALF)], values[uint32(largest(right) & LOW_HALF)]
    middle = low / 2 + high / 2
    threshold = middle if middle < high else low
    return (values, threshold), threshold


def goes_left(rule: tuple, row: Scalar) -> Scalar:
    values, threshold = rule
    return values[row] <= threshold
