"""Trees that are kept as a model, and score new samples on the host."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench._utils.compile_cache import cached_njit
from gpubench._utils.storable import storable
from gpubench.solvers.backends.team import mix
from gpubench.solvers.leaves import Nodes


@storable
class Trees(NamedTuple):
    """The nodes of all trees, in one list."""

    roots: NDArray[np.intp]
    feature: NDArray[np.int32]  # -1 for a leaf
    value: NDArray[np.float64]  # the highest value that goes left, or a leaf's vote or mean
    children: NDArray[np.int32]  # [nodes, 2]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.mean_of(X, self.value.reshape(-1, 1), np.arange(len(self.value)))[:, 0]

    def mean_of(self, X: NDArray[Any], outputs: NDArray[np.float64], line: NDArray[np.intp]) -> NDArray[np.float64]:
        """Over the trees, of `outputs[line[leaf]]` for the leaf that each sample reaches."""
        _check_links(self, X.shape[1])
        if outputs.ndim != 2 or line.shape != self.value.shape or line.min() < 0 or line.max() >= len(outputs):
            raise ValueError("a tree's leaf has no vote")
        return _sum_leaves(np.ascontiguousarray(X), *self, outputs, line) / len(self.roots)


@storable
class TreesOfClasses(NamedTuple):
    """For many classes. Most leaves hold one class, so they share their lines of `votes`."""

    trees: Trees  # a leaf's value is its line of `votes`
    votes: NDArray[np.float64]  # [a line for each class, then one for each leaf that holds several; classes]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.trees.mean_of(X, self.votes, np.where(self.trees.feature < 0, self.trees.value, 0).astype(np.intp))


def trees_of(nodes: Nodes) -> Trees:
    key, feature, value = _in_one_list(nodes)
    return _linked(np.cumsum(nodes.count) - nodes.count, key, feature, value)


def trees_of_classes(nodes: Nodes, n_classes: int) -> TreesOfClasses:
    """A leaf's entries, one for each class that it votes for, become one node."""
    key, feature, value = _in_one_list(nodes)
    is_first = np.append(True, key[1:] != key[:-1])
    node = np.cumsum(is_first) - 1
    is_shared = np.bincount(node)[node] > 1
    shared_line = n_classes + np.cumsum(is_first & is_shared) - 1
    votes = np.eye(shared_line[-1] + 1, n_classes)
    votes[shared_line[is_shared], -1 - feature[is_shared]] = value[is_shared]
    value = np.where(feature < 0, np.where(is_shared, shared_line, -1 - feature), value)
    roots = node[np.cumsum(nodes.count) - nodes.count]
    return TreesOfClasses(_linked(roots, key[is_first], np.maximum(feature[is_first], -1), value[is_first]), votes)


def _in_one_list(nodes: Nodes) -> list[NDArray[Any]]:
    return [own[:, : nodes.count.max()][is_filled(nodes.count)] for own in (nodes.key, nodes.feature, nodes.value)]


def _linked(roots: NDArray[np.intp], key: NDArray[np.uint64], feature: NDArray[np.int32], value: NDArray[Any]) -> Trees:
    by_key = np.argsort(key)
    children = np.searchsorted(key, mix(key[:, None], np.arange(2, dtype="u8")), sorter=by_key)
    return Trees(roots, feature, value, by_key[np.where(feature[:, None] < 0, 0, children)].astype("i4"))


def _check_links(trees: Trees, n_features: int) -> None:
    """A file gave the indices, and compiled code does not test them."""
    roots, feature, value, children = trees
    fit = feature.shape == value.shape == (len(children),) and children.shape[1:] == (2,)
    if not fit or roots.min() < 0 or roots.max() >= len(feature):
        raise ValueError("the trees' arrays do not fit together")
    node, (left, right) = np.arange(len(feature)), children.T
    is_astray = (np.minimum(left, right) <= node) | (np.maximum(left, right) >= len(feature)) | (feature >= n_features)
    if (is_astray & (feature >= 0)).any():
        raise ValueError("a tree's node leads nowhere")


@cached_njit
def _sum_leaves(
    X: NDArray[Any], roots: Any, feature: Any, value: Any, children: Any, outputs: Any, line: Any
) -> NDArray[np.float64]:
    """All rows take a step in turn, so that none waits for its own loads."""
    sums, rows, nodes = np.zeros((len(X), outputs.shape[1])), np.empty(len(X), np.uint64), np.empty(len(X), np.uint64)
    for root in roots:
        rows[:], nodes[:], moving = np.arange(len(X)), root, len(X) if feature[root] >= 0 else 0
        while moving:
            count, moving = moving, 0
            for place in range(count):
                row = rows[place]
                at = nodes[row]
                nodes[row] = child = np.uint64(children[at, np.uint64(X[row, np.uint64(feature[at])] > value[at])])
                rows[np.uint64(moving)] = row
                moving += feature[child] >= 0
        for sample in range(len(X)):
            own = np.uint64(line[nodes[sample]])
            for output in range(outputs.shape[1]):
                sums[sample, output] += outputs[own, output]
    return sums
