"""What a tree's leaf gives the rows that reach it, and the record of nodes from which a model is kept."""

from typing import NamedTuple

from numpy import float64, int64, uint64

from gpubench.solvers.backends.team import Array, Scalar, lane, mine
from gpubench.solvers.impurity import Node, Notes, Runs, Sums, drawn_of_run, weight_of_run


class Nodes(NamedTuple):
    """One forest's trees, in the order grown. A node's children have the keys `mix(key, 0)` and `mix(key, 1)`.

    With many classes, a leaf has an entry for each class that it votes for.
    """

    count: Array  # int64 [trees]
    key: Array  # uint64 [trees, nodes]
    feature: Array  # int32 [trees, nodes]; for a leaf, -1 less its output's number
    value: Array  # float64 [trees, nodes]: the highest value that goes left, or a leaf's vote


class Leaf(NamedTuple):
    tested: Array  # the places in `votes` of the rows to score that reach it
    votes: Array  # float32 [test rows, outputs]
    keep: bool  # whether to add it to `nodes`
    nodes: Nodes
    tree: Scalar
    key: Scalar


def vote(leaf: Leaf, node: Node, sums: Sums, notes: Notes) -> None:
    """A forest's tree votes for the commoner class, and shares a tie. A lone tree gives the positives' share."""
    negatives, positives = float64(sums.drawn - sums.amount), node.ratio * sums.amount
    share = positives / (negatives + positives)
    if node.bagged and positives != negatives:
        share = 1.0 if positives > negatives else 0.0
    give(leaf, int64(0), share)


def give_mean(leaf: Leaf, node: Node, sums: Sums, notes: Notes) -> None:
    give(leaf, int64(0), sums.origin + sums.unit * sums.amount / sums.drawn)


def vote_among_many(leaf: Leaf, node: Node, runs: Runs, notes: Notes) -> None:
    most, tied = 0, 0
    for run in range(runs.n_runs):
        drawn = drawn_of_run(notes, run)
        most, tied = max(most, drawn), (0 if drawn > most else tied) + (drawn >= most)
    for run in range(runs.n_runs):
        if drawn_of_run(notes, run) == most or not node.bagged:
            share = 1 / tied if node.bagged else weight_of_run(notes, run) / runs.weight
            give(leaf, int64(node.target[node.rows[notes.run_starts[run]]]), share)


def give(leaf: Leaf, output: Scalar, value: Scalar) -> None:
    for place in mine(len(leaf.tested)):
        leaf.votes[leaf.tested[place], uint64(output)] += value
    if leaf.keep:
        keep_node(leaf.nodes, leaf.tree, leaf.key, -1 - output, value)


def keep_node(nodes: Nodes, tree: Scalar, key: Scalar, feature: Scalar, value: Scalar) -> None:
    if lane() == 0:
        place = nodes.count[tree]
        nodes.key[tree, place], nodes.feature[tree, place], nodes.value[tree, place] = key, feature, value
        nodes.count[tree] = place + 1
