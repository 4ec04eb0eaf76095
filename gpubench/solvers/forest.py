"""Trees on bootstrap samples: by Gini impurity for classes, and by squared error for a trait.

Class weights set each row's chance of being drawn or, where there is no bootstrap, enter the impurity.
The rows to score travel down a tree as it grows, so a study stores no tree, and a branch that none of them
takes is never grown. A node's draws are keyed by its path from the root, so the other branches stay as they were.

The source is for two classes and any numbers. The kernels at the end swap in the parts for calls and other tasks.
"""

from typing import Any, NamedTuple

from numpy import float64, int64, uint64

from gpubench.solvers import bootstrap, impurity, leaves, splits_on_calls, splits_on_numbers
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
from gpubench.solvers.backends.vectors import top
from gpubench.solvers.bootstrap import (
    USUAL_TIMES,
    Population,
    draw_sample,
    list_drawn,
    list_population,
    weight_of_class,
)
from gpubench.solvers.impurity import NO_GAIN, Node, Notes, Sums, fall_of, sum_up
from gpubench.solvers.leaves import Leaf, Nodes, keep_node, vote
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.splits import Block, Cut, Features, no_best, winner
from gpubench.solvers.splits_on_numbers import block_width, goes_left, rule_of, tested_goes_left, try_block
from gpubench.solvers.tree_table import TREE_GROUPS, TreeTable

DEPTH = 40  # the smaller child is grown first, so few nodes ever wait
ROWS, POSITIVES, TESTED = range(3)  # a node's lists: those of `Node`, and the rows to score


class Settings(NamedTuple):
    """One forest each."""

    problem: Array  # int32 [F]
    trees: Array  # int32 [F]
    mtry: Array  # int32 [F], at most the features
    min_leaf: Array  # int32 [F], in draws


class Method(NamedTuple):
    """What the forests of one launch share."""

    task: str
    n_outputs: int
    bagged: bool  # otherwise a tree sees each row once, and gives its leaf's shares in place of a vote
    keep: bool  # whether the state is to be the `Nodes` of the only forest
    explain: bool  # whether the weights are to be the features' falls in impurity, in the branches that were grown


class Forests(NamedTuple):
    problems: Problems
    table: TreeTable
    settings: Settings
    bagged: bool
    votes: Array  # float32 [tree groups, F, test rows, outputs]
    keep: bool
    nodes: Nodes
    explain: bool
    falls: Array  # float32 [tree groups, F, features]


class Scratch(NamedTuple):
    lists: Array  # uint32 [slots, 2, 3, rows]: children use the other side
    population: Array  # uint32 [slots, rows]
    classes: Array  # int64 [slots, 2, classes + 1]: the population's starts and chances
    by_row: Array  # int32 [slots, 3, rows]: how often each was drawn, and two of the `Notes`
    runs: Array  # int32 [slots, 2, classes + 1]
    run_weights: Array  # float64 [slots, classes]
    waiting: Array  # uint32 [slots, DEPTH, 7]: a node's three ranges, and its side
    keys: Array  # uint64 [slots, DEPTH]
    search: tuple  # the scratch of `splits_on_calls` or of `splits_on_numbers`


