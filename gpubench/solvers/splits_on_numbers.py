"""A node's best split among any numbers, with no sorting and no branch that depends on the data.

A feature's ranks give each row a bin. A large node uses the ranks themselves; a smaller one first closes up those
that it lacks. The rows are added to their bins, and a running sum gives the counts on one side of every cut.
"""

from typing import NamedTuple

from numpy import int32, int64, uint32, uint64

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import (
    NOTHING,
    Array,
    Scalar,
    add_to,
    count_bits,
    index_of,
    lane,
    lanes,
    largest,
    mine,
    mine_interleaved,
    ranked,
    set_bits,
    sum_before,
    sync,
    total,
    value_of,
    within,
)
from gpubench.solvers.splits import Node, gini_gain
from gpubench.solvers.tree_table import TreeTable

LOW_HALF = 0xFFFFFFFF


class Scratch(NamedTuple):
    by_row: Array  # uint32 [slots, 4, rows]
    counts: Array  # int64 [slots, 3, rows]
    marks: Array  # uint64 [slots, rows / 64]


class Work(NamedTuple):
    """One team's view. Counts are packed: negatives in the low half of an int64, and positives in the high."""

    rows: Array  # the node's, of both classes
    counts: Array  # each of those rows' draws
    in_bin: Array  # zero between scans
    up_to_bin: Array
    marks: Array  # a bit for each rank that the node holds; zero between scans
    marks_before: Array  # for each word of `marks`


def search_scratch(device: Device, table: TreeTable, slots: int) -> Scratch:
    xp, rows = device.xp, table.ranks.shape[2]
    return Scratch(
        xp.empty((slots, 4, rows), "u4"), xp.zeros((slots, 3, rows), "i8"), xp.zeros((slots, rows // 64 + 1), "u8")
    )


def search(
    table: TreeTable, values: Array, node: Node, start: Scalar, mtry: Scalar, scratch: Scratch, slot: int
) -> tuple[Scalar, Scalar]:
    """Returns the feature and its threshold; the feature is -1 if nothing splits the node."""
    size, by_row, counts = len(node.negatives) + len(node.positives), scratch.by_row[slot], scratch.counts[slot]
    work = Work(by_row[0, :size], counts[0], counts[1], counts[2], scratch.marks[slot], by_row[1])
    drawn = gather(node, node.negatives, 0, 0, work), gather(node, node.positives, len(node.negatives), 32, work)
    features, best, chosen, spare = len(node.order), ranked(-1.0, 0), int64(-1), 2
    for step in range(features):
        if step >= mtry and chosen >= 0:
            break
        feature, bins = node.order[(start + step) % features], by_row[spare, :size]
        count = choose_bins(table.ranks[node.matrix, feature], table.levels[node.matrix, feature], bins, work)
        cut = best_cut(node, drawn, bins, count, work)
        if value_of(cut) > value_of(best):
            best, chosen, spare = cut, int64(feature), 5 - spare
    if chosen < 0:
        return -1, 0.0
    return chosen, threshold_after(index_of(best), by_row[5 - spare], work.rows, values[chosen])


def gather(node: Node, rows: Array, first: Scalar, shift: int, work: Work) -> Scalar:
    """Copy one class's rows. Returns how often they were drawn."""
    drawn, own_rows, counts = int64(0), work.rows[first:], work.counts[first:]
    for place in mine(len(rows)):
        times = int64(abs(node.times[rows[place]]))
        own_rows[place], counts[place] = rows[place], times << shift
        drawn += times
    return total(drawn)


def choose_bins(ranks: Array, levels: Scalar, bins: Array, work: Work) -> Scalar:
    """Give each row a bin, in the order of its rank. Returns the number of bins."""
    if levels <= 2 * len(bins):
        for place in mine_interleaved(len(bins)):
            bins[place] = ranks[work.rows[place]]
        return int64(levels)
    if 256 * len(bins) * len(bins) <= levels:
        return bins_by_counting(ranks, bins, work)
    return bins_by_bitmap(ranks, levels, bins, work)


def bins_by_counting(ranks: Array, bins: Array, work: Work) -> Scalar:
    """A row's bin is the number of lower ranks. Most nodes are tiny, and must not pay for the length of a bitmap."""
    for place in mine(len(bins)):
        rank, lower = ranks[work.rows[place]], 0
        for other in range(len(bins)):
            lower += ranks[work.rows[other]] < rank
        bins[place] = lower
    return len(bins)


def bins_by_bitmap(ranks: Array, levels: Scalar, bins: Array, work: Work) -> Scalar:
    """A row's bin is the number of lower bits that the node's ranks set."""
    marks, count = work.marks[: levels // 64 + 1], 0
    for place in mine(len(bins)):
        bins[place] = rank = ranks[work.rows[place]]
        set_bits(marks, uint64(rank >> 6), uint64(1) << uint64(rank & 63))
    sync()
    for first in range(0, len(marks), lanes()):
        word = first + lane()
        before, everyone = sum_before(count_bits(marks[uint64(word)]) if within(word, len(marks)) else 0)
        if within(word, len(marks)):
            work.marks_before[uint64(word)] = count + before
        count += everyone
    sync()
    for place in mine(len(bins)):
        at, lower = uint64(bins[place] >> 6), (uint64(1) << uint64(bins[place] & 63)) - uint64(1)
        bins[place] = work.marks_before[at] + count_bits(marks[at] & lower)
    sync()
    for word in mine(len(marks)):
        marks[word] = 0
    return count


def best_cut(node: Node, drawn: tuple, bins: Array, count: Scalar, work: Work) -> Scalar:
    """The highest gain, ranked with the last bin to the left of its cut."""
    for place in mine_interleaved(len(bins)):
        add_to(work.in_bin, bins[place], work.counts[place])
    sync()
    passed, best = 0, NOTHING
    for first in range(0, count, lanes()):
        own = first + lane()
        held = work.in_bin[uint64(own)] if within(own, count) else 0
        before, everyone = sum_before(held)
        if within(own, count):
            work.up_to_bin[uint64(own)], work.in_bin[uint64(own)] = passed + before + held, 0
        passed += everyone
    for own in mine(count):
        left = work.up_to_bin[own]
        best = max(best, ranked(gini_gain(node, int32(left & LOW_HALF), int32(left >> 32), drawn), own))
    return largest(best)


def threshold_after(cut: Scalar, bins: Array, rows: Array, column: Array) -> Scalar:
    """Midway between the values on either side."""
    left, right = int64(NOTHING), int64(NOTHING)
    for place in mine(len(rows)):
        own, row = int64(bins[place]), int64(rows[place])
        left = max(left, (own << 32) | row if own <= cut else int64(NOTHING))
        right = max(right, (-own << 32) | row if own > cut else int64(NOTHING))
    low, high = column[largest(left) & LOW_HALF], column[largest(right) & LOW_HALF]
    middle = low / 2 + high / 2
    return middle if middle < high else low


def value_at(values: Array, row: Scalar, column: Scalar) -> Scalar:
    return values[uint32(column), row]


def feature_at(order: Array, column: Scalar) -> Scalar:
    return column
