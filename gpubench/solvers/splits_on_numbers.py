"""A node's best split among any numbers. The rows are sorted by each of a vector of features at once.

A key holds a row's rank, and in its low bits a tag, from which its draws and its label follow.
Running sums along the sorted keys give what lies to the left of every cut.
"""

from typing import NamedTuple

import numpy as np
from numpy import float64, int32, int64, uint64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array, Scalar, sync
from gpubench.solvers.backends.vectors import (
    WIDTH,
    Vector,
    as_float64,
    as_int32,
    columns,
    gather,
    gather_across,
    higher,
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
from gpubench.solvers.splits import Best, Block, Cut, Features, consider


class Scratch(NamedTuple):
    keys: Array  # int32, or failing that int64 [slots, a vector for each row]
    passed: Array  # int32 [slots, a vector for each class]: its draws to the left of a cut
    tag_bits: int
    highest_key: Scalar


def search_scratch(device: Device, rows: int, highest_tag: int, n_classes: int, slots: int) -> Scratch:
    tag_bits = highest_tag.bit_length()
    kind = int32 if (rows - 1).bit_length() + tag_bits < 32 else int64
    keys = device.aligned((slots, WIDTH * padded_size(rows)), kind)
    return Scratch(keys, device.aligned((slots, WIDTH * n_classes), "i4"), tag_bits, kind(np.iinfo(kind).max))


def highest_tag(device: Device, sign: Array, task: str) -> int:
    """Narrow keys sort twice as fast, so with many rows of two classes it pays to bound a row's draws more closely.

    Its expected draws are at most the ratio of the weights. The chance of 64 more than twice that is below 1e-30.
    """
    most_times = sign.shape[1]
    if most_times >= 2**15 and task == "binary":
        weights = abs(sign)
        ratio = float(weights.max() / device.xp.where(weights > 0, weights, weights.max()).min())
        most_times = min(most_times, int(2 * ratio) + 64)
    return 2 * most_times + 1


def block_width(first: Scalar, n_features: Scalar) -> Scalar:
    return WIDTH


def try_block(
    features: Features, block: Block, node: Node, sums: Sums, notes: Notes, best: Best, scratch: Scratch, slot: int
) -> Best:
    keys, size, n_features = scratch.keys[slot], len(node.rows) + len(node.positives), len(features.order)
    places = block.first + lower(columns(), block.width - 1)
    chosen = gather(features.order, select(places < n_features, places, places - n_features))
    zero = spread(scratch.highest_key) & 0  # as wide as a key
    for is_positive in range(2):
        rows, first = node.positives if is_positive else node.rows, is_positive * len(node.rows)
        for place in range(way(), len(rows), ways()):
            row = rows[uint64(place)]
            rank = gather_across(features.ranks, chosen, row) | zero
            store(keys, first + place, rank << scratch.tag_bits | tag_of(node, row, place, is_positive))
    sort_columns(keys, size, scratch.highest_key)
    cut = best_cuts(keys, size, node, sums, notes, scratch, slot)
    sync()
    return consider(best, block, columns(), cut)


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


def read_key(keys: Array, tag_bits: Scalar, place: Scalar, size: Scalar) -> tuple[Vector, Vector]:
    """The tag, and whether the next rank is higher, so that a cut can follow. Past the end, no cut can."""
    key = load(keys, place if ways() == 1 else min(place, size - 1))
    following, tags = load(keys, place + 1 if ways() == 1 else min(place + 1, size - 1)), (1 << tag_bits) - 1
    return as_int32(key & tags), (key | tags) < following


def improved(best: tuple[Vector, Vector], gain: Vector, place: Scalar, can_cut: Vector) -> tuple[Vector, Vector]:
    """Each column's highest gain so far, and the place that its cut follows."""
    gain = select(can_cut, gain, NO_GAIN)
    return higher(gain, best[0]), select(gain > best[0], int32(place), best[1])


def cut_after(keys: Array, tag_bits: Scalar, gain: Vector, place: Vector) -> Cut:
    at = WIDTH * place + columns()
    return Cut(gain, as_int32(gather(keys, at) >> tag_bits), as_int32(gather(keys, at + WIDTH) >> tag_bits))


def best_cuts(keys: Array, size: Scalar, node: Node, sums: Sums, notes: Notes, scratch: Scratch, slot: int) -> Cut:
    """For each column. The two calls give each way of computing a gain a loop of its own."""
    if sums.is_light:
        gain, place = scan(keys, scratch.tag_bits, size, node, sums, notes, True)
    else:
        gain, place = scan(keys, scratch.tag_bits, size, node, sums, notes, False)
    return cut_after(keys, scratch.tag_bits, gain, place)


def scan(keys: Array, tag_bits: Scalar, size: Scalar, node: Node, sums: Sums, notes: Notes, is_light: bool) -> tuple:
    drawn = amount = spread(int32(0))
    best = spread(NO_GAIN), spread(int32(0))
    for first in range(0, size - 1, ways()):
        tag, can_cut = read_key(keys, tag_bits, first + way(), size)
        times, own = read_tag(tag, notes)
        (drawn_here, new_draws), (amount_here, new_amount) = sum_over_ways(times), sum_over_ways(own)
        gain = gain_of_amount(node, sums, as_int32(drawn + drawn_here), as_int32(amount + amount_here), is_light)
        best = improved(best, gain, first + way(), can_cut)
        drawn, amount = as_int32(drawn + new_draws), as_int32(amount + new_amount)
    return best


def best_cuts_of_classes(
    keys: Array, size: Scalar, node: Node, runs: Runs, notes: Notes, scratch: Scratch, slot: int
) -> Cut:
    """A row changes only its own class's square on each side. That depends on the row before, so one way does it."""
    drawn, passed, is_working = spread(int32(0)), scratch.passed[slot], way() == 0
    best = spread(NO_GAIN), spread(int32(0))
    side, squares, others = spread(float64(0)), spread(float64(0)), spread(runs.squares)
    for run in range(runs.n_runs * is_working):
        store(passed, run, drawn)
    for place in range((size - 1) * is_working):
        tag, can_cut = read_key(keys, scratch.tag_bits, place, size)
        times, run = read_notes(tag, notes)
        earlier = gather(passed, WIDTH * run + columns())
        later = gather(notes.drawn_before, run + 1) - gather(notes.drawn_before, run) - earlier
        scatter(passed, WIDTH * run + columns(), earlier + times)
        weight = gather(notes.run_weights, run)
        moved = weight * as_float64(times)
        drawn, side = as_int32(drawn + times), side + moved
        squares += moved * weight * as_float64(2 * earlier + times)
        others -= moved * weight * as_float64(2 * later - times)
        best = improved(best, gain_of_classes(node, runs, drawn, side, squares, others), place, can_cut)
    return cut_after(keys, scratch.tag_bits, best[0], best[1])


def rule_of(features: Features, place: Scalar, cut: Cut) -> tuple[tuple, Scalar]:
    """What `goes_left` needs for the feature at this place of the order, and the threshold, midway across the cut."""
    feature = features.order[uint64(place)]
    values, row_of_rank = features.values[feature], features.row_of_rank[feature]
    low, high = values[row_of_rank[uint64(cut.below)]], values[row_of_rank[uint64(cut.above)]]
    middle = low / 2 + high / 2
    threshold = middle if middle < high else low
    return (features.ranks[feature], cut.below, values, threshold), threshold


def goes_left(rule: tuple, row: Scalar) -> Scalar:
    """For a training row, by its rank, which the search has just brought into the cache."""
    return rule[0][row] <= rule[1]


def tested_goes_left(rule: tuple, row: Scalar) -> Scalar:
    return rule[2][row] <= rule[3]
