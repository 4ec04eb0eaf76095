"""Naive Bayes for many classes, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from gpubench._utils.threads import using_threads
from gpubench.learners import LEARNERS_BY_TASK
from tests.engines.references import parts
from tests.support import classes_of, continuous, genotypes, problem, solve


def assert_agrees(fold, library=None):
    x, y, weights, asked = parts(fold)
    with using_threads(1):
        found = solve("naive-bayes", fold, library=library).values[0]
    np.testing.assert_allclose(found, GaussianNB().fit(x, y, weights).predict_log_proba(asked), rtol=1e-5, atol=1e-4)


@given(st.integers(0, 10**6), st.integers(1, 11), st.integers(3, 12), st.booleans(), st.booleans())
def test_random_shapes(seed, features, classes, calls, balanced):
    """Some classes have one fitted sample, and so no variance but the smoothing."""
    values = (genotypes if calls else continuous)(130, features, seed)[0]
    labels = np.random.default_rng(seed).geometric(0.4, 130).clip(1, classes).astype("i2") - 1
    labels[1 : 5 * classes : 5] = np.arange(classes)
    assert_agrees(problem("naive-bayes", values, labels, balanced=balanced))


def test_far_offsets_and_mixed_units():
    values = continuous()[0]
    assert_agrees(problem("naive-bayes", (values + 1e7) * np.geomspace(1e-8, 1e8, 12), classes_of(values)))


@pytest.mark.parametrize("balanced", [False, True])
def test_the_sklearn_engine(balanced):
    values = continuous()[0]
    assert_agrees(problem("naive-bayes", values, classes_of(values, 6).clip(0, 3), balanced=balanced), "sklearn")


def test_it_does_not_serve_a_trait():
    assert "naive-bayes" not in LEARNERS_BY_TASK["regression"]
