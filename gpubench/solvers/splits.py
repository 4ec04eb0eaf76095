"""What the two searches for a tree node's best split share: the features to try, and the best cut so far."""

from typing import NamedTuple

from numpy import int32, int64

from gpubench.solvers.backends.team import Array, Scalar
from gpubench.solvers.backends.vectors import Vector, as_int32, select, spread, top
from gpubench.solvers.impurity import NO_GAIN

LAST = int32(-(2**31 - 1))  # loses to any negated step or cut


class Features(NamedTuple):
    """A tree's part of the `TreeTable`."""

    values: Array
    ranks: Array
    order: Array


class Block(NamedTuple):
    """Neighbours in the order, which are tried side by side."""

    first: Scalar  # its place in the order
    width: Scalar
    step: Scalar  # how many features the node has tried before it
    is_spare: Scalar  # past `mtry`, where the first feature that can split the node is taken


class Best(NamedTuple):
    """For each column. Of equal gains the earliest step wins, and then the lowest cut."""

    gain: Vector
    step: Vector
    cut: Vector


def no_best() -> Best:
    return Best(spread(NO_GAIN), spread(int32(0)), spread(int32(0)))


def consider(best: Best, block: Block, offset: Vector, gain: Vector, cut: Vector) -> Best:
    """`offset` is each feature's place in the block, and may lie outside it. A column's must come in rising order."""
    better = (gain > best.gain) & (offset >= 0) & (offset < block.width)
    if block.is_spare:
        better = better & (best.gain < 0)
    step = as_int32(block.step + offset)
    return Best(select(better, gain, best.gain), select(better, step, best.step), select(better, cut, best.cut))


def winner(best: Best, is_spare: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The gain, step and cut. The gain is negative if no cut was allowed."""
    gains = best.gain
    if is_spare:
        gains = select(best.step == lowest_where(gains >= 0, best.step), gains, NO_GAIN)
    gain = top(gains)
    step = lowest_where(gains == gain, best.step)
    return gain, step, lowest_where((gains == gain) & (best.step == step), best.cut)


def lowest_where(condition: Vector, values: Vector) -> Scalar:
    return -int64(top(select(condition, as_int32(0 - values), LAST)))
