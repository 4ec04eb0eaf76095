"""The layout of matrices for growing trees.

A node tries `mtry` neighbouring features, from a random start, in one of several random orders of the features.
Each node's features are thus a uniform random subset, as in any random forest, but lie side by side in memory:
one load brings a row's calls at many of them. If none can split the node, it goes on until one does.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpubench.solvers.backends.team import Array
from gpubench.solvers.backends.vectors import WIDTH
from gpubench.solvers.stack import Shape, Stack

TREE_GROUPS = 8  # tasks to a forest, and the fewest orders
MOST_ORDERS = 64
FEW_FEATURES = 64  # whose orders are small enough to remember

# A row's calls at TILE features are packed into one vector of int32. Each nibble holds one test of four features:
# "1 or more" in a byte's low half, and "2" in its high half. Taking the same bit of every nibble, a plane, leaves
# BLOCK features with room to add up rows. Place p of a tile is in column p % 8, byte p // 8 % 4 and plane p // 32.
PLANES, BYTES = 4, 4
BLOCK = BYTES * WIDTH
TILE = PLANES * BLOCK


class TreeTable(NamedTuple):
    """The matrices, laid out for trees."""

    values: Array  # calls: int32 [matrices, orders, tiles, a vector for each row and then zeros]
    # otherwise: float64 [matrices, 1, features, rows]
    orders: Array  # uint32 [matrices, orders, features]
    order_count: Array  # int32 [matrices]
    ranks: Array  # as `Stack.ranks` gives these two; not used for calls
    row_of_rank: Array


def tree_table(stack: Stack) -> TreeTable:
    xp, is_genotypes = stack.device.xp, stack.shape.is_genotypes
    counts = [order_count(features) if is_genotypes else MOST_ORDERS for features in stack.n_features.tolist()]
    orders = _orders(stack, counts)
    if not is_genotypes:
        return TreeTable(stack.columns[:, None], orders, xp.asarray(counts, "i4"), *stack.ranks)
    tiles = -(-orders.shape[2] // TILE)
    values = stack.device.aligned((*orders.shape[:2], tiles, WIDTH * (stack.shape.n_rows + 1)), "i4")
    filled = np.flatnonzero(stack.n_features).tolist()
    stack.device.each(lambda own: _pack(stack, own, orders[own, : counts[own]], values[own]), filled)
    no_ranks = xp.zeros((len(stack), 1, 1), "u2")
    return TreeTable(values, orders, xp.asarray(counts, "i4"), no_ranks, no_ranks)


def order_count(markers: int) -> int:
    """Each order costs a copy of the calls. Few markers offer few starts, so they get more orders."""
    return min(TREE_GROUPS * -(-1024 // max(markers, 1)), MOST_ORDERS)


def packed_bytes(shape: Shape) -> int:
    """What one matrix of calls takes in the table."""
    return order_count(shape.n_features) * -(-shape.n_features // TILE) * 4 * WIDTH * (shape.n_rows + 4)


def _orders(stack: Stack, counts: Sequence[int]) -> Array:
    draws = list(zip(stack.seed.tolist(), counts, stack.n_features.tolist(), strict=True))
    distinct = {draw: place for place, draw in enumerate(dict.fromkeys(draws))}  # matrices of one repeat share a seed
    orders = np.zeros((len(distinct), max(counts), stack.shape.n_features), "u4")
    for own, (seed, count, features) in zip(orders, distinct, strict=True):
        own[:count, :features] = (_remembered if features <= FEW_FEATURES else _shuffled)(seed, count, features)
    return stack.device.xp.asarray(orders)[stack.device.xp.asarray([distinct[draw] for draw in draws])]


def _shuffled(seed: int, count: int, features: int) -> Array:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(features, dtype="u4"), (count, 1)), axis=1)


_remembered = lru_cache(1024)(_shuffled)  # small ones, since every dataset and tree model of a study draws the same


def _pack(stack: Stack, matrix: int, orders: Array, out: Array) -> None:
    xp, calls = stack.device.xp, stack.columns_of(matrix)
    (features, rows), tiles = calls.shape, out.shape[1]
    coded = xp.zeros((features + 1, rows), "u1")  # the last, all zeros, fills up the tiles
    coded[:features] = (calls + (calls >> 1) * 15).view("u1")  # 0x00, 0x01 or 0x11
    sources = xp.full((len(orders), tiles * TILE), features, "u4")
    sources[:, :features] = orders[:, :features]
    sources = sources.reshape(len(orders), tiles, PLANES, BYTES, WIDTH).transpose(0, 2, 1, 4, 3)

    def pack_order(order: int) -> None:
        packed = coded.take(sources[order, -1].ravel(), axis=0)
        for plane in reversed(range(PLANES - 1)):
            packed += packed
            packed += coded.take(sources[order, plane].ravel(), axis=0)
        by_row = xp.ascontiguousarray(packed.reshape(tiles, BLOCK, rows).transpose(0, 2, 1))
        out[order, :, : WIDTH * rows] = by_row.reshape(tiles, -1).view("i4")

    stack.device.each(pack_order, range(len(orders)))
