"""Finding a tree node's best split."""

from typing import NamedTuple

from numpy import float64, int32, int64, uint8, uint32, uint64

from gpubench.solvers.device import Device
from gpubench.solvers.team import NOTHING, Array, Scalar, index_of, lane, lanes, largest, lowest_bit, ranked
from gpubench.solvers.tree_table import WINDOW, Table


class Node(NamedTuple):
    negatives: Array
    positives: Array
    ratio: Scalar  # a positive row's weight against a negative's
    min_leaf: Scalar
    matrix: Scalar
    values: Array  # [rows, columns]
    order: Array


def search_scratch(device: Device, table: Table, slots: int) -> Array:
    if table.values.dtype == "u1":
        return device.xp.zeros((slots, 2, 2, WINDOW), "i4")
    rows = table.ranks.shape[2]
    return device.xp.zeros((slots, device.warp, rows + rows // 64 + 1), "u8")


def gini_gain(node: Node, negatives: Scalar, positives: Scalar) -> Scalar:
    """Proportional to the fall in impurity if these rows go to one side, or -1 if a side would be too small.

    With equal weights this is one division of whole numbers, so every device rounds it alike and equal gains are equal.
    """
    all_negatives, all_positives = float64(len(node.negatives)), float64(len(node.positives))
    side = float64(negatives) + float64(positives)
    other = all_negatives + all_positives - side
    imbalance = float64(positives) * all_negatives - float64(negatives) * all_positives
    extra = node.ratio - 1
    gain = imbalance * imbalance / ((side + extra * positives) * (other + extra * (all_positives - positives)))
    return gain if min(side, other) >= node.min_leaf else -1.0


def search_calls(table: Table, node: Node, start: Scalar, mtry: Scalar, counts: Array) -> tuple[Scalar, Scalar]:
    """Returns the column of `node.values` and its threshold; the column is -1 if nothing splits the node."""
    features, best, tried = len(node.order), NOTHING, 0
    while tried < mtry or (best < 0 and tried < features):
        width = min(WINDOW, (mtry if tried < mtry else features) - tried)
        count_calls(node.values, (start + tried) % features, node.negatives, counts[0])
        count_calls(node.values, (start + tried) % features, node.positives, counts[1])
        for j in range(lane(), WINDOW, lanes()):
            one_up = gini_gain(node, counts[0, 0, j], counts[1, 0, j])
            two = gini_gain(node, counts[0, 1, j], counts[1, 1, j])
            gain = max(one_up, two) if j < width else -1.0
            # With no 1 in the node both cuts are one, and a 1 goes left, as it would of the midpoint.
            choice = 2 * (tried + j) + (1 if two >= one_up else 0)
            best = max(best, ranked(gain if tried < mtry else min(gain, 0.0), choice))
        best = largest(best)
        tried += width
    if best < 0:
        return -1, 0
    return (start + index_of(best) // 2) % features, index_of(best) % 2


def count_calls(values: Array, first: Scalar, rows: Array, counts: Array) -> None:
    """Count the calls of 1 or more, and of 2, in WINDOW columns. Eight rows' codes add up within a byte."""
    for j in range(lane(), WINDOW, lanes()):
        counts[0, j], counts[1, j] = 0, 0
    zeros = uint32(len(values) - 1)
    for at in range(0, len(rows), 8):
        a, b = values[row_at(rows, at, zeros), first:], values[row_at(rows, at + 1, zeros), first:]
        c, d = values[row_at(rows, at + 2, zeros), first:], values[row_at(rows, at + 3, zeros), first:]
        e, f = values[row_at(rows, at + 4, zeros), first:], values[row_at(rows, at + 5, zeros), first:]
        g, h = values[row_at(rows, at + 6, zeros), first:], values[row_at(rows, at + 7, zeros), first:]
        for j in range(lane(), WINDOW, lanes()):
            both = uint8(a[j] + b[j] + c[j] + d[j] + e[j] + f[j] + g[j] + h[j])
            counts[0, j] += int32(both & 15)
            counts[1, j] += int32(both >> 4)


def row_at(rows: Array, place: Scalar, zeros: Scalar) -> Scalar:
    row = rows[uint64(min(place, len(rows) - 1))]
    return row if place < len(rows) else zeros


def search(table: Table, node: Node, start: Scalar, mtry: Scalar, scratch: Array) -> tuple[Scalar, Scalar]:
    """As `search_calls`, for any numbers. Each lane scans features of its own."""
    features, best, tried, threshold = len(node.order), NOTHING, 0, 0.0
    own = NOTHING
    while tried < mtry or (best < 0 and tried < features):
        stop = mtry if tried < mtry else min(tried + lanes(), features)
        for step in range(tried + lane(), stop, lanes()):
            gain, middle = scan(table, node, node.order[(start + step) % features], scratch[lane()])
            key = ranked(gain if tried < mtry else min(gain, 0.0), step)
            if key > own:
                own, threshold = key, middle
        best, tried = largest(own), stop
    if best < 0:
        return -1, 0.0
    threshold = int64(largest(float64(threshold).view(int64) if own == best else NOTHING)).view(float64)
    return int64(node.order[(start + index_of(best)) % features]), threshold


def scan(table: Table, node: Node, feature: Scalar, work: Array) -> tuple[Scalar, Scalar]:
    """A feature's best gain and threshold. Marking ranks in a bitmap sorts the rows; `work` is left all zero."""
    ranks, levels = table.ranks[node.matrix, feature], table.levels[node.matrix, feature]
    counts, marks = work[: len(ranks)], work[len(ranks) :]
    mark(ranks, node.negatives, uint64(1), counts, marks)
    mark(ranks, node.positives, uint64(1 << 32), counts, marks)
    best, low, high, last, passed = -1.0, uint64(0), uint64(0), uint64(0), uint64(0)
    for word in range(len(marks)):
        bits, marks[word] = marks[word], uint64(0)
        while bits:
            rank = uint64(64 * word) + uint64(lowest_bit(bits))
            bits &= bits - uint64(1)
            gain = gini_gain(node, uint32(passed & uint64(0xFFFFFFFF)), uint32(passed >> uint64(32)))
            if gain > best:
                best, low, high = gain, last, rank
            passed, last = passed + counts[rank], rank
            counts[rank] = 0
    middle = levels[low] / 2 + levels[high] / 2
    return best, middle if middle < levels[high] else levels[low]


def mark(ranks: Array, rows: Array, unit: Scalar, counts: Array, marks: Array) -> None:
    for place in range(len(rows)):
        rank = uint64(ranks[rows[place]])
        counts[rank] += unit
        marks[rank >> uint64(6)] |= uint64(1) << (rank & uint64(63))
