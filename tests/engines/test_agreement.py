"""The batched engine against independent references, over whole default grids."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from gpubench._utils.threads import using_threads
from gpubench.learners import LEARNERS
from gpubench.solvers.backends.cpu import Cpu
from tests.engines.references import REFERENCES, parts, reference_scores
from tests.support import continuous, flipped, genotypes, problem, solve

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TOLERANCE = {"knn": 1e-6, "naive-bayes": 1e-4}


def noisy_calls():
    calls, labels = genotypes(300, 80)
    return calls, flipped(labels, 0.2)


def duplicate_rows():
    calls, labels = genotypes(60, 30)
    return np.tile(calls, (4, 1)), flipped(np.tile(labels, 4), 0.15)


def far_offsets():
    values, labels = continuous()
    return values + np.geomspace(1e3, 1e9, values.shape[1]), labels


def mixed_scales():
    values, labels = continuous()
    return values * np.geomspace(1e-8, 1e8, values.shape[1]), labels


def heavy_tails():
    values, labels = continuous(features=10, seed=3)
    return np.exp(1.5 * values), labels


def separable():
    values, _ = continuous()
    return values, values[:, 0] > 0


DATA = {
    "calls": genotypes,
    "noisy calls": noisy_calls,
    "rare carriers": lambda: genotypes(300, 60, carriers=0.04),
    "duplicate rows": duplicate_rows,
    "continuous": continuous,
    "wide": lambda: continuous(80, 300),
    "one feature": lambda: continuous(features=1),
    "far offsets": far_offsets,
    "mixed scales": mixed_scales,
    "heavy tails": heavy_tails,
    "separable": separable,
}


def drop_free_intercepts(algorithm, fold):
    """With class weights and a tiny C every row is at its bound, and libsvm's intercept is a matter of rounding."""
    if algorithm == "svm-linear" and fold.balanced:
        del fold.candidates[:2]


def assert_agrees(algorithm, fold, scale=True):
    drop_free_intercepts(algorithm, fold)
    found = solve(algorithm, fold, scale=scale)
    assert found.converged.all()
    expected = reference_scores(algorithm, fold, scale)
    np.testing.assert_allclose(found.values, expected, atol=TOLERANCE.get(algorithm, 0.05), rtol=1e-5)


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("algorithm", REFERENCES)
def test_default_grids(algorithm, data):
    assert_agrees(algorithm, problem(algorithm, *DATA[data]()))


@pytest.mark.parametrize("data", ["noisy calls", "far offsets"])
@pytest.mark.parametrize("algorithm", REFERENCES)
def test_unscaled(algorithm, data):
    assert_agrees(algorithm, problem(algorithm, *DATA[data](), scale=False), scale=False)


@pytest.mark.parametrize("algorithm", ["lasso", "svm-linear", "svm-radial", "naive-bayes"])
def test_class_weights(algorithm):
    assert_agrees(algorithm, problem(algorithm, *noisy_calls(), balanced=True))


def test_with_every_row_at_its_bound_the_intercept_is_the_middle_of_its_range():
    fold = problem("svm-linear", *genotypes(), balanced=True, C=(1e-5,))
    assert np.abs(solve("svm-linear", fold).values).max() < 0.05  # the range is about -1 to 1


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("data", ["noisy calls", "duplicate rows", "heavy tails"])
@pytest.mark.parametrize("algorithm", ["svm-linear", "svm-radial"])
def test_svms_started_by_admm(algorithm, data, balanced, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    assert_agrees(algorithm, problem(algorithm, *DATA[data](), balanced=balanced))


@given(st.integers(0, 10**6), st.integers(40, 120), st.integers(3, 25), st.sampled_from(["svm-radial", "knn"]))
def test_random_shapes(seed, rows, features, algorithm):
    assert_agrees(algorithm, problem(algorithm, *continuous(rows, features, seed)))


def test_knn_is_scikit_learns_where_nothing_ties():
    fold = problem("knn", *continuous())
    x, y, _, asked = parts(fold)
    expected = [KNeighborsClassifier(each["k"]).fit(x, y).predict_proba(asked)[:, 1] for each in fold.candidates]
    np.testing.assert_allclose(solve("knn", fold).values, expected, atol=1e-6)


def test_a_tied_vote_goes_to_the_nearest_neighbour():
    fold = problem("knn", *continuous(), k=(1, 2))
    two, one = solve("knn", fold).values
    assert np.isclose(two, 0.5).sum() > 5
    assert np.array_equal(two > 0.5, one > 0.5)


def votes(forest, asked):
    return np.mean([np.sign(tree.predict_proba(asked)[:, 1] - 0.5) for tree in forest], axis=0) / 2 + 0.5


@pytest.mark.parametrize(
    ("data", "balanced"), [("noisy calls", False), ("duplicate rows", False), ("heavy tails", False), ("calls", True)]
)
def test_forest_votes(data, balanced):
    fold = problem("forest", *DATA[data](), balanced=balanced, trees=(10_000,), relative_mtry=(1,))
    x, y, weights, asked = parts(fold, scale=False)
    forest = RandomForestClassifier(1500, max_features=fold.candidates[0]["mtry"], random_state=0)
    expected = votes(forest.fit(x, y, weights if balanced else None), asked)
    np.testing.assert_allclose(solve("forest", fold).values[0], expected, atol=0.05)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("min_leaf", [1, 7])
def test_a_tree_with_no_choice_of_feature_is_scikit_learns(min_leaf, balanced):
    fold = problem("tree", *continuous(features=1), balanced=balanced, min_leaf=(min_leaf,))
    x, y, weights, asked = parts(fold)
    expected = DecisionTreeClassifier(min_samples_leaf=min_leaf).fit(x, y, weights).predict_proba(asked)[:, 1]
    np.testing.assert_allclose(solve("tree", fold).values[0], expected, atol=1e-6)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", ["tree", "mlp"])
def test_mean_accuracy_is_within_the_spread_between_seeds(algorithm, make):
    ours, theirs = [], []
    for seed in range(12):
        values, labels = make(600, 20, seed=seed)
        fold = problem(algorithm, values, labels, seed=seed)
        x, y, _, asked = parts(fold)
        peer = MLPClassifier((10,), "logistic", solver="lbfgs", alpha=0, max_iter=100, random_state=seed)
        peer = DecisionTreeClassifier(random_state=seed) if algorithm == "tree" else peer
        ours.append(np.mean((solve(algorithm, fold).values[0] > 0.5) == labels[fold.test_index]))
        theirs.append(np.mean(peer.fit(x, y).predict(asked) == labels[fold.test_index]))
    assert abs(np.mean(ours) - np.mean(theirs)) < np.std(theirs)
    assert np.mean(ours) > 0.7


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_sklearn_engine_has_the_same_objectives(algorithm, balanced):
    fold = problem(algorithm, *continuous(300, 120 if "svm" in algorithm else 6), balanced=balanced)
    drop_free_intercepts(algorithm, fold)
    with using_threads(1):
        found = solve(algorithm, fold, library="sklearn")
    expected = solve(algorithm, fold).values
    if algorithm in REFERENCES:
        np.testing.assert_allclose(found.values, expected, atol=0.05)
    else:
        assert np.corrcoef(found.values.ravel(), expected.ravel())[0, 1] > (0.98 if algorithm == "forest" else 0.6)
