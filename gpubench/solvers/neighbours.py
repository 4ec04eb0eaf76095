"""Each row's nearest training rows, found a tile at a time, so that no table of all distances is ever held.

A neighbour is an int64 key: its squared distance in float32, then its row. So equal distances go to the earlier row.
"""

import math
from itertools import product
from typing import Any, NamedTuple

from numpy import float32, int32, int64, uint64

from gpubench._utils.threads import blocks
from gpubench.solvers import pairwise
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, Scalar, mine
from gpubench.solvers.pairwise import ROUNDING
from gpubench.solvers.stack import Stack

NOBODY = 0x7F800000_7FFFFFFF  # at an infinite distance, and after every row
ROW_BITS = 0xFFFFFFFF
ROWS_A_TASK = 128
EXACT_IN_FLOAT32 = 2**24


class Offer(NamedTuple):
    """A tile of training rows, as candidates for the lists of a tile of rows."""

    products: Array  # float64, flat
    own_stride: int  # between two rows' products
    other_stride: int  # between two candidates'
    own_lengths: Array  # float64, squared
    other_lengths: Array
    first_other: int
    keys: Array  # int64 [rows, depth], nearest first


def nearest(stack: Stack, scale: bool, depth: int, of_training_rows: bool) -> Array:
    """Keys [matrices, all rows, depth]. Those of the training rows are left at NOBODY unless they are asked for."""
    device, xp = stack.device, stack.device.xp
    keys, side = xp.full((len(stack), stack.shape.n_rows, depth), NOBODY, "i8"), math.isqrt(device.tile)

    def fill(matrix: int) -> None:
        X, n_train = coordinates(stack, matrix, scale), int(stack.n_train[matrix])
        lengths, training = pairwise.squared_lengths(device, X), blocks(n_train, side)
        test = [slice(n_train + own.start, n_train + own.stop) for own in blocks(len(X) - n_train, side)]

        def offer(products: Array, strides: tuple[int, int], rows: slice, others: slice) -> None:
            own = Offer(products.ravel(), *strides, lengths[rows], lengths[others], others.start, keys[matrix, rows])
            device.launch(KERNEL, -(-len(own.keys) // ROWS_A_TASK), own)

        def meet(tiles: tuple[slice, slice]) -> None:
            """Two tiles of training rows share one product."""
            rows, others = tiles
            products = (X[rows] @ X[others].T).astype("f8", copy=False)
            offer(products, (products.shape[1], 1), rows, others)
            if others.start < rows.start < n_train:
                offer(products, (1, products.shape[1]), others, rows)

        device.each(lambda rows: list(map(meet, product([rows], training))), test)
        for turn in range(len(training) * of_training_rows):  # in each turn, no tile meets two others
            partners = ((rows, training[(turn - place) % len(training)]) for place, rows in enumerate(training))
            device.each(meet, [(rows, others) for rows, others in partners if others.start <= rows.start])

    device.each(fill, range(len(stack)))
    return keys


def coordinates(stack: Stack, matrix: int, scale: bool) -> Array:
    """[rows, features]. Unscaled calls are small whole numbers, which float32 multiplies exactly, and faster."""
    columns = stack.columns_of(matrix)
    if stack.shape.is_genotypes and not scale:
        largest = max(int(columns.max()), -int(columns.min()))
        if largest**2 * len(columns) <= EXACT_IN_FLOAT32:
            return stack.device.xp.ascontiguousarray(columns.T).astype("f4")
    return stack.centred(matrix, scale)


def all_in_order(xp: Any, product: Array, lengths: Array) -> Array:
    """A `finish` for `pairwise`: the keys of all the right-hand rows."""
    bits = pairwise.squared_distances(xp, product, lengths).astype("f4").view("i4").astype("i8")
    return xp.sort((bits << 32) | xp.arange(bits.shape[1]), axis=1)


def admit(task: int, slot: int, offer: Offer, scratch: tuple) -> None:
    """Most candidates are farther than the last in the list, and cost one comparison."""
    for k in mine(min(ROWS_A_TASK, len(offer.keys) - task * ROWS_A_TASK)):
        row = task * ROWS_A_TASK + int64(k)
        keys, length, products = offer.keys[row], offer.own_lengths[row], offer.products[row * offer.own_stride :]
        reach = distance_of(keys[len(keys) - 1])
        for other in range(len(offer.other_lengths)):
            lengths = length + offer.other_lengths[other]
            distance = lengths - 2 * products[uint64(other * offer.other_stride)]
            distance = float32(distance if distance > ROUNDING * lengths else 0.0)
            if distance <= reach:
                insert(keys, (int64(float32(distance).view(int32)) << 32) | (offer.first_other + other))
                reach = distance_of(keys[len(keys) - 1])


def insert(keys: Array, key: Scalar) -> None:
    place = len(keys) - 1
    if key < keys[place]:
        while place > 0 and key < keys[uint64(place - 1)]:
            keys[uint64(place)] = keys[uint64(place - 1)]
            place -= 1
        keys[place] = key


def distance_of(key: Scalar) -> Scalar:
    return int32(key >> 32).view(float32)


KERNEL = Kernel("neighbours", admit, cuda_lanes=ROWS_A_TASK, reorder_sums=False)