def forest_scores(device: Device, problems: Problems, table: TreeTable, settings: Settings, method: Method) -> Solved:
    """The mean over each forest's trees."""
    xp, on_calls, n_forests = device.xp, table.values.dtype == "i4", len(settings.problem)
    rows = max(problems.sign.shape[1], problems.test_index.shape[1]) + USUAL_TIMES
    n_classes = 2 if method.task == "binary" else method.n_outputs

    def search_scratch(slots: int) -> tuple:
        if on_calls:
            return splits_on_calls.search_scratch(device, n_classes, slots)
        highest_tag = splits_on_numbers.highest_tag(device, problems.sign, method.task)
        return splits_on_numbers.search_scratch(device, table.ranks.shape[2], highest_tag, n_classes, slots)

    def scratch(slots: int) -> Scratch:
        return Scratch(
            xp.empty((slots, 2, 3, rows), "u4"),
            xp.empty((slots, rows), "u4"),
            xp.empty((slots, 2, n_classes + 1), "i8"),
            xp.empty((slots, 3, rows), "i4"),
            xp.empty((slots, 2, n_classes + 1), "i4"),
            xp.empty((slots, n_classes)),
            xp.empty((slots, DEPTH, 7), "u4"),
            xp.empty((slots, DEPTH), "u8"),
            search_scratch(slots),
        )

    groups, shape = TREE_GROUPS if method.bagged else 1, (int(settings.trees[0]), 2 * rows) if method.keep else (1, 1)
    votes = xp.zeros((groups, n_forests, problems.test_index.shape[1], method.n_outputs), "f4")
    nodes = Nodes(xp.zeros(shape[0], "i8"), xp.zeros(shape, "u8"), xp.zeros(shape, "i4"), xp.zeros(shape))
    falls = xp.zeros((groups, n_forests, table.orders.shape[2]) if method.explain else (1, 1, 1), "f4")
    forests = Forests(problems, table, settings, method.bagged, votes, method.keep, nodes, method.explain, falls)
    device.launch(KERNELS[method.task][on_calls], groups * n_forests, forests, scratch)
    for group in range(1, groups):  # in turn, since a library's own sum may take an order that depends on the shape
        votes[0] += votes[group]
    scores = votes[0] / settings.trees[:, None, None].astype("f4")
    return Solved(scores, state=nodes, weights=falls.sum(axis=0, dtype="f8"))


def grow_tree_group(task: int, slot: int, forests: Forests, scratch: Scratch) -> None:
    """Every TREE_GROUPS-th tree of one forest."""
    group, forest = group_and_forest(task, forests.votes.shape[0], forests.votes.shape[1])
    problems, problem = forests.problems, forests.settings.problem[forest]
    sign = problems.sign[problem, : problems.n_train[problem]]
    population = Population(scratch.population[slot], scratch.classes[slot, 0], scratch.classes[slot, 1])
    list_population(sign, problems.target[problem], population)
    size = population.starts[len(population.starts) - 1]
    apart = first_positive(population)
    ratio = weight_of_class(sign, population, 1) if apart < size and not forests.bagged else 1.0
    rows, root = population.rows, scratch.lists[slot, 0]
    times = scratch.by_row[slot, 1]  # by place in the population; it is needed only until the root is listed
    for tree in range(group, forests.settings.trees[forest], TREE_GROUPS):
        key = mix(problems.seed[problem], tree)
        draw_sample(population, forests.bagged, mix(key, 0), times[:size])
        listed = list_drawn(rows[:apart], times, scratch.by_row[slot, 0], root[ROWS])
        positives = list_drawn(rows[apart:size], times[apart:], scratch.by_row[slot, 0], root[POSITIVES])
        for place in mine(problems.n_test[problem]):
            root[TESTED, place] = place
        push(scratch, slot, 0, (0, listed, 0, positives, 0, int64(problems.n_test[problem]), 0), mix(key, 1))
        sync()
        grow_tree(forests, forest, tree, ratio, scratch, slot)


def group_and_forest(task: Scalar, groups: Scalar, forests: Scalar) -> tuple[Scalar, Scalar]:
    """So that neighbouring tasks find their part of the table in the cache. All groups read the same numbers."""
    return task % groups, task // groups


def forests_in_turn(task: Scalar, groups: Scalar, forests: Scalar) -> tuple[Scalar, Scalar]:
    """Each group reads its own copies of the calls, which the forests on one matrix share."""
    return task // forests, task % forests


def first_positive(population: Population) -> Scalar:
    """With two classes, a node lists its positives apart, so that counting them needs no label."""
    return population.starts[1]


def no_positives(population: Population) -> Scalar:
    return population.starts[len(population.starts) - 1]


