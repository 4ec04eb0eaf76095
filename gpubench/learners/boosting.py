"""Gradient-boosted trees, as scikit-learn's histogram boosting fits them."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench.learners.base import Fits, Fold, Grid, Learner, Parameter
from gpubench.learners.batch import Batch, Predictor
from gpubench.learners.kept_trees import Trees
from gpubench.solvers.stack import Scaler

LEAST_LEAVES = 10  # that `min_leaf` must leave room for; with its usual 20, a small table could never be split


@storable
class BoostedTrees(NamedTuple):
    scaler: Scaler
    baseline: NDArray[np.float64]  # for each output
    trees: tuple[Trees, ...]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        X = self.scaler.transform(X)
        scores = self.baseline + np.column_stack([own.decision_function(X) * len(own.roots) for own in self.trees])
        return scores if len(self.trees) > 1 else scores[:, 0]


class Boosting(Learner):
    name, description, version = "boosting", "gradient-boosted trees", 1
    tasks = ("binary", "multiclass", "regression")
    source = "Friedman (2001). Greedy function approximation: a gradient boosting machine. Ann Stat 29."
    parameters = (
        Parameter("leaves", int, 10**5),
        Parameter("learning_rate"),
        Parameter("min_leaf", int, 10**9, simpler_when_larger=True, most_for_rows=lambda rows: rows // 2),
        Parameter("trees", int, 10**5),
    )
    default_grid = {"leaves": (15,), "learning_rate": (0.1,), "min_leaf": (20,), "trees": (12, 25, 50, 100)}
    is_batched = False

    def with_candidates(self, batch: Batch, given: Grid) -> Batch:
        batch = super().with_candidates(batch, given)
        if "min_leaf" not in given:
            room = np.maximum(batch.stack.n_train[batch.matrix, None] // LEAST_LEAVES, 1)
            batch.params["min_leaf"] = np.minimum(batch.params["min_leaf"], room)
        return batch

    def fit_fold(self, fold: Fold) -> Fits:
        """One fit serves every number of trees. Scores are log-odds, or the trait."""
        is_trait, ensemble = fold.task.name == "regression", fold.library.ensemble
        make = ensemble.HistGradientBoostingRegressor if is_trait else ensemble.HistGradientBoostingClassifier
        for (leaves, rate, min_leaf), alike in groupby(
            fold.candidates, lambda own: (own["leaves"], own["learning_rate"], own["min_leaf"])
        ):
            counts = [own["trees"] for own in alike]
            settings = {"max_leaf_nodes": max(leaves, 2), "learning_rate": rate, "min_samples_leaf": min_leaf}
            model = make(max_iter=max(counts), early_stopping=False, random_state=fold.seed, **settings)
            fold.models[:] = [model.fit(fold.X, fold.y, **fold.fit_params)]
            stages = model.staged_predict if is_trait else model.staged_decision_function

            def score(X: NDArray[Any], stages: Any = stages, counts: list[int] = counts) -> NDArray[Any]:
                return np.array([scores for count, scores in enumerate(stages(X), start=1) if count in counts])

            yield score, True

    def exported(self, model: Any, scaler: Scaler) -> Predictor:
        """scikit-learn has no public way to its trees, so a test holds these scores to the model's own."""
        by_output = zip(*model._predictors, strict=True)
        trees = tuple(_joined([tree.nodes for tree in own]) for own in by_output)
        return BoostedTrees(scaler, np.ravel(model._baseline_prediction), trees)


def _joined(trees: list[NDArray[Any]]) -> Trees:
    sizes, nodes = np.array(list(map(len, trees))), np.concatenate(trees)
    roots, is_leaf = np.cumsum(sizes) - sizes, nodes["is_leaf"] > 0
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    feature, value = (
        np.where(is_leaf, -1, nodes["feature_idx"]),
        np.where(is_leaf, nodes["value"], nodes["num_threshold"]),
    )
    return Trees(roots, feature.astype("i4"), value, children.astype("i4"))
