"""Gini trees, grown fully: a random forest of them, and a single one on all features."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, true_places
from gpubench._utils.compile_cache import cached_njit
from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Learner, Memory, Parameter, positive_probability
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.launching import side_by_side
from gpubench.solvers import forest
from gpubench.solvers.backends.device import LARGEST_TILE, SORT_BYTES
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, mix
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Shape, Stack
from gpubench.solvers.tree_table import TREE_GROUPS, WINDOW, TreeTable, order_count, tree_table


@storable
class Trees(NamedTuple):
    """The nodes of all trees, in one list."""

    roots: NDArray[np.intp]
    feature: NDArray[np.int32]  # -1 for a leaf
    value: NDArray[np.float64]  # the highest value that goes left, or a leaf's vote
    children: NDArray[np.int32]  # [nodes, 2]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        return _sum_votes(np.ascontiguousarray(X), *self) / len(self.roots)


@cached_njit
def _sum_votes(X: NDArray[Any], roots: Any, feature: Any, value: Any, children: Any) -> NDArray[np.float64]:
    """All rows take a step in turn, so that none waits for its own loads. Indices are tested, as a file gave them."""
    votes, rows, nodes = np.zeros(len(X)), np.empty(len(X), np.int64), np.empty(len(X), np.int64)
    if (
        not len(feature) == len(value) == len(children)
        or children.shape[1] != 2
        or roots.min() < 0
        or roots.max() >= len(feature)
    ):
        raise ValueError("the trees' arrays do not fit together")
    for node in range(len(feature)):
        if feature[node] >= 0 and (
            feature[node] >= X.shape[1] or children[node].min() <= node or children[node].max() >= len(feature)
        ):
            raise ValueError("a tree's node leads nowhere")
    for root in roots:
        if feature[root] < 0:
            votes += value[root]
            continue
        rows[:], nodes[:], moving = np.arange(len(X)), root, len(X)
        while moving:
            count, moving = moving, 0
            for place in range(count):
                row, at = np.uint64(rows[place]), np.uint64(nodes[place])
                child = np.uint64(children[at, np.uint64(X[row, np.uint64(feature[at])] > value[at])])
                is_leaf = feature[child] < 0
                votes[row] += value[child] * is_leaf
                rows[np.uint64(moving)], nodes[np.uint64(moving)] = row, child
                moving += not is_leaf
    return votes


class TreeLearner(Learner):
    bagged: bool
    threshold = 0.5
    has_importance = True
    cuml_dtype = "f4"

    def solve(self, batch: Batch) -> Solution:
        if batch.keep_state:  # a branch is grown only if a row to score takes it, and training rows take them all
            test_index, n_test = true_places(batch.weight > 0)
            batch = replace(batch, test_index=test_index, n_test=n_test)

        def solver(problems: Problems, *settings: Array) -> Solved:
            table, forests = batch.layout(_tree_table), forest.Settings(*settings)
            return forest.forest_scores(
                batch.stack.device, problems, table, forests, self.bagged, batch.keep_state, batch.explain
            )

        settings = {"trees": np.array(1), "mtry": batch.n_features, "min_leaf": np.array(1)} | batch.params
        return side_by_side(batch, list(settings.values()), solver)

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        count, *fields = state
        key, feature, value = (own[:, : count.max()][is_filled(count)] for own in fields)
        by_key = np.argsort(key)
        children = np.searchsorted(key, mix(key[:, None], np.arange(2, dtype="u8")), sorter=by_key)
        return Trees(
            np.cumsum(count) - count, feature, value, by_key[np.where(feature[:, None] < 0, 0, children)].astype("i4")
        )

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        """Each feature's share of the fall in Gini impurity."""
        falls = weights[:, : batch.stack.shape.n_features]
        return Importance(falls / falls.sum(axis=1, keepdims=True).clip(1e-300))

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return np.ravel(model.feature_importances_)

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        usual = super().memory(shape, n_candidates * (TREE_GROUPS + 2 if self.bagged else 1), n_outputs)
        usual = usual._replace(per_problem=usual.per_problem + 4 * (TREE_GROUPS + 2) * shape.n_features)
        if not shape.is_genotypes:
            return usual._replace(working=SORT_BYTES * max(LARGEST_TILE, shape.n_train))
        copies = order_count(shape.n_features) + 3
        return usual._replace(per_matrix=copies * shape.n_rows * (shape.n_features + WINDOW))

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return forest.CALLS_KERNEL if is_genotypes else forest.KERNEL


class Forest(TreeLearner):
    name, description, version, bagged = "forest", "random forest", 1, True
    source = "Breiman (2001). Random forests. Machine Learning 45."
    parameters = (
        Parameter("mtry", int, 10**9, replaces="relative_mtry", most_for_features=lambda features: features),
        Parameter("relative_mtry", most_for_features=lambda features: features**0.5),
        Parameter("trees", int, 10**6),
    )
    default_grid = {"trees": (500,), "relative_mtry": (2 / 3, 2.0, 6.0)}

    def resolve(self, params: Params, batch: Batch) -> Params:
        mtry = params["mtry"] if "mtry" in params else np.rint(params["relative_mtry"] * batch.n_features**0.5)
        return {"trees": params["trees"], "mtry": np.maximum(np.minimum(mtry, batch.n_features), 1).astype(int)}

    def fit_fold(self, fold: Fold) -> Fits:
        for candidate in fold.candidates:
            # cuML turns a count into a float32 share and truncates it back. The half keeps it from losing one.
            share = min((candidate["mtry"] + 0.5) / fold.n_features, 1.0)
            model = fold.library.ensemble.RandomForestClassifier(
                n_estimators=candidate["trees"], max_features=share, max_depth=None, random_state=fold.seed
            ).fit(fold.X, fold.y, **fold.fit_params)
            fold.models[:] = [model]
            has_trees = fold.library.__name__ == "sklearn"  # the others give no single tree's vote, or a slow one
            yield partial(_vote_share if has_trees else positive_probability, model), True


class Tree(TreeLearner):
    name, description, version, bagged = "tree", "CART decision tree", 1, False
    source = "Breiman et al. (1984). Classification and Regression Trees. Wadsworth."
    parameters = (Parameter("min_leaf", int, 10**9, simpler_when_larger=True, most_for_rows=lambda rows: rows // 2),)
    default_grid = {"min_leaf": (1,)}

    def fit_fold(self, fold: Fold) -> Fits:
        if fold.on_cuml:
            one_tree = {"n_estimators": 1, "bootstrap": False, "max_features": 1.0, "max_depth": None}
            make = partial(fold.library.ensemble.RandomForestClassifier, **one_tree)
        else:
            make = fold.library.tree.DecisionTreeClassifier
        for candidate in fold.candidates:
            model = make(min_samples_leaf=candidate["min_leaf"], random_state=fold.seed)
            fold.models[:] = [model.fit(fold.X, fold.y, **fold.fit_params)]
            yield partial(positive_probability, model), True


def _tree_table(stack: Stack, scale: bool) -> TreeTable:
    return tree_table(stack)  # units change no tree


def _vote_share(model: Any, X: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn averages the leaves' shares, which differs where equal rows have different labels."""
    X = X.astype("f4")
    return np.mean([np.sign(tree.predict_proba(X, check_input=False)[:, 1] - 0.5) for tree in model], axis=0) / 2 + 0.5
