"""Sorts each column of a list of vectors, by a bitonic network: the same steps for any data, so no branch to miss."""

from numpy import int64, uint32

from gpubench.solvers.backends.team import Array, Scalar, sync
from gpubench.solvers.backends.vectors import WIDTH, Vector, higher, load, lower, spread, store, way, ways

RADIX = 8  # lines held in registers, which take three of the network's stages for one trip to memory
CPU_PIECE, CUDA_PIECE = 512, 128  # lines that fit the nearest cache, of which a warp has 7 kB


def padded_size(size: int) -> int:
    """The lines that sorting `size` of them needs."""
    return max(1 << (size - 1).bit_length(), RADIX)


def sort_columns(keys: Array, size: Scalar, highest_key: Scalar) -> None:
    """Sorted runs are merged in pairs. The lines after `size` are filled with `highest_key`, and stay at the end.

    All the passes that stay within a piece of the list are made one after another, while it is in the cache.
    """
    lines, piece = RADIX, CPU_PIECE if ways() == 1 else CUDA_PIECE
    while lines < size:
        lines *= 2
    for line in range(size + way(), lines, ways()):
        store(keys, line, spread(highest_key))
    sync()
    for first in range(0, size, piece):
        span = RADIX
        while span <= min(lines, piece):
            merge(keys, first, min(first + piece, size), span, span >> 3, 1)
            span *= 2
    span = 2 * piece
    while span <= lines:
        stride = merge(keys, 0, size, span, span >> 3, piece >> 2)
        for first in range(0, size, piece):
            merge(keys, first, min(first + piece, size), 0, stride, 1)
        span *= 2


def merge(keys: Array, first: Scalar, stop: Scalar, span: Scalar, stride: Scalar, least_stride: Scalar) -> Scalar:
    """Passes of falling stride. They start to merge runs into spans, unless `span` is 0. Returns the next stride."""
    starts_merge = span > 0
    if span > RADIX:  # a last run with nothing to merge with is left as it is
        stop = min(stop, (stop + (span >> 1) - 1) & -span)
    while stride >= least_stride:
        merge_pass(keys, first, stop, stride, starts_merge)
        starts_merge, stride = False, max(stride >> 3, int64(stride > 1))  # a stage repeated changes nothing
    return stride


def merge_pass(keys: Array, first: Scalar, stop: Scalar, step: Scalar, starts_merge: Scalar) -> None:
    """Three stages, on groups of lines that are `step` apart. A merge starts by reading its upper run backwards."""
    within_group, mirror = (RADIX - 1) * step, step - 1 if starts_merge else 0
    low, advance = first + first_of_group(way(), step), first_of_group(ways(), step)
    shifted = keys, keys[uint32(WIDTH * step) :], keys[uint32(2 * WIDTH * step) :], keys[uint32(3 * WIDTH * step) :]
    while low < stop:
        high = (low ^ mirror) + 4 * step
        a, b, c, d = load_four(shifted, low)
        e, f, g, h = load_four(shifted, high)
        if starts_merge:
            if step == 1:
                (a, b, c, d), (e, f, g, h) = sort_four(a, b, c, d), sort_four(e, f, g, h)
            e, f, g, h = h, g, f, e
        (a, e), (b, f), (c, g), (d, h) = in_order(a, e), in_order(b, f), in_order(c, g), in_order(d, h)
        merge_four(shifted, low, a, b, c, d)
        merge_four(shifted, high, e, f, g, h)
        low = ((low | within_group) + advance) & ~within_group  # the carry passes over a group's own three bits
    sync()


def first_of_group(group: Scalar, step: Scalar) -> Scalar:
    return RADIX * (group & -step) + (group & (step - 1))


def in_order(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    return lower(first, second), higher(first, second)


def load_four(shifted: tuple, line: Scalar) -> tuple[Vector, Vector, Vector, Vector]:
    """One line of four views, which takes less arithmetic than four lines of one."""
    return load(shifted[0], line), load(shifted[1], line), load(shifted[2], line), load(shifted[3], line)


def sort_four(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    (a, b), (c, d) = in_order(a, b), in_order(c, d)
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    b, c = in_order(b, c)
    return a, b, c, d


def merge_four(shifted: tuple, line: Scalar, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    """Two stages, whose result is stored."""
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    (a, b), (c, d) = in_order(a, b), in_order(c, d)
    store(shifted[0], line, a)
    store(shifted[1], line, b)
    store(shifted[2], line, c)
    store(shifted[3], line, d)