def push(scratch: Scratch, slot: int, depth: Scalar, ranges: tuple, key: Scalar) -> None:
    if lane() == 0:
        entry, scratch.keys[slot, uint64(depth)] = scratch.waiting[slot, uint64(depth)], key
        entry[0], entry[1], entry[2], entry[3], entry[4], entry[5], entry[6] = ranges


def grow_tree(forests: Forests, forest: Scalar, tree: Scalar, ratio: Scalar, scratch: Scratch, slot: int) -> None:
    problems, settings, problem = forests.problems, forests.settings, forests.settings.problem[forest]
    table, matrix, test_index = forests.table, problems.matrix[problem], problems.test_index[problem]
    turn, group = tree % table.order_count[matrix], tree % TREE_GROUPS
    order = table.orders[matrix, turn, : problems.n_features[problem]]
    values = table.values[matrix, turn % table.values.shape[1]]
    features = Features(values, table.ranks[matrix], table.row_of_rank[matrix], order)
    by_row, runs, waiting = scratch.by_row[slot], scratch.runs[slot], scratch.waiting[slot]
    notes = Notes(by_row[1], by_row[2], runs[0], runs[1], scratch.run_weights[slot])
    sign, target, votes = problems.sign[problem], problems.target[problem], forests.votes[group, forest]
    mtry, min_leaf, depth = settings.mtry[forest], settings.min_leaf[forest], 1
    while depth > 0:
        depth -= 1
        at, key = waiting[uint64(depth)], scratch.keys[slot, uint64(depth)]
        r0, r1, p0, p1, t0, t1, side = at[0], at[1], at[2], at[3], at[4], at[5], at[6]
        here, there = scratch.lists[slot, side], scratch.lists[slot, 1 - side]
        sync()
        node = Node(here[ROWS, r0:r1], here[POSITIVES, p0:p1], by_row[0], sign, target, forests.bagged, ratio, min_leaf)
        sums = sum_up(node, notes)
        cut, place = Cut(NO_GAIN, int64(0), int64(0)), int64(0)
        if sums.is_mixed and sums.drawn >= 2 * min_leaf:
            cut, place = search(features, below(key, len(order)), mtry, node, sums, notes, scratch.search, slot)
        if cut.gain < 0:
            vote(Leaf(here[TESTED, t0:t1], votes, forests.keep, forests.nodes, tree, key), node, sums, notes)
        else:
            rule, threshold = rule_of(features, place, cut)
            if forests.keep:
                keep_node(forests.nodes, tree, key, int64(order[place]), float64(threshold))
            if forests.explain and lane() == 0:
                forests.falls[group, forest, order[place]] += fall_of(sums, cut.gain)
            r = r0 + divide(node.rows, there[ROWS, r0:r1], rule, None)
            p = p0 + divide(node.positives, there[POSITIVES, p0:p1], rule, None)
            t = t0 + divide(here[TESTED, t0:t1], there[TESTED, t0:t1], rule, test_index)
            left_first = 1 if t0 < t < t1 and t - t0 < t1 - t else 0
            if t > t0:
                push(scratch, slot, depth + left_first, (r0, r, p0, p, t0, t, 1 - side), mix(key, 0))
            if t < t1:
                push(scratch, slot, depth + (t > t0) - left_first, (r, r1, p, p1, t, t1, 1 - side), mix(key, 1))
            depth += 2 if t0 < t < t1 else 1
        sync()


def search(
    features: Features, start: Scalar, mtry: Scalar, node: Node, sums: Sums, notes: Notes, scratch: Any, slot: int
) -> tuple[Cut, Scalar]:
    """The best cut, and its feature's place in the order. The gain is negative if nothing splits the node."""
    n_features, best, tried = len(features.order), no_best(), int64(0)
    while tried < mtry or (tried < n_features and top(best.cut.gain) < 0):
        first = wrapped(start + tried, n_features)
        width = min(block_width(first, n_features), (mtry if tried < mtry else n_features) - tried)
        best = try_block(features, Block(first, width, tried, tried >= mtry), node, sums, notes, best, scratch, slot)
        tried += width
    cut, step = winner(best, tried > mtry)
    return cut, wrapped(start + step, n_features)


