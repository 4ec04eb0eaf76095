"""Decision trees: a random forest of them, and a single one on all features."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import true_places
from gpubench.learners.base import Fits, Fold, Grid, Learner, Memory, Parameter, positive_probability
from gpubench.learners.batch import Batch, Importance, Params, Predictor, Solution
from gpubench.learners.kept_trees import trees_of, trees_of_classes
from gpubench.learners.launching import side_by_side
from gpubench.solvers import forest
from gpubench.solvers.backends.device import LARGEST_TILE, SORT_BYTES
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array
from gpubench.solvers.leaves import Nodes
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Shape, Stack
from gpubench.solvers.tree_table import TREE_GROUPS, TreeTable, packed_bytes, tree_table

MTRY = Parameter("mtry", int, 10**9, replaces="relative_mtry", most_for_features=lambda features: features)
TREES = Parameter("trees", int, 10**6)
MIN_LEAF = Parameter("min_leaf", int, 10**9, simpler_when_larger=True, most_for_rows=lambda rows: rows // 2)


class TreeLearner(Learner):
    bagged: bool
    threshold = 0.5
    has_importance = True
    cuml_dtype = "f4"

    def solve(self, batch: Batch) -> Solution:
        if batch.keep_state:  # a branch is grown only if a row to score takes it, and training rows take them all
            test_index, n_test = true_places(batch.weight > 0)
            batch = replace(batch, test_index=test_index, n_test=n_test)
        method = forest.Method(batch.task.name, batch.task.n_outputs, self.bagged, batch.keep_state, batch.explain)

        def solver(problems: Problems, *settings: Array) -> Solved:
            table = batch.layout(_tree_table)
            return forest.forest_scores(batch.stack.device, problems, table, forest.Settings(*settings), method)

        settings = {"trees": np.array(1), "mtry": batch.n_features, "min_leaf": np.array(1)} | batch.params
        return side_by_side(batch, list(settings.values()), solver)

    def predictor(self, batch: Batch, *state: NDArray[Any]) -> Predictor:
        if batch.task.name == "multiclass":
            return trees_of_classes(Nodes(*state), batch.task.n_outputs)
        trees = trees_of(Nodes(*state))
        if batch.task.name == "regression":
            mean, sd = (own.item() for own in batch.trait_scaler)
            trees.value[trees.feature < 0] = mean + sd * trees.value[trees.feature < 0]
        return trees

    def importance(self, batch: Batch, weights: NDArray[np.float64]) -> Importance:
        """Each feature's share of the fall in Gini impurity, or in squared error."""
        falls = weights[:, : batch.stack.shape.n_features]
        return Importance(falls / falls.sum(axis=1, keepdims=True).clip(1e-300))

    def weights_of(self, model: Any, fold: Fold) -> NDArray[Any]:
        return np.ravel(model.feature_importances_)

    def memory(self, shape: Shape, n_candidates: int, n_outputs: int = 1) -> Memory:
        copies = (TREE_GROUPS if self.bagged else 1) + 2  # of the votes, and of the falls in impurity
        per_problem = (4 * copies * n_candidates * n_outputs + 40) * shape.n_rows + 4 * copies * shape.n_features
        if shape.is_genotypes:
            return Memory(4 * shape.n_rows * shape.n_features + packed_bytes(shape), per_problem)
        per_matrix = 20 * shape.n_rows * shape.n_features  # the values, other models' copy, ranks and their rows
        return Memory(per_matrix, per_problem, SORT_BYTES * max(LARGEST_TILE, shape.n_train))

    def slow_kernel(self, is_genotypes: bool) -> Kernel:
        return forest.KERNELS[self.tasks[0]][is_genotypes]


class Forest(TreeLearner):
    name, description, version, bagged = "forest", "random forest", 1, True
    source = "Breiman (2001). Random forests. Machine Learning 45."
    parameters: tuple[Parameter, ...] = (
        MTRY,
        Parameter("relative_mtry", most_for_features=lambda features: features**0.5),
        TREES,
    )
    default_grid = {"trees": (500,), "relative_mtry": (2 / 3, 2.0, 6.0)}

    def usual_mtry(self, n_features: NDArray[np.int32]) -> NDArray[np.floating]:
        """What `relative_mtry` multiplies."""
        return n_features**0.5

    def resolve(self, params: Params, batch: Batch) -> Params:
        others = {name: own for name, own in params.items() if name != "relative_mtry"}
        mtry = params["mtry"] if "mtry" in params else params["relative_mtry"] * self.usual_mtry(batch.n_features)
        return others | {"mtry": np.maximum(np.minimum(np.rint(mtry), batch.n_features), 1).astype(int)}

    def fit_fold(self, fold: Fold) -> Fits:
        for candidate in fold.candidates:
            # cuML turns a count into a float32 share and truncates it back. The half keeps it from losing one.
            share = min((candidate["mtry"] + 0.5) / fold.n_features, 1.0)
            settings = {"n_estimators": candidate["trees"], "max_features": share, "max_depth": None}
            model = _forest_class(fold)(**settings, **_least_leaf(fold, candidate), random_state=fold.seed)
            has_trees = fold.library.__name__ == "sklearn"  # the others give no single tree's vote, or a slow one
            yield _fitted(model, fold, by_votes=has_trees), True


