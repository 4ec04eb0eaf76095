"""Gini trees, grown fully, on bootstrap samples.

Class weights set each row's chance of being drawn or, where there is no bootstrap, enter the impurity.
The rows to score travel down a tree as it grows, so a study stores no tree, and a branch that none of them
takes is never grown. A node's draws are keyed by its path from the root, so the other branches stay as they were.
"""

from typing import NamedTuple

from numpy import float64, int64, uint64

from gpubench.solvers import splits_on_calls, splits_on_numbers
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Function, Kernel
from gpubench.solvers.backends.team import (
    WARP,
    Array,
    Scalar,
    below,
    count_before,
    lane,
    lanes,
    mine,
    mix,
    sync,
    within,
)
from gpubench.solvers.bootstrap import (
    NEGATIVES,
    POSITIVES,
    Sample,
    count_every_draw,
    draws_of,
    list_every_draw,
    list_rows,
    list_sample,
)
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.splits import Node, gini_gain
from gpubench.solvers.splits_on_numbers import feature_at, search, value_at
from gpubench.solvers.tree_table import TREE_GROUPS, TreeTable

DEPTH = 40  # the smaller child is grown first, so few nodes ever wait
TESTED = 2  # the list after NEGATIVES and POSITIVES


class Settings(NamedTuple):
    """One forest each."""

    problem: Array  # int32 [F]
    trees: Array  # int32 [F]
    mtry: Array  # int32 [F], at most the features
    min_leaf: Array  # int32 [F]


class Nodes(NamedTuple):
    """One forest's trees, in the order grown. A node's children have the keys `mix(key, 0)` and `mix(key, 1)`."""

    count: Array  # int64 [trees]
    key: Array  # uint64 [trees, nodes]
    feature: Array  # int32 [trees, nodes]; -1 for a leaf
    value: Array  # float64 [trees, nodes]: the highest value that goes left, or a leaf's vote


class Forests(NamedTuple):
    problems: Problems
    table: TreeTable
    settings: Settings
    bagged: bool  # otherwise a tree sees each row once, and gives its leaf's share in place of a vote
    votes: Array  # float32 [tree groups, F, test rows]
    keep: bool  # whether to fill `nodes`
    nodes: Nodes
    explain: bool  # whether to fill `falls`
    falls: Array  # float32 [tree groups, F, features]: in proportion to the impurity that splits on each removed


class Scratch(NamedTuple):
    lists: Array  # uint32 [slots, 2, 3, rows]: negative, positive and test rows; children use the other side
    training: Array  # uint32 [slots, rows]
    times: Array  # int32 [slots, rows]: how often a row was drawn, negated for a negative
    waiting: Array  # int64 [slots, DEPTH, 7]: a node's three ranges, and its side
    keys: Array  # uint64 [slots, DEPTH]
    search: Array


def forest_scores(
    device: Device, problems: Problems, table: TreeTable, settings: Settings, bagged: bool, keep: bool, explain: bool
) -> Solved:
    """The mean over each forest's trees. With `keep`, the state is the `Nodes` of the only forest.

    With `explain`, the weights are the features' falls in impurity, in the branches that were grown.
    """
    xp, rows = device.xp, max(problems.sign.shape[1], problems.test_index.shape[1]) + 1
    kernel, splits = (CALLS_KERNEL, splits_on_calls) if table.values.dtype == "u1" else (KERNEL, splits_on_numbers)
    votes = xp.zeros((TREE_GROUPS if bagged else 1, len(settings.problem), problems.test_index.shape[1]), "f4")

    def scratch(slots: int) -> Scratch:
        lists, training = xp.empty((slots, 2, 3, rows), "u4"), xp.empty((slots, rows), "u4")
        waiting, keys = xp.empty((slots, DEPTH, 7), "i8"), xp.empty((slots, DEPTH), "u8")
        return Scratch(
            lists, training, xp.empty((slots, rows), "i4"), waiting, keys, splits.search_scratch(device, table, slots)
        )

    shape = (int(settings.trees[0]), 2 * rows) if keep else (1, 1)
    nodes = Nodes(xp.zeros(shape[0], "i8"), xp.zeros(shape, "u8"), xp.zeros(shape, "i4"), xp.zeros(shape))
    falls = xp.zeros((*votes.shape[:2], table.orders.shape[2]) if explain else (1, 1, 1), "f4")
    forests = Forests(problems, table, settings, bagged, votes, keep, nodes, explain, falls)
    device.launch(kernel, len(votes) * len(settings.problem), forests, scratch)
    return Solved(
        votes.sum(axis=0) / settings.trees[:, None].astype("f4"), state=nodes, weights=falls.sum(axis=0, dtype="f8")
    )


