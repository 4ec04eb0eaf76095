"""Forests and trees in every task, against a search of every cut, scikit-learn and ranger."""

from dataclasses import replace
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

from gpubench._utils.threads import using_threads
from gpubench.engines.batched import Batched
from gpubench.engines.fit_by_fit import FitByFit, fold_of
from gpubench.io import Source, read_labelled
from gpubench.learners.kept_trees import Trees, TreesOfClasses
from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import check_kept_model
from tests.solvers.lanes import Lanes
from tests.support import Problem, batch_of, classes_of, continuous, genotypes, learner_for, problem, solve, trait_of

NEW_TASKS = pytest.mark.parametrize("labels_of", [classes_of, trait_of])
KINDS = pytest.mark.parametrize("make", [genotypes, continuous])


def fold_for(algorithm, labels_of, make, rows=240, features=12, **settings):
    values = make(rows, features)[0]
    return problem(algorithm, values, labels_of(values), **settings)


def kept(algorithm, fold):
    """The batch, the model and the importance."""
    engine = Batched(learner_for(algorithm, fold.labels), Cpu())
    batch = replace(batch_of([fold]), keep_state=True, explain=True)
    solution = engine.solve(batch)
    return batch, engine.predictor(batch, solution), engine.learner.importance(batch, solution.weights).size[0]


def falls_by_search(X, targets, weights, min_leaf):
    """The fall in weighted squared error of each cut that is allowed, by feature and highest value on its left."""

    def error(rows):
        return weights[rows] @ ((targets[rows] - np.average(targets[rows], 0, weights[rows])) ** 2).sum(axis=1)

    whole = error(slice(None))
    cuts = ((feature, value, column <= value) for feature, column in enumerate(X.T) for value in np.unique(column))
    return {
        (feature, value): whole - error(left) - error(~left)
        for feature, value, left in cuts
        if min_leaf <= left.sum() <= len(X) - min_leaf
    }


