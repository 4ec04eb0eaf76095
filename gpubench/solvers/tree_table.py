"""The layout of matrices for growing trees.

A node tries `mtry` neighbouring features, from a random start, in one of several random orders of the features.
Each node's features are thus a uniform random subset, as in any random forest, but lie side by side in memory:
one load brings a row's calls at all of them. If none can split the node, it goes on until one does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpubench.solvers.device import Device
from gpubench.solvers.team import Array

GROVES = 8  # tasks to a forest, and the fewest orders
MOST_ORDERS = 64
WINDOW = 64  # features counted at once
CODES = (0x00, 0x01, 0x11)  # a call's low half counts "1 or more" and its high half "2", so bytes can be summed


class Table(NamedTuple):
    """The matrices, laid out for trees."""

    values: Array  # calls: uint8 [matrices, orders, rows + a row of zeros, features + WINDOW], in order, wrapped
    # otherwise: float64 [matrices, 1, rows, features]
    orders: Array  # uint32 [matrices, orders, features]
    order_count: Array  # int32 [matrices]
    ranks: Array  # uint32 [matrices, features, training rows]: equal values share one; not used for calls
    levels: Array  # float64, the same shape: the value at each rank


def tree_table(device: Device, matrices: Sequence[Array], train_rows: Sequence[int], seeds: Sequence[int]) -> Table:
    """`matrices` are on the device, and are all int8 calls or all float64."""
    xp, calls = device.xp, matrices[0].dtype == "i1"
    rows, features = (max(sizes) for sizes in zip(*(matrix.shape for matrix in matrices), strict=True))
    counts = [order_count(matrix.shape[1], calls) for matrix in matrices]
    orders = np.zeros((len(matrices), max(counts), features), "u4")
    for own, matrix, count, seed in zip(orders, matrices, counts, seeds, strict=True):
        identity = np.tile(np.arange(matrix.shape[1]), (count, 1))
        own[:count, : matrix.shape[1]] = np.random.default_rng(seed).permuted(identity, axis=1)
    shape = (max(counts), rows + 1, features + WINDOW) if calls else (1, rows, features)
    ranked_shape = (1, 1, 1) if calls else (len(matrices), features, max(train_rows))
    table = Table(
        xp.zeros((len(matrices), *shape), "u1" if calls else "f8"),
        xp.asarray(orders),
        xp.asarray(counts, "i4"),
        xp.zeros(ranked_shape, "u4"),
        xp.zeros(ranked_shape, "f8"),
    )
    for place, matrix in enumerate(matrices):
        if calls:
            _lay_out_calls(device, table, place, matrix, counts[place])
        else:
            _lay_out_values(device, table, place, matrix, train_rows[place])
    return table


def order_count(features: int, calls: bool) -> int:
    """Each order costs a copy of the calls. Few features offer few starts, so they get more orders."""
    return min(GROVES * -(-1024 // features), MOST_ORDERS) if calls else MOST_ORDERS


def _lay_out_calls(device: Device, table: Table, place: int, calls: Array, orders: int) -> None:
    xp, (rows, features) = device.xp, calls.shape
    coded, wrapped = xp.asarray(CODES, "u1")[calls], xp.arange(features + WINDOW) % features

    def copy(order: int) -> None:
        table.values[place, order, :rows, : len(wrapped)] = coded.take(table.orders[place, order][wrapped], axis=1)

    device.each(copy, range(orders))


def _lay_out_values(device: Device, table: Table, place: int, values: Array, train_rows: int) -> None:
    xp, (rows, features) = device.xp, values.shape
    table.values[place, 0, :rows, :features] = values
    columns, feature = xp.ascontiguousarray(values[:train_rows].T), xp.arange(features)[:, None]
    rising = xp.argsort(columns, axis=1)
    ordered = columns[feature, rising]
    ranks = xp.cumsum(xp.diff(ordered, axis=1, prepend=ordered[:, :1]) > 0, axis=1)
    table.ranks[place][feature, rising] = ranks.astype("u4")
    table.levels[place][feature, ranks] = ordered
