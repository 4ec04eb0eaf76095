"""More words for a solver whose `Kernel` has `vectors`: those for working on WIDTH columns side by side.

A compiler vectorises only innermost loops. A vector lets a solver keep a sum or a best value for each of several
columns while it loops over rows. On the CPU it is a SIMD register (`cpu_vectors`). On CUDA each of WIDTH neighbouring
threads holds one element (`cuda_vectors`), so a warp makes four `ways`, which share out the rows.

Vectors take Python's arithmetic and comparisons, with each other or with a scalar. Whole numbers must be converted
before they meet a float, and their width is not kept on CUDA unless `as_int32` says so. Arrays must be contiguous.
The definitions here say what the words mean, with a way for each lane.

Every lane must reach each `top` and `sum_over_ways`. Neither is a barrier.
"""

from typing import Any

import numpy as np

from gpubench.solvers.backends.team import Array, Scalar, lane, lanes

Vector = Any
WIDTH = 8


def way() -> int:
    return lane()


def ways() -> int:
    return lanes()


def columns() -> Vector:
    """0 to WIDTH - 1."""
    return np.arange(WIDTH, dtype="i4")


def spread(value: Scalar) -> Vector:
    """The same in every column."""
    return np.full(WIDTH, value)


def load(array: Array, line: Scalar) -> Vector:
    """A flat array holds a vector for each line."""
    return gather(array, WIDTH * line + columns())


def store(array: Array, line: Scalar, values: Vector) -> None:
    scatter(array, WIDTH * line + columns(), values)


def gather(array: Array, places: Vector) -> Vector:
    return np.array([array[place] for place in places])


def gather_across(array: Array, lines: Vector, place: Scalar) -> Vector:
    """One place in several lines of a matrix."""
    return np.array([array[line, place] for line in lines])


def scatter(array: Array, places: Vector, values: Vector) -> None:
    """The places must differ."""
    for place, value in zip(places, values, strict=True):
        array[place] = value


def select(condition: Vector, then: Vector, otherwise: Vector) -> Vector:
    return np.where(condition, then, otherwise)


def lower(first: Vector, second: Vector) -> Vector:
    return np.minimum(first, second)


def higher(first: Vector, second: Vector) -> Vector:
    return np.maximum(first, second)


def as_int32(values: Vector) -> Vector:
    return values.astype("i4")


def as_float32(values: Vector) -> Vector:
    return values.astype("f4")


def as_float64(values: Vector) -> Vector:
    return values.astype("f8")


def top(values: Vector) -> Scalar:
    """The highest in any column of any way."""
    return values.max()


def sum_over_ways(values: Vector) -> tuple[Vector, Vector]:
    """In int32, for each column: the sum over this way and the earlier ones, and over all."""
    return values, values
