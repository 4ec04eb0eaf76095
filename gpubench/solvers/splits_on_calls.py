"""A node's best split among genotype calls, counted a window of features at a time."""

from numpy import int32, uint8, uint32

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import NOTHING, Array, Scalar, index_of, lanes, largest, mine, ranked
from gpubench.solvers.splits import Node, gini_gain
from gpubench.solvers.tree_table import WINDOW, TreeTable


def search_scratch(device: Device, table: TreeTable, slots: int) -> Array:
    return device.xp.zeros((slots, 2, 2, WINDOW), "i4")


def search(
    table: TreeTable, values: Array, node: Node, start: Scalar, mtry: Scalar, scratch: Array, slot: int
) -> tuple[Scalar, Scalar]:
    """Returns the column of `values` and its threshold; the column is -1 if nothing splits the node."""
    features, best, tried, counts = len(node.order), NOTHING, 0, scratch[slot]
    drawn = len(node.negatives), len(node.positives)
    while tried < mtry or (best < 0 and tried < features):
        width = min(window(), (mtry if tried < mtry else features) - tried)
        count_calls(values, (start + tried) % features, node.negatives, counts[0])
        count_calls(values, (start + tried) % features, node.positives, counts[1])
        for j in mine(window()):
            one_up = gini_gain(node, counts[0, 0, j], counts[1, 0, j], drawn)
            two = gini_gain(node, counts[0, 1, j], counts[1, 1, j], drawn)
            gain = max(one_up, two) if j < width else -1.0
            # With no 1 in the node both cuts are one, and a 1 goes left, as it would of the midpoint.
            choice = 2 * (tried + j) + (1 if two >= one_up else 0)
            best = max(best, ranked(gain if tried < mtry else min(gain, 0.0), choice))
        best = largest(best)
        tried += width
    if best < 0:
        return -1, 0
    return (start + index_of(best) // 2) % features, index_of(best) % 2


def window() -> int:
    """Columns counted at once: a vector of them on the CPU, and one for each lane of a larger team."""
    return WINDOW if lanes() == 1 else min(lanes(), WINDOW)


def count_calls(values: Array, first: Scalar, rows: Array, counts: Array) -> None:
    """Count the calls of 1 or more, and of 2, in a window of columns. Eight rows' codes add up within a byte."""
    for j in mine(window()):
        counts[0, j], counts[1, j] = 0, 0
    zeros = uint32(len(values) - 1)
    for at in range(0, len(rows), 8):
        a, b = values[row_at(rows, at, zeros), first:], values[row_at(rows, at + 1, zeros), first:]
        c, d = values[row_at(rows, at + 2, zeros), first:], values[row_at(rows, at + 3, zeros), first:]
        e, f = values[row_at(rows, at + 4, zeros), first:], values[row_at(rows, at + 5, zeros), first:]
        g, h = values[row_at(rows, at + 6, zeros), first:], values[row_at(rows, at + 7, zeros), first:]
        for j in mine(window()):
            both = uint8(a[j] + b[j] + c[j] + d[j] + e[j] + f[j] + g[j] + h[j])
            counts[0, j] += int32(both & 15)
            counts[1, j] += int32(both >> 4)


def row_at(rows: Array, place: Scalar, zeros: Scalar) -> Scalar:
    place, last = uint32(place), uint32(len(rows) - 1)
    row = rows[min(place, last)]
    return row if place <= last else zeros


def value_at(values: Array, row: Scalar, column: Scalar) -> Scalar:
    return values[row, column]


def feature_at(order: Array, column: Scalar) -> Scalar:
    return order[column]