@KINDS
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@given(st.integers(0, 2**32), st.integers(12, 40), st.integers(1, 11), st.integers(1, 4), st.booleans())
def test_every_node_of_a_tree_is_the_best_that_a_search_finds(task, make, seed, rows, features, min_leaf, balanced):
    """Gini impurity is the squared error of the classes' indicators."""
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(rows, features), dtype="i1") if make is genotypes else rng.normal(size=(rows, features))
    X = X.round(seed % 2)
    classes = np.append(np.arange(5), rng.integers(5, size=rows - 5) ** 2 // 4).astype("i2")
    labels = {"binary": classes > 1, "multiclass": classes, "regression": 50 + rng.lognormal(size=rows)}[task]
    targets = np.eye(5)[classes] if task == "multiclass" else labels[:, None].astype("f8")
    fold = Problem(X, labels, np.ones(rows, bool), np.arange(rows), [{"min_leaf": min_leaf}], seed, balanced)
    batch, model, importance = kept("tree", fold)
    trees, weights, falls = getattr(model, "trees", model), batch.weight[0].astype("f8"), np.zeros(features)
    scores, waiting = solve("tree", fold).values[0].reshape(rows, -1), [(0, np.arange(rows))]
    np.testing.assert_allclose(model.decision_function(X).reshape(rows, -1), scores, rtol=1e-6)
    while waiting:
        node, own = waiting.pop()
        allowed, feature = falls_by_search(X[own], targets[own], weights[own], min_leaf), trees.feature[node]
        if feature < 0:
            assert not allowed or not np.ptp(targets[own], axis=0).any()
            np.testing.assert_allclose(scores[own] - np.average(targets[own], 0, weights[own]), 0, atol=1e-5)
            continue
        left = X[own, feature] <= trees.value[node]
        fall = allowed[feature, X[own[left], feature].max()]
        assert fall == pytest.approx(max(allowed.values()), rel=1e-5, abs=1e-6)
        falls[feature] += fall
        waiting += zip(trees.children[node], (own[left], own[~left]), strict=True)
    np.testing.assert_allclose(importance * falls.sum(), falls, rtol=1e-4, atol=1e-5)


@NEW_TASKS
@pytest.mark.parametrize(("make", "features"), [(genotypes, 300), (continuous, 20)])
def test_large_nodes_are_split_as_scikit_learn_splits_them(labels_of, make, features):
    fold = fold_for("tree", labels_of, make, 3000, features, min_leaf=(150,))
    fold = replace(fold, test_index=np.flatnonzero(fold.fitted))
    with using_threads(1):
        np.testing.assert_allclose(solve("tree", fold).values, solve("tree", fold, library="sklearn").values, rtol=1e-5)


@KINDS
@pytest.mark.parametrize(("labels_of", "balanced"), [(classes_of, False), (classes_of, True), (trait_of, False)])
def test_a_forests_scores_and_importance_are_scikit_learns(labels_of, balanced, make):
    fold = fold_for("forest", labels_of, make, trees=(6000,), mtry=(4,), balanced=balanced)
    if balanced:
        fold = replace(fold, fitted=fold.fitted & ((fold.labels > 0) | (np.arange(fold.n_train) % 3 == 0)))
    learner, found = learner_for("forest", fold.labels), []
    for engine, trees in ((Batched(learner, Cpu()), 6000), (FitByFit(learner, Cpu(), "sklearn"), 500)):
        batch = replace(batch_of([replace(fold, candidates=[fold.candidates[0] | {"trees": trees}])]), explain=True)
        with using_threads(1):
            solution = engine.solve(batch)
        found.append((solution.scores, learner.importance(batch, solution.weights).size))
    (ours, our_importance), (theirs, their_importance) = found
    assert np.sqrt(np.mean((ours - theirs) ** 2)) < (0.045 * fold.labels.std() if labels_of is trait_of else 0.032)
    np.testing.assert_allclose(our_importance, their_importance, atol=0.025)
    if labels_of is classes_of:
        np.testing.assert_allclose(ours.sum(axis=-1), 1, rtol=1e-5)


@KINDS
@NEW_TASKS
@pytest.mark.parametrize("algorithm", ["forest", "tree"])
def test_the_kept_model_scores_as_the_solver_does(algorithm, labels_of, make):
    values = np.tile(make(60, 9)[0], (4, 1))  # equal rows with different labels leave leaves that are mixed
    check_kept_model(algorithm, problem(algorithm, values, labels_of(values), balanced=True), Cpu())


@KINDS
@NEW_TASKS
def test_scores_depend_on_neither_the_batch_nor_the_threads(labels_of, make):
    folds = [fold_for("forest", labels_of, make, *shape, trees=(20,)) for shape in ((300, 140), (80, 9))]
    with using_threads(1):
        alone = solve("forest", folds[1])
    assert np.array_equal(solve("forest", *folds)[1].values, alone.values)


@KINDS
@NEW_TASKS
@pytest.mark.parametrize(
    ("algorithm", "grid"), [("forest", {"trees": (2,), "mtry": (2,)}), ("tree", {"min_leaf": (2,)})]
)
def test_several_lanes_do_not_race_and_agree_with_one(algorithm, grid, labels_of, make):
    fold = fold_for(algorithm, labels_of, make, 44, 9, balanced=True, **grid)
    np.testing.assert_allclose(solve(algorithm, fold, device=Lanes()).values, solve(algorithm, fold).values, rtol=1e-7)


def test_an_outlier_leaves_the_other_values_their_precision():
    values = continuous(400, 1)[0]
    trait = np.append([0, 1e5], np.sign(values[2:, 0]))
    fold = problem("tree", values, trait, test_rows=0, min_leaf=(1,))
    fold = replace(fold, test_index=np.flatnonzero(fold.fitted))
    np.testing.assert_allclose(solve("tree", fold).values[0], trait[fold.fitted], rtol=1e-6, atol=1e-3)


def test_a_traits_forest_tries_up_to_a_third_of_the_features_and_has_leaves_of_five():
    candidates = fold_for("forest", trait_of, continuous, 40, 300).candidates
    assert max(own["mtry"] for own in candidates) == 100
    assert {own["min_leaf"] for own in candidates} == {5}


def test_scikit_learns_leaves_are_counted_in_draws():
    fold = fold_for("forest", trait_of, continuous, trees=(5,), mtry=(3,))
    batch = batch_of([fold])
    theirs = fold_of(sklearn, batch, 0, [0], fold.X, False)
    list(learner_for("forest", fold.labels).fit_fold(theirs))
    assert isinstance(theirs.models[0], RandomForestRegressor)
    assert min(tree.tree_.weighted_n_node_samples.min() for tree in theirs.models[0]) == 5


@pytest.mark.parametrize("algorithm", ["forest", "tree"])
def test_cuml_gets_a_trait_that_float32_can_hold(algorithm):
    fold, library = fold_for(algorithm, trait_of, continuous, min_leaf=(7,)), MagicMock(__name__="cuml")
    fold, make = replace(fold, labels=fold.labels + 1e9), library.ensemble.RandomForestRegressor
    theirs = fold_of(library, batch_of([fold]), 0, [0], fold.X.astype("f4"), False)
    ((score, _),) = learner_for(algorithm, fold.labels).fit_fold(theirs)
    make.return_value.predict.return_value = make.return_value.fit.call_args.args[1]
    assert make.call_args.kwargs["min_samples_leaf"] == 7
    np.testing.assert_allclose(score(theirs.X), theirs.y, rtol=0, atol=1e-4)


@pytest.mark.parametrize("line", [-1, 2])
def test_a_damaged_model_whose_leaf_has_no_vote_is_refused(line):
    stump = Trees(np.zeros(1, np.intp), np.array([-1], "i4"), np.array([float(line)]), np.zeros((1, 2), "i4"))
    with pytest.raises(ValueError, match="no vote"):
        TreesOfClasses(stump, np.eye(2)).decision_function(np.zeros((1, 1)))


def against_ranger(reference, values, labels, **grid):
    """Our scores of the test rows, and the reference's lines for them."""
    order, is_test = np.argsort(reference["part"] == "test", kind="stable"), reference["part"] == "test"
    fold = problem("forest", values[order], labels[order], test_rows=is_test.sum(), **grid)
    fold = replace(fold, fitted=np.ones_like(fold.fitted), test_index=np.arange(fold.n_train, len(values)))
    return solve("forest", fold).values[0], reference[is_test]


def test_populations_are_assigned_as_well_as_by_ranger(public_data):
    path = public_data / "reference" / "1kg-populations.csv"
    data = read_labelled(Source(data=public_data / "genotypes" / "1kg_chr15_66Mb.bed", carriers_of="rs74597156"))
    reference = pd.read_csv(path).set_index("sample").loc[data.samples]
    names, labels = np.unique(reference["label"], return_inverse=True)
    scores, tested = against_ranger(reference, data.values, labels.astype("i2"), trees=(1000,), relative_mtry=(1,))
    ours = names[scores.argmax(axis=1)]
    assert np.mean(ours == tested["label"]) == pytest.approx(np.mean(tested["forest"] == tested["label"]), abs=0.015)
    assert np.mean(ours == tested["forest"]) > 0.95


@pytest.mark.parametrize("dtype", ["i1", "f8"])
def test_wheats_yield_is_predicted_as_by_ranger(public_data, dtype):
    reference = pd.read_csv(public_data / "reference" / "wheat.csv", index_col=0)
    markers = pd.read_csv(public_data / "genotypes" / "wheat_markers.csv.gz", index_col=0).loc[reference.index]
    scores, tested = against_ranger(
        reference, markers.to_numpy(dtype), reference["label"].to_numpy(), trees=(2000,), mtry=(100,)
    )
    assert np.corrcoef(scores, tested["forest"])[0, 1] > 0.98


def test_a_trait_on_more_rows_than_narrow_keys_can_number():
    values = continuous(70_000, 2)[0]
    trait = 3.0 * (values[:, 0] > 0.5) + (values[:, 1] > -1)
    fold = problem("tree", values, trait, test_rows=0, min_leaf=(1,))
    fold = replace(fold, test_index=np.flatnonzero(fold.fitted))
    np.testing.assert_allclose(solve("tree", fold).values[0], trait[fold.fitted], atol=1e-5)


def test_a_few_rows_that_take_half_of_very_many_draws():
    values = np.append(continuous(45_000, 1)[0], [[9.0]] * 40, axis=0)[::-1]
    fold = problem("forest", values, values[:, 0] == 9, test_rows=0, balanced=True, trees=(2,))
    assert np.array_equal(solve("forest", fold).values[0], fold.labels[fold.test_index])