class ForestOfClasses(Forest):
    tasks, version = ("multiclass",), 1


class ForestOfTrait(Forest):
    tasks, description, version = ("regression",), "random regression forest", 1
    parameters = (MTRY, Parameter("relative_mtry", largest=3), MIN_LEAF, TREES)
    default_grid = {"trees": (500,), "relative_mtry": (1 / 9, 1 / 3, 1.0), "min_leaf": (5,)}

    def usual_mtry(self, n_features: NDArray[np.int32]) -> NDArray[np.floating]:
        return n_features / 3


class Tree(TreeLearner):
    name, description, version, bagged = "tree", "CART decision tree", 1, False
    source = "Breiman et al. (1984). Classification and Regression Trees. Wadsworth."
    parameters = (MIN_LEAF,)
    default_grid: ClassVar[Grid] = {"min_leaf": (1,)}

    def fit_fold(self, fold: Fold) -> Fits:
        if fold.on_cuml:
            make = partial(_forest_class(fold), n_estimators=1, bootstrap=False, max_features=1.0, max_depth=None)
        elif fold.task.name == "regression":
            make = fold.library.tree.DecisionTreeRegressor
        else:
            make = fold.library.tree.DecisionTreeClassifier
        for candidate in fold.candidates:
            yield _fitted(make(min_samples_leaf=candidate["min_leaf"], random_state=fold.seed), fold), True


class TreeOfClasses(Tree):
    tasks, version = ("multiclass",), 1


class TreeOfTrait(Tree):
    tasks, description, version = ("regression",), "CART regression tree", 1
    default_grid = {"min_leaf": (5, 15, 40)}


def _tree_table(stack: Stack, scale: bool) -> TreeTable:
    return tree_table(stack)  # units change no tree


def _forest_class(fold: Fold) -> Any:
    ensemble = fold.library.ensemble
    return ensemble.RandomForestRegressor if fold.task.name == "regression" else ensemble.RandomForestClassifier


def _least_leaf(fold: Fold, candidate: Any) -> dict[str, float]:
    """`min_leaf` counts draws, as ranger and cuML do. In scikit-learn a row's draws are its weight."""
    if "min_leaf" not in candidate:
        return {}
    if fold.on_cuml:
        return {"min_samples_leaf": candidate["min_leaf"]}
    return {"min_weight_fraction_leaf": min((candidate["min_leaf"] - 0.5) / len(fold.y), 0.5)}


def _fitted(model: Any, fold: Fold, by_votes: bool = False) -> Any:
    """Returns the function that scores rows. A trait is standardised, since cuML would narrow it to float32."""
    fold.models[:] = [model]
    if fold.task.name == "regression":
        mean, sd = fold.y.mean(), fold.y.std()
        model.fit(fold.X, ((fold.y - mean) / sd).astype(fold.X.dtype), **fold.fit_params)
        return partial(_trait, model, mean, sd)
    model.fit(fold.X, fold.y, **fold.fit_params)
    if by_votes:
        return partial(_vote_shares, model, 1 if fold.task.name == "binary" else slice(None))
    return partial(positive_probability, model) if fold.task.name == "binary" else model.predict_proba


def _trait(model: Any, mean: float, sd: float, X: Array) -> NDArray[np.float64]:
    return mean + sd * model.predict(X).astype("f8")


def _vote_shares(model: Any, classes: int | slice, X: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn averages the leaves' shares, which differs where equal rows have different labels."""
    X, votes = X.astype("f4"), np.zeros((len(X), model.n_classes_))
    for tree in model:
        shares = tree.predict_proba(X, check_input=False)
        is_commonest = shares == shares.max(axis=1, keepdims=True)
        votes += is_commonest / is_commonest.sum(axis=1, keepdims=True)
    return votes[:, classes] / len(model)
