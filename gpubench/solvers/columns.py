"""Kernels that work a column at a time: copying columns out of a table, and summarising or ranking them."""

import math
from typing import NamedTuple

from numpy import float64, int64, uint64

from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import (
    NOTHING,
    WARP,
    Array,
    Scalar,
    count_before,
    lane,
    lanes,
    largest,
    mine,
    total,
    within,
)

GATHERED_ROWS = 64  # by one task: few enough to stay in the nearest cache while their columns are read in turn


class Selection(NamedTuple):
    """Matrices, as rows and columns of one table. An index of -1 chooses nothing."""

    table: Array  # int8 or float64 [samples, features]
    rows: Array  # int32 [matrices, rows]
    features: Array  # int32 [matrices, features]


def gather(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """Copy some rows of a `Selection` into columns [matrices, features, rows]."""
    selection, columns = batch
    parts = (selection.rows.shape[1] + GATHERED_ROWS - 1) // GATHERED_ROWS
    matrix, first = task // parts, task % parts * GATHERED_ROWS
    rows, features = selection.rows[matrix, first : first + GATHERED_ROWS], selection.features[matrix]
    for place in range(len(features)):
        feature, column = features[place], columns[matrix, place, first:]
        if feature >= 0:
            for row in mine(len(rows)):
                if rows[row] >= 0:
                    column[row] = selection.table[uint64(rows[row]), uint64(feature)]


def add_up(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """For each column of a table, over some rows: how many are known, and the sums that give their variance.

    Sums are of distances from a value that the column holds, so a constant column's are exactly zero.
    """
    table, all_rows, gap, sums = batch
    count, origin, first, second, differing = sums[0, task], sums[1, task], sums[2, task], sums[3, task], sums[4, task]
    for place in range(all_rows.shape[1]):
        if all_rows[task, place] >= 0:
            line = table[all_rows[task, place]]
            for column in mine(len(line)):
                value = float64(line[column])
                known = (value == value) & (value != gap)
                origin[column] = origin[column] if count[column] else value
                shifted = value - origin[column] if known else 0.0
                count[column] += known
                first[column] += shifted
                second[column] += shifted * shifted
                differing[column] += shifted != 0


def count_equal(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """How many of a column's training rows hold one value."""
    columns, n_train, wanted, out = batch
    matrix, feature = task // columns.shape[1], task % columns.shape[1]
    column, count = columns[matrix, feature], 0
    for row in mine(n_train[matrix]):
        count += column[row] == wanted
    found = total(count)
    if lane() == 0:
        out[matrix, feature] = found


def measure_range(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """A column's number of NaNs, and its lowest and highest other value: in the training rows, and in the test rows."""
    columns, n_train, n_rows, out = batch
    matrix, feature = task // columns.shape[1], task % columns.shape[1]
    for part in range(2):
        first, stop = n_train[matrix] if part else 0, n_rows[matrix] if part else n_train[matrix]
        values, gaps, lowest, highest = columns[matrix, feature, first:stop], 0, int64(NOTHING), int64(NOTHING)
        for row in mine(len(values)):
            value = float64(values[row])
            key = in_order(float64(value).view(int64))
            gaps += value != value
            lowest = max(lowest, ~key if value == value else int64(NOTHING))
            highest = max(highest, key if value == value else int64(NOTHING))
        count, low, high = total(gaps), in_order(~largest(lowest)), in_order(largest(highest))
        if lane() == 0:  # where there is no value, both ends come out as NaN
            out[part, 0, matrix, feature] = count
            out[part, 1, matrix, feature] = int64(low).view(float64)
            out[part, 2, matrix, feature] = int64(high).view(float64)


def in_order(bits: Scalar) -> Scalar:
    """Make a float64's bits sort as the float does. Its own inverse."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


def measure_moments(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """A column's mean and population SD, over those of its training rows that a mask chooses."""
    columns, n_train, matrices, masks, out = batch
    subset, feature = task // columns.shape[1], task % columns.shape[1]
    column, chosen = columns[matrices[subset], feature], masks[subset, : n_train[matrices[subset]]]
    count, first, second = 0.0, 0.0, 0.0
    for row in mine(len(chosen)):
        count += float64(chosen[row])
        first += float64(column[row]) * chosen[row]
    count = max(total(count), 1.0)
    mean = total(first) / count
    for row in mine(len(chosen)):
        second += (column[row] - mean) * (column[row] - mean) * chosen[row]
    second = total(second)
    if lane() == 0:
        out[0, subset, feature], out[1, subset, feature] = mean, math.sqrt(second / count)


def rank(task: int, slot: int, batch: tuple, scratch: tuple) -> None:
    """From a column's rows in rising order, their ranks: from 0, and equal for equal values. Also a row of each."""
    column, rising, ranks, row_of_rank, rises = batch[0][task], batch[1][task], batch[2][task], batch[3][task], 0
    for first in range(0, len(rising), lanes()):
        place = min(first + lane(), len(rising) - 1)
        row, earlier = uint64(rising[uint64(place)]), uint64(rising[uint64(max(place - 1, 0))])
        busy = within(first + lane(), len(rising))
        risen = busy & (column[row] > column[earlier])
        before, everyone = count_before(risen)
        if busy:
            ranks[row] = rises + before + risen
        if risen | (first + lane() == 0) | (lanes() == 1):  # any row will do, so a lone lane needs no branch
            row_of_rank[uint64(rises + before + risen)] = row
        rises += everyone


GATHER = Kernel("gather", gather, GATHERED_ROWS, cuda_occupancy=0.5)
ADD_UP = Kernel("add_up", add_up, cuda_lanes=256, reorder_sums=False)
COUNT = Kernel("count", count_equal, WARP, cuda_occupancy=0.5)
RANGE = Kernel("range", measure_range, WARP, cuda_occupancy=0.5)
MOMENTS = Kernel("moments", measure_moments, WARP, cuda_occupancy=0.5)
RANK = Kernel("rank", rank, WARP)
