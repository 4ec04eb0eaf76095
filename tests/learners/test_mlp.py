"""The perceptron in all three tasks: against RProp written plainly in NumPy, and against scikit-learn's accuracy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.utils.class_weight import compute_sample_weight

from gpubench._utils.threads import using_threads
from gpubench.solvers.backends.team import below, mix
from gpubench.solvers.mlp_layers import logistic
from tests.support import classes_of, continuous, genotypes, problem, solve, trait_of


def first_weights(seed, first_unit, units, inputs):
    with np.errstate(over="ignore"):
        draws = [[below(mix(mix(seed, first_unit + u), w), 2**24) for w in range(inputs + 1)] for u in range(units)]
    return np.sqrt(2 / (inputs + units)) * (np.array(draws) / 2**23 - 1)


def with_ones(values):
    return np.column_stack([values, np.ones(len(values))])


def plain_rprop(fold, hidden, steps):
    training, y = fold.X[: fold.n_train], fold.labels[fold.fitted]
    X = with_ones((fold.X - training.mean(axis=0)) / training.std(axis=0))
    weight = compute_sample_weight("balanced" if fold.balanced else None, y)[:, None]
    if y.dtype.kind == "f":
        truth, finish = ((y - y.mean()) / y.std())[:, None], lambda z: z
    elif y.dtype == bool:
        truth, finish = y[:, None], expit
    else:
        truth, finish = np.eye(y.max() + 1)[y], lambda z: softmax(z, axis=1)
    layers = (
        first_weights(fold.seed, 0, hidden, X.shape[1] - 1),
        first_weights(fold.seed, hidden, truth.shape[1], hidden),
    )
    sizes, ways = [np.full(own.shape, 0.1) for own in layers], [np.zeros(own.shape) for own in layers]
    if y.dtype != bool:
        sizes[0][:] = min(0.1, 5 / fold.X.shape[1])
    x = X[: fold.n_train][fold.fitted]
    for _ in range(steps):
        level = expit(x @ layers[0].T)
        error = weight * (finish(with_ones(level) @ layers[1].T) - truth)
        gradients = (error @ layers[1][:, :-1] * level * (1 - level)).T @ x, error.T @ with_ones(level)
        for layer, size, way, gradient in zip(layers, sizes, ways, gradients, strict=True):
            agreement = np.sign(gradient) * way
            size *= np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)
            way[:] = np.sign(gradient) * (agreement >= 0)
            layer -= way * size
    scores = finish(with_ones(expit(X[fold.test_index] @ layers[0].T)) @ layers[1].T)
    return (y.mean() + y.std() * scores if y.dtype.kind == "f" else scores).squeeze()


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 7), st.sampled_from([0, 2, 3, 4]), st.booleans())
def test_the_first_steps_are_those_of_plain_rprop(seed, features, hidden, classes, balanced):
    """Every remainder of the tiles occurs. 0 classes stands for a trait."""
    values, labels = continuous(150, features, seed)
    if classes != 2:
        labels = classes_of(values, classes, seed) if classes else trait_of(values, seed)
        labels[1 : classes + 1] = np.arange(classes)  # every class is fitted
    fold = problem("mlp", values, labels, seed=seed, balanced=balanced and classes > 0, hidden=(hidden,), steps=(8,))
    np.testing.assert_allclose(solve("mlp", fold).values[0], plain_rprop(fold, hidden, 8), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("shape", [(1800, 6), (200, 90)], ids=["two tiles", "a smaller first step"])
def test_one_run_gives_each_number_of_steps(shape):
    values = continuous(*shape)[0]
    fold = problem("mlp", values, classes_of(values), hidden=(3, 4), steps=(2, 6))
    found = solve("mlp", fold).values
    np.testing.assert_allclose(found, [plain_rprop(fold, **own) for own in fold.candidates], atol=1e-4)
    assert np.array_equal(solve("mlp", replace(fold, candidates=fold.candidates[-1:])).values, found[-1:])


def test_the_logistic_function_keeps_its_relative_precision_when_small():
    x = np.linspace(-79, 79, 2001, dtype="f4")
    np.testing.assert_allclose([logistic(own) for own in x], expit(x.astype("f8")), rtol=1e-5)
    assert 0 < logistic(np.float32(-1e30)) < 1e-30 < logistic(np.float32(1e30)) == 1


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("labels_of", [classes_of, trait_of])
def test_it_predicts_about_as_well_as_scikit_learns(labels_of, make):
    merits = []
    for seed in range(4):
        values = make(600, 12, seed=seed)[0]
        labels = labels_of(values, seed=seed)
        fold = problem("mlp", values, labels, seed=seed, hidden=(10,), steps=(30,))
        with using_threads(1):
            both = [solve("mlp", fold, library=library).values[0] for library in (None, "sklearn")]
        truth = labels[fold.test_index]
        merits.append(
            [np.mean(own.argmax(1) == truth) if own.ndim > 1 else np.corrcoef(own, truth)[0, 1] for own in both]
        )
    ours, theirs = np.mean(merits, axis=0)
    assert ours > max(0.6, theirs - 0.03)
    assert theirs > 0.6
