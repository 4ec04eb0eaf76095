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
    row_of_rank: Array
    order: Array


class Block(NamedTuple):
    """Neighbours in the order, which are tried side by side."""

    first: Scalar  # its place in the order
    width: Scalar
    step: Scalar  # how many features the node has tried before it
    is_spare: Scalar  # past `mtry`, where the first feature that can split the node is taken


class Cut(NamedTuple):
    """One cut, or a vector of them."""

    gain: Vector
    below: Vector  # the highest call or rank that goes left
    above: Vector  # the lowest rank that goes right


class Best(NamedTuple):
    """For each column. Of equal gains the earliest step wins, and then the lowest cut."""

    cut: Cut
    step: Vector


def no_best() -> Best:
    return Best(Cut(spread(NO_GAIN), spread(int32(0)), spread(int32(0))), spread(int32(0)))


def consider(best: Best, block: Block, offset: Vector, cut: Cut) -> Best:
    """`offset` is each feature's place in the block, and may lie outside it. A column's must come in rising order."""
    better = (cut.gain > best.cut.gain) & (offset >= 0) & (offset < block.width)
    if block.is_spare:
        better = better & (best.cut.gain < 0)
    below, above = select(better, cut.below, best.cut.below), select(better, cut.above, best.cut.above)
    step = select(better, as_int32(block.step + offset), best.step)
    return Best(Cut(select(better, cut.gain, best.cut.gain), as_int32(below), as_int32(above)), step)


def winner(best: Best, is_spare: Scalar) -> tuple[Cut, Scalar]:
    """With its step. The gain is negative if no cut was allowed."""
    gains = best.cut.gain
    if is_spare:
        gains = select(best.step == lowest_where(gains >= 0, best.step), gains, NO_GAIN)
    gain = top(gains)
    step = lowest_where(gains == gain, best.step)
    is_tied = (gains == gain) & (best.step == step)
    return Cut(gain, lowest_where(is_tied, best.cut.below), lowest_where(is_tied, best.cut.above)), step


def lowest_where(condition: Vector, values: Vector) -> Scalar:
    return -int64(top(select(condition, as_int32(0 - values), LAST)))
