"""Sorts each column of a list of vectors, by a bitonic network: the same steps for any data, so no branch to miss."""

from numpy import int32

from gpubench.solvers.backends.team import Array, Scalar, sync
from gpubench.solvers.backends.vectors import Vector, higher, load, lower, spread, store, way, ways

RADIX = 8  # lines held in registers, which take three of the network's stages for one trip to memory


def padded_size(size: int) -> int:
    """The lines that sorting `size` of them needs."""
    return max(1 << (size - 1).bit_length(), RADIX)


def sort_columns(keys: Array, size: Scalar, highest_key: Scalar) -> None:
    """Sorted runs are merged in pairs. The lines after `size` are filled with `highest_key`, and stay at the end."""
    lines = RADIX
    while lines < size:
        lines *= 2
    for line in range(size + way(), lines, ways()):
        store(keys, line, spread(highest_key))
    sync()
    span = RADIX
    while span <= lines:
        alone = span >> 1 if span > RADIX else 0  # a last run with nothing to merge with is left as it is
        stop, stride = min(size, (size - alone + span - 1) & -span), span >> 3
        merge_pass(keys, stop, stride, True)
        while stride > 1:
            stride = max(stride >> 3, 1)  # the last pass may repeat a stage, which changes nothing
            merge_pass(keys, stop, stride, False)
        span *= 2


def merge_pass(keys: Array, stop: Scalar, stride: Scalar, starts_merge: bool) -> None:
    """Three stages, on groups of lines that are `stride` apart. A merge starts by reading its upper run backwards."""
    span, step = RADIX * stride, int32(stride)
    for group in range(way(), ((stop + span - 1) & -span) >> 3, ways()):
        low = int32(RADIX * (group & -stride) + (group & (stride - 1)))
        high = int32((low ^ (span - 1)) - 3 * step if starts_merge else low + 4 * step)
        a, b, c, d = load_four(keys, low, step)
        e, f, g, h = load_four(keys, high, step)
        if starts_merge:
            if stride == 1:
                (a, b, c, d), (e, f, g, h) = sort_four(a, b, c, d), sort_four(e, f, g, h)
            e, f, g, h = h, g, f, e
        (a, e), (b, f), (c, g), (d, h) = in_order(a, e), in_order(b, f), in_order(c, g), in_order(d, h)
        merge_four(keys, low, step, a, b, c, d)
        merge_four(keys, high, step, e, f, g, h)
    sync()


def in_order(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    return lower(first, second), higher(first, second)


def load_four(keys: Array, line: Scalar, step: Scalar) -> tuple[Vector, Vector, Vector, Vector]:
    return load(keys, line), load(keys, line + step), load(keys, line + 2 * step), load(keys, line + 3 * step)


def sort_four(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    (a, b), (c, d) = in_order(a, b), in_order(c, d)
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    b, c = in_order(b, c)
    return a, b, c, d


def merge_four(keys: Array, line: Scalar, step: Scalar, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    """Two stages, whose result is stored."""
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    (a, b), (c, d) = in_order(a, b), in_order(c, d)
    store(keys, line, a)
    store(keys, line + step, b)
    store(keys, line + 2 * step, c)
    store(keys, line + 3 * step, d)
