"""GBLUP against the mixed model's equations, written out with dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import check_kept_model
from tests.support import classes_of, continuous, genotypes, problem, solve, trait_of


def mixed_model(fold, y):
    Z = (fold.X - fold.X[: fold.n_train].mean(axis=0)) / fold.X[: fold.n_train].std(axis=0)
    rows, kernel = np.flatnonzero(fold.fitted), Z @ Z.T / Z.shape[1]
    y, labels = y[rows] * 1.0, fold.labels[rows].astype(int)
    residual = np.diag(np.bincount(labels)[labels] / np.bincount(labels).mean() if fold.balanced else np.ones(len(y)))

    def fit(log_ratio):
        inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + np.exp(log_ratio) * residual)
        mean = (inverse @ y).sum() / inverse.sum()
        squares = (y - mean) @ inverse @ (y - mean)
        deviance = (len(y) - 1) * np.log(squares) - np.linalg.slogdet(inverse)[1] + np.log(inverse.sum())
        return deviance, mean + kernel[np.ix_(fold.test_index, rows)] @ inverse @ (y - mean)

    return fit(minimize_scalar(lambda own: fit(own)[0], bounds=(-9, 9), options={"xatol": 1e-7}).x)[1]


@pytest.mark.parametrize("library", [None, "sklearn"])
@pytest.mark.parametrize("features", [12, 300])
@pytest.mark.parametrize("task", ["binary", "balanced", "multiclass", "regression"])
def test_scores_solve_the_mixed_model(task, features, library):
    values, labels = genotypes(160, features)
    labels = {"multiclass": classes_of(values), "regression": trait_of(values)}.get(task, labels)
    fold = problem("gblup", values, labels, balanced=task == "balanced")
    targets = [fold.labels == own for own in range(4)] if task == "multiclass" else [fold.labels]
    expected = np.column_stack([mixed_model(fold, own) for own in targets]).squeeze()
    np.testing.assert_allclose(solve("gblup", fold, library=library).values[0], expected, atol=2e-3 * targets[0].std())


@pytest.mark.parametrize("features", [12, 300])
def test_units_and_company_change_nothing(features):
    values = genotypes(160, features)[0]
    fold = problem("gblup", values, trait_of(values))
    alone, others = (
        solve("gblup", fold).values,
        [replace(fold, labels=own) for own in (1e9 + fold.labels, 1e-20 * fold.labels)],
    )
    together, shifted, tiny = (own.values for own in solve("gblup", fold, *others))
    assert np.array_equal(together, alone)
    np.testing.assert_allclose([shifted - 1e9, tiny * 1e20], [alone, alone], atol=1e-4)


def test_a_trait_with_no_genetic_part_is_predicted_by_its_mean():
    values, noise = continuous(200, 400)[0], np.random.default_rng(5).normal(size=200)
    assert solve("gblup", problem("gblup", values, noise)).values.std() < 0.15


@pytest.mark.parametrize("make_labels", [classes_of, trait_of])
def test_the_kept_model_of_many_markers(make_labels):
    values = genotypes(100, 200)[0]
    check_kept_model("gblup", problem("gblup", values, make_labels(values)), Cpu())