def grow_tree_group(task: int, slot: int, forests: Forests, scratch: Scratch) -> None:
    """Every TREE_GROUPS-th tree of one forest. Neighbouring tasks read the same part of the table."""
    group, forest = task // len(forests.settings.problem), task % len(forests.settings.problem)
    problems, problem = forests.problems, forests.settings.problem[forest]
    sign, training = problems.sign[problem, : problems.n_train[problem]], scratch.training[slot]
    negatives = list_rows(sign, -1, training, 0)
    rows = list_rows(sign, 1, training, negatives)
    sync()
    ratio = float64(sign[training[negatives]]) / -float64(sign[training[0]])
    for tree in range(group, forests.settings.trees[forest], TREE_GROUPS):
        key, root = mix(problems.seed[problem], tree), scratch.lists[slot, 0]
        sample = Sample(training[:rows], negatives, ratio if forests.bagged else 0.0, mix(key, 0))
        listed = list_sample(sample, scratch.times[slot, : len(sign)], root)
        for q in mine(problems.n_test[problem]):
            root[TESTED, q] = q
        push(scratch, slot, 0, (0, listed[0], 0, listed[1], 0, int64(problems.n_test[problem]), 0), mix(key, 1))
        sync()
        grow_tree(forests, forest, tree, 1.0 if forests.bagged else ratio, scratch, slot)


def push(scratch: Scratch, slot: int, depth: Scalar, ranges: tuple, key: Scalar) -> None:
    if lane() == 0:
        scratch.keys[slot, depth] = key
        for field in range(7):
            scratch.waiting[slot, depth, field] = ranges[field]


def grow_tree(forests: Forests, forest: Scalar, tree: Scalar, ratio: Scalar, scratch: Scratch, slot: int) -> None:
    problems, settings, problem = forests.problems, forests.settings, forests.settings.problem[forest]
    matrix, features, test_index = problems.matrix[problem], problems.n_features[problem], problems.test_index[problem]
    table, turn = forests.table, tree % forests.table.order_count[matrix]
    values, order = table.values[matrix, turn % table.values.shape[1]], table.orders[matrix, turn, :features]
    votes, min_leaf, depth = forests.votes[tree % TREE_GROUPS, forest], settings.min_leaf[forest], 1
    while depth > 0:
        depth -= 1
        at, key = scratch.waiting[slot, depth], scratch.keys[slot, depth]
        n0, n1, p0, p1, a0, a1, side = at[0], at[1], at[2], at[3], at[4], at[5], at[6]
        here, there = scratch.lists[slot, side], scratch.lists[slot, 1 - side]
        sync()
        node = Node(here[NEGATIVES, n0:n1], here[POSITIVES, p0:p1], scratch.times[slot], ratio, min_leaf, matrix, order)
        column, threshold = -1, 0
        if n1 > n0 and p1 > p0:
            start = below(key, features)
            column, threshold = search(table, values, node, start, settings.mtry[forest], scratch.search, slot)
        if column < 0:
            share = vote(here[TESTED, a0:a1], node, forests.bagged, votes)
            if forests.keep:
                keep_node(forests.nodes, tree, key, int64(-1), float64(share))
        else:
            if forests.keep:
                keep_node(forests.nodes, tree, key, int64(feature_at(order, column)), float64(threshold))
            cut = values, column, threshold
            n = n0 + divide(here[NEGATIVES, n0:n1], there[NEGATIVES, n0:n1], cut, None)
            p = p0 + divide(here[POSITIVES, p0:p1], there[POSITIVES, p0:p1], cut, None)
            a = a0 + divide(here[TESTED, a0:a1], there[TESTED, a0:a1], cut, test_index)
            if forests.explain:
                falls, lefts = (
                    forests.falls[tree % TREE_GROUPS, forest],
                    (there[NEGATIVES, n0:n], there[POSITIVES, p0:p]),
                )
                credit(falls, feature_at(order, column), node, lefts)
            left, right = (n0, n, p0, p, a0, a, 1 - side), (n, n1, p, p1, a, a1, 1 - side)
            left_first = 1 if a0 < a < a1 and a - a0 < a1 - a else 0
            if a > a0:
                push(scratch, slot, depth + left_first, left, mix(key, 0))
            if a < a1:
                push(scratch, slot, depth + (1 if a > a0 else 0) - left_first, right, mix(key, 1))
            depth += 2 if a0 < a < a1 else 1
        sync()


