"""The layout of matrices for growing trees.

A node tries `mtry` neighbouring features, from a random start, in one of several random orders of the features.
Each node's features are thus a uniform random subset, as in any random forest, but lie side by side in memory:
one load brings a row's calls at all of them. If none can split the node, it goes on until one does.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpubench.solvers.backends.team import Array
from gpubench.solvers.stack import Stack

TREE_GROUPS = 8  # tasks to a forest, and the fewest orders
MOST_ORDERS = 64
WINDOW = 64  # features counted at once
CODES = (0x00, 0x01, 0x11)  # a call's low half counts "1 or more" and its high half "2", so bytes can be summed


class TreeTable(NamedTuple):
    """The matrices, laid out for trees."""

    values: Array  # calls: uint8 [matrices, orders, rows + a row of zeros, features + WINDOW], in order, wrapped
    # otherwise: float64 [matrices, 1, features, rows]
    orders: Array  # uint32 [matrices, orders, features]
    order_count: Array  # int32 [matrices]
    ranks: Array  # uint32 [matrices, features, training rows]; not used for calls
    levels: Array  # int32 [matrices, features]: the number of ranks


def tree_table(stack: Stack) -> TreeTable:
    xp, is_genotypes = stack.device.xp, stack.shape.is_genotypes
    counts = [order_count(features) if is_genotypes else MOST_ORDERS for features in stack.n_features.tolist()]
    orders = _orders(stack, counts)
    if not is_genotypes:
        return TreeTable(stack.columns[:, None], orders, xp.asarray(counts, "i4"), *stack.ranks)
    values = xp.zeros((*orders.shape[:2], stack.shape.n_rows + 1, orders.shape[2] + WINDOW), "u1")
    filled = np.flatnonzero(stack.n_features).tolist()
    stack.device.each(lambda own: _lay_out(stack, own, orders[own, : counts[own]], values[own]), filled)
    return TreeTable(values, orders, xp.asarray(counts, "i4"), xp.zeros((1, 1, 1), "u4"), xp.zeros((1, 1), "i4"))


def order_count(markers: int) -> int:
    """Each order costs a copy of the calls. Few markers offer few starts, so they get more orders."""
    return min(TREE_GROUPS * -(-1024 // max(markers, 1)), MOST_ORDERS)


def _orders(stack: Stack, counts: Sequence[int]) -> Array:
    draws = list(zip(stack.seed.tolist(), counts, stack.n_features.tolist(), strict=True))
    distinct = {draw: place for place, draw in enumerate(dict.fromkeys(draws))}  # matrices of one repeat share a seed
    orders = np.zeros((len(distinct), max(counts), stack.shape.n_features), "u4")
    for own, (seed, count, features) in zip(orders, distinct, strict=True):
        own[:count, :features] = (_remembered if features <= WINDOW else _shuffled)(seed, count, features)
    return stack.device.xp.asarray(orders)[stack.device.xp.asarray([distinct[draw] for draw in draws])]


def _shuffled(seed: int, count: int, features: int) -> Array:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(features, dtype="u4"), (count, 1)), axis=1)


_remembered = lru_cache(1024)(_shuffled)  # small ones, since every dataset and tree model of a study draws the same


def _lay_out(stack: Stack, matrix: int, orders: Array, out: Array) -> None:
    xp, (features, rows) = stack.device.xp, stack.columns_of(matrix).shape
    calls, wrapped = xp.ascontiguousarray(stack.columns_of(matrix).T), xp.arange(features + WINDOW) % features
    coded = xp.asarray(CODES, "u1")[calls]

    def copy(order: int) -> None:
        out[order, :rows, : len(wrapped)] = coded.take(orders[order][wrapped], axis=1)

    stack.device.each(copy, range(len(orders)))
