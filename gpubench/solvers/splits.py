"""What the two searches for a tree node's best split share."""

from typing import NamedTuple

from numpy import float64

from gpubench.solvers.backends.team import Array, Scalar


class Node(NamedTuple):
    negatives: Array
    positives: Array
    times: Array  # by row: how often it was drawn, negated for a negative
    ratio: Scalar  # a positive row's weight against a negative's
    min_leaf: Scalar
    matrix: Scalar
    order: Array


def gini_gain(node: Node, negatives: Scalar, positives: Scalar, drawn: tuple[Scalar, Scalar]) -> Scalar:
    """Proportional to the fall in impurity if these of the `drawn` go to one side, or -1 if a side would be too small.

    With equal weights this is one division of whole numbers, so every device rounds it alike and equal gains are equal.
    """
    all_negatives, all_positives = float64(drawn[0]), float64(drawn[1])
    side = float64(negatives) + float64(positives)
    other = all_negatives + all_positives - side
    imbalance = float64(positives) * all_negatives - float64(negatives) * all_positives
    extra = node.ratio - 1
    gain = imbalance * imbalance / ((side + extra * positives) * (other + extra * (all_positives - positives)))
    return gain if min(side, other) >= node.min_leaf else -1.0