def wrapped(place: Scalar, length: Scalar) -> Scalar:
    return place - length if place >= length else place


def divide(source: Array, target: Array, rule: tuple, rows: Array) -> Scalar:
    """Fill `target` from the front with the entries that go left, and from the back with the others."""
    front, back = 0, len(source) - 1
    for first in range(0, len(source), lanes()):
        place = first + lane()
        busy = within(place, len(source))
        entry = source[uint64(place if busy else 0)]
        left = busy & (goes_left(rule, entry) if rows is None else tested_goes_left(rule, rows[entry]))
        before, everyone = count_before(left)
        if lanes() == 1:  # a lone lane writes to both ends, and later overwrites the wrong one
            target[uint64(front)] = target[uint64(back)] = entry
        elif busy:
            target[uint64(front + before if left else back + before - lane())] = entry
        front, back = front + everyone, back + everyone - lanes()
    return front


ON_CALLS: dict[str, Function] = {
    "group_and_forest": forests_in_turn,
    "block_width": splits_on_calls.block_width,
    "try_block": splits_on_calls.try_block,
    "rule_of": splits_on_calls.rule_of,
    "goes_left": splits_on_calls.goes_left,
    "tested_goes_left": splits_on_calls.goes_left,
}
EVERY_DRAW: dict[str, Function] = {
    "list_drawn": bootstrap.list_every_draw,
    "times_of": bootstrap.once,
    "draws_of": impurity.count_entries,
}
TWO_CLASSES: dict[str, Function] = {"count_classes": bootstrap.two_classes}
MANY_CLASSES: dict[str, Function] = {
    "class_of": bootstrap.class_among_many,
    "first_positive": no_positives,
    "sum_up": impurity.sum_up_classes,
    "fall_of": impurity.fall_of_classes,
    "vote": leaves.vote_among_many,
    "tally": splits_on_calls.tally_classes,
    "gain_at": splits_on_calls.gain_of_classes_at,
    "tag_of": splits_on_numbers.place_as_tag,
    "best_cuts": splits_on_numbers.best_cuts_of_classes,
}
TRAIT: dict[str, Function] = {
    "class_of": bootstrap.only_class,
    "first_positive": no_positives,
    "sum_up": impurity.sum_up_trait,
    "vote": leaves.give_mean,
    "tally": splits_on_calls.tally_trait,
    "gain_at": splits_on_calls.gain_of_trait_at,
    "tag_of": splits_on_numbers.place_as_tag,
    "read_tag": splits_on_numbers.read_notes,
}


def _kernel(name: str, parts: dict[str, Function]) -> Kernel:
    return Kernel(name, grow_tree_group, WARP, cuda_occupancy=0.5, reorder_sums=False, vectors=True, parts=parts)


KERNEL = _kernel("forest", TWO_CLASSES)
CALLS_KERNEL = _kernel("forest_calls", TWO_CLASSES | ON_CALLS | EVERY_DRAW)
CLASSES_KERNEL = _kernel("forest_classes", MANY_CLASSES)
CLASSES_CALLS_KERNEL = _kernel("forest_classes_calls", MANY_CLASSES | ON_CALLS | EVERY_DRAW)
TRAIT_KERNEL = _kernel("forest_trait", TRAIT)
TRAIT_CALLS_KERNEL = _kernel("forest_trait_calls", TRAIT | ON_CALLS)
KERNELS = {  # on any numbers, and on calls
    "binary": (KERNEL, CALLS_KERNEL),
    "multiclass": (CLASSES_KERNEL, CLASSES_CALLS_KERNEL),
    "regression": (TRAIT_KERNEL, TRAIT_CALLS_KERNEL),
}