def divide(source: Array, target: Array, cut: tuple, rows: Array) -> Scalar:
    """Fill `target` from the front with the entries that go left, and from the back with the others."""
    (values, column, threshold), lefts = cut, 0
    for first in range(0, len(source), lanes()):
        place = first + lane()
        busy = within(place, len(source))
        entry = source[uint64(place if busy else 0)]
        left = busy & (value_at(values, entry if rows is None else rows[entry], column) <= threshold)
        before, everyone = count_before(left)
        if busy:
            target[uint64(lefts + before + ((len(source) - 1 - place) & (left - 1)))] = entry
        lefts += everyone
    return lefts


def vote(test_index: Array, node: Node, bagged: bool, votes: Array) -> Scalar:
    negatives, positives = float64(len(node.negatives)), float64(len(node.positives))
    if negatives and positives:
        negatives, positives = draws_of(node.negatives, node.times), node.ratio * draws_of(node.positives, node.times)
    share: Scalar = positives / (negatives + positives)
    if bagged and positives != negatives:
        share = 1.0 if positives > negatives else 0.0
    for place in mine(len(test_index)):
        votes[test_index[place]] += share
    return share


def credit(falls: Array, feature: Scalar, node: Node, lefts: tuple[Array, Array]) -> None:
    sync()  # other lanes have just listed the rows that go left
    drawn = draws_of(node.negatives, node.times), draws_of(node.positives, node.times)
    gain = gini_gain(node, draws_of(lefts[0], node.times), draws_of(lefts[1], node.times), drawn)
    if lane() == 0:
        falls[feature] += gain / (drawn[0] + node.ratio * drawn[1])


def keep_node(nodes: Nodes, tree: Scalar, key: Scalar, feature: Scalar, value: Scalar) -> None:
    if lane() == 0:
        place = nodes.count[tree]
        nodes.key[tree, place], nodes.feature[tree, place], nodes.value[tree, place] = key, feature, value
        nodes.count[tree] = place + 1


ON_CALLS: dict[str, Function] = {
    "list_sample": list_every_draw,
    "draws_of": count_every_draw,
    "search": splits_on_calls.search,
    "value_at": splits_on_calls.value_at,
    "feature_at": splits_on_calls.feature_at,
}
KERNEL = Kernel("forest", grow_tree_group, WARP, cuda_turns=2, cuda_occupancy=0.5, reorder_sums=False)
CALLS_KERNEL = Kernel(
    "forest_calls", grow_tree_group, WARP, cuda_turns=2, cuda_occupancy=0.5, reorder_sums=False, parts=ON_CALLS
)
