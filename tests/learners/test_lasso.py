"""The Lasso for many classes and for a trait: against SciPy on the exact objective, scikit-learn and glmnet."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Lasso
from sklearn.utils.class_weight import compute_sample_weight

from gpubench._utils.threads import using_threads
from gpubench.engines.batched import Batched
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.lasso_losses import log_one_plus
from tests.support import Problem, batch_of, classes_of, continuous, genotypes, learner_for, problem, solve, trait_of

SHORT_PATH = {"relative_lambda": (0.5, 0.1, 0.02)}


def features_of(fold, scale=True):
    """Of the rows that are fitted, and of those that are scored."""
    training = fold.X[: fold.n_train]
    values = (fold.X - training.mean(axis=0)) / (training.std(axis=0) if scale else 1)
    return values[: fold.n_train][fold.fitted], values[fold.test_index]


def multinomial_shares(fold, strength, scale=True):
    """By L-BFGS-B, with each coefficient as the difference of two that are not negative."""
    (x, asked), y = features_of(fold, scale), fold.labels[fold.fitted]
    truth, n_features = np.eye(y.max() + 1)[y], x.shape[1]
    weights = compute_sample_weight("balanced" if fold.balanced else None, y)[:, None] / len(y)

    def scores(flat, rows):
        w = flat.reshape(2 * n_features + 1, -1)
        return rows @ (w[:n_features] - w[n_features:-1]) + w[-1]

    def objective(flat):
        logs = log_softmax(scores(flat, x), axis=1)
        error = weights * (np.exp(logs) - truth)
        gradient = np.vstack([strength + x.T @ error, strength - x.T @ error, error.sum(axis=0)])
        return strength * flat[: -truth.shape[1]].sum() - (weights * truth * logs).sum(), gradient.ravel()

    bounds = [(0, None)] * (2 * n_features * truth.shape[1]) + [(None, None)] * truth.shape[1]
    options = {"ftol": 1e-14, "gtol": 1e-8, "maxiter": 5000}
    best = minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options)
    return softmax(scores(best.x, asked), axis=1)


def assert_is_optimal(fold, scale=True):
    found, y = solve("lasso", fold, scale=scale), fold.labels[fold.fitted]
    assert found.converged.all()
    for scores, candidate in zip(found.values, fold.candidates, strict=True):
        if y.dtype.kind == "f":
            x, asked = features_of(fold, scale)
            expected = Lasso(candidate["lambda"], tol=1e-10, max_iter=10**5).fit(x, y).predict(asked)
            np.testing.assert_allclose(scores, expected, rtol=0, atol=0.04 * y.std())
        else:
            expected = multinomial_shares(fold, candidate["lambda"], scale)
            np.testing.assert_allclose(softmax(scores, axis=1), expected, atol=0.01)


DATA = {
    "calls": lambda: genotypes(240, 40)[0],
    "numbers": lambda: continuous()[0],
    "wide": lambda: continuous(80, 120)[0],
    "one feature": lambda: continuous(features=1)[0],
    "far offsets": lambda: continuous()[0] + 1e8,
    "heavy tails": lambda: np.exp(continuous()[0]),
}
each_task = pytest.mark.parametrize("labels_of", [classes_of, trait_of])


@pytest.mark.parametrize("data", DATA)
@each_task
def test_scores_are_those_of_the_optimum(labels_of, data):
    values = DATA[data]()
    assert_is_optimal(problem("lasso", values, labels_of(values), **SHORT_PATH))


@each_task
def test_unscaled(labels_of):
    values = genotypes(240, 30)[0]
    assert_is_optimal(problem("lasso", values, labels_of(values), scale=False, **SHORT_PATH), scale=False)


def test_class_weights():
    values = continuous()[0]
    assert_is_optimal(problem("lasso", values, classes_of(values, 6).clip(0, 3), balanced=True, **SHORT_PATH))


@given(st.integers(0, 10**6), st.integers(100, 160), st.integers(2, 13), st.sampled_from([classes_of, trait_of]))
def test_random_shapes(seed, rows, features, labels_of):
    values = continuous(rows, features, seed)[0]
    labels = labels_of(values, seed=seed)
    labels[1:5] = np.arange(4) if labels_of is classes_of else labels[1:5]  # every class is fitted
    assert_is_optimal(problem("lasso", values, labels, relative_lambda=(0.1,)))


@pytest.mark.parametrize("scale", [True, False])
@each_task
def test_the_default_path_starts_where_no_feature_is_kept(labels_of, scale):
    values = genotypes()[0]
    fold = problem("lasso", values, labels_of(values), scale=scale, relative_lambda=(1, 0.97))
    first, second = solve("lasso", replace(fold, fitted=np.ones_like(fold.fitted)), scale=scale).values
    assert np.ptp(first, axis=0).max() < 1e-4 < np.ptp(second, axis=0).max()


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_a_traits_units_carry_over_to_lambda_and_the_scores(unit, offset):
    values = continuous()[0]
    plain, other = (problem("lasso", values, y) for y in (trait_of(values), offset + unit * trait_of(values)))
    assert other.candidates[3]["lambda"] == pytest.approx(unit * plain.candidates[3]["lambda"], rel=1e-6, abs=0)
    np.testing.assert_allclose((solve("lasso", other).values - offset) / unit, solve("lasso", plain).values, atol=0.05)


@pytest.mark.parametrize("unit", [1e-4, 1e12])
@each_task
def test_the_default_path_follows_the_units_of_unscaled_features(labels_of, unit):
    values = continuous()[0]
    plain, other = (problem("lasso", own, labels_of(values), scale=False) for own in (values, values * unit))
    found = solve("lasso", other, scale=False)
    assert found.converged.all()
    np.testing.assert_allclose(found.values, solve("lasso", plain, scale=False).values, atol=0.05)


@each_task
def test_the_largest_lambda_leaves_only_the_intercepts(labels_of):
    values = continuous()[0]
    found = solve("lasso", problem("lasso", values, labels_of(values), **{"lambda": (1e30,)}))
    assert found.converged.all()
    assert not np.ptp(found.values[0], axis=0).any()


def test_a_constant_trait_fails_with_its_reason():
    assert "one value" in solve("lasso", problem("lasso", continuous()[0], np.full(240, 7.0))).failure


@pytest.mark.parametrize("make", [genotypes, continuous])
@each_task
def test_the_sklearn_engine_gives_the_same_scores_and_importance(labels_of, make):
    values = make(240, 12)[0]
    fold = problem("lasso", values, labels_of(values), relative_lambda=(0.05,))
    batch, learner = replace(batch_of([fold]), explain=True), learner_for("lasso", fold.labels)
    with using_threads(1):
        ours, theirs = Batched(learner, Cpu()).solve(batch), FitByFit(learner, Cpu(), "sklearn").solve(batch)
    assert theirs.converged.all()
    if labels_of is classes_of:
        np.testing.assert_allclose(*(learner.probabilities(own.scores) for own in (ours, theirs)), atol=0.01)
    else:
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=0.2)
    found, expected = (learner.importance(batch, own.weights) for own in (ours, theirs))
    np.testing.assert_allclose(found.size, expected.size, atol=0.02 * expected.size.max())
    assert (found.effect is None) == (labels_of is classes_of)


def test_an_effect_is_in_the_traits_units_for_one_more_copy():
    calls = np.random.default_rng(0).integers(3, size=(400, 6), dtype="i1")
    fold = problem("lasso", calls, 500 + 40.0 * calls[:, 1] - 15.0 * calls[:, 4], relative_lambda=(1e-3,))
    batch, learner = replace(batch_of([fold]), explain=True), learner_for("lasso", fold.labels)
    effect = learner.importance(batch, Batched(learner, Cpu()).solve(batch).weights).effect
    np.testing.assert_allclose(effect[0], [0, 40, 0, 0, -15, 0], atol=0.1)


def test_log_one_plus_has_the_precision_of_float32():
    x = np.geomspace(1e-20, 1, 2000, dtype="f4")
    np.testing.assert_allclose(log_one_plus(x), np.log1p(x.astype("f8")), rtol=4e-7)


def beside_glmnet(public_data, reference, values, samples, strength):
    """Our scores of a reference's test samples, glmnet's predictions, and the classes' names."""
    table = pd.read_csv(public_data / "reference" / reference, dtype={"sample": str})
    table = table.sort_values("part", ascending=False, kind="stable")
    X, n_train = values[pd.Index(samples).get_indexer(table["sample"])], (table["part"] == "train").sum()
    X, y, names = X[:, np.ptp(X[:n_train], axis=0) > 0], table["label"].to_numpy(), None
    if y.dtype.kind != "f":
        names, y = np.unique(y, return_inverse=True)
        y = y.astype("i2")
    fold = Problem(X, y[:n_train], np.ones(n_train, bool), np.arange(n_train, len(X)), [{"lambda": strength}])
    return solve("lasso", fold).values[0], table["lasso"].to_numpy()[n_train:], names


def test_populations_are_glmnets(public_data):
    bed = open_bed(public_data / "genotypes/1kg_chr15_66Mb.bed")
    scores, expected, names = beside_glmnet(public_data, "1kg-populations.csv", bed.read(dtype="int8"), bed.iid, 0.01)
    assert np.mean(names[scores.argmax(axis=1)] == expected) >= 0.99


def test_wheat_yields_are_glmnets(public_data):
    markers = pd.read_csv(public_data / "genotypes/wheat_markers.csv.gz", index_col=0)
    scores, expected, _ = beside_glmnet(
        public_data, "wheat.csv", markers.to_numpy("i1"), markers.index.astype(str), 0.05
    )
    np.testing.assert_allclose(scores, expected, rtol=0, atol=0.02)
