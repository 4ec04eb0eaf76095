import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import chisquare
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

from gpubench.tasks import MulticlassTask
from gpubench.tasks.calibration import fit_class_calibration


@given(st.integers(3, 9), st.integers(0, 10**6))
def test_metrics_are_scikit_learns(classes, seed):
    rng, task = np.random.default_rng(seed), MulticlassTask(classes)
    y, counted = (np.arange(80) % classes).astype("i2"), (np.arange(80) < classes) | (rng.random(80) < 0.7)
    scores = softmax((rng.normal(size=(80, classes)) + np.eye(classes)[y]).round(1), axis=1)
    called = task.predict(scores)
    found = task.test_statistics(y[None], scores[None], called[None], counted[None])
    found, (y, called, scores) = found | task.metrics(found), (own[counted] for own in (y, called, scores))
    expected = {
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "f1": metrics.f1_score(y, called, average="macro"),
        "mcc": metrics.matthews_corrcoef(y, called),
        "auc": metrics.roc_auc_score(y, scores, multi_class="ovr"),
        "ter": metrics.zero_one_loss(y, called),
    }
    assert {name: found[name].item() for name in task.metric_names} == pytest.approx(expected)


@pytest.mark.parametrize("metric", MulticlassTask.metric_names)
def test_tuning_prefers_the_better_candidate(metric):
    y = (np.arange(60) % 4).astype("i2")[None]
    scores = np.stack(
        [np.random.default_rng(0).normal(size=(60, 4)) + signal * np.eye(4)[y[0]] for signal in (0, 3, 1)]
    )
    assert MulticlassTask(4, metric).tuning_score(y, scores[None], 0, y >= 0).argsort().tolist() == [[0, 2, 1]]


def test_noise_is_nested_and_goes_to_every_other_class_alike():
    y, uniform = np.full((2, 40_000), 2, "i2"), np.tile(np.random.default_rng(0).random(40_000), (2, 1))
    low, high = MulticlassTask(6).with_noise(y, uniform, np.array([0.05, 0.3]))
    assert ((low != 2).mean(), (high != 2).mean()) == pytest.approx((0.05, 0.3), abs=0.006)
    assert np.array_equal(low[low != 2], high[low != 2])
    assert all(chisquare(np.delete(np.bincount(own), 2)).pvalue > 0.01 for own in (low, high))


def test_class_weights_are_scikit_learns():
    y, training = np.repeat([0, 1, 2], [5, 20, 9]).astype("i2"), np.arange(34) % 4 > 0
    (weight,) = MulticlassTask(3).sample_weight(y[None], training[None], np.array([True]))
    np.testing.assert_allclose(weight[training], compute_sample_weight("balanced", y[training]), 1e-6)
    assert not weight[~training].any()


def test_cleaning_drops_the_labels_that_were_moved():
    rng, truth = np.random.default_rng(0), (np.arange(900) % 3).astype("i2")
    y = np.where(moved := rng.random(900) < 0.1, (truth + 1) % 3, truth)
    dropped = MulticlassTask(3).contradicted(y, softmax(rng.normal(size=(900, 3)) + 4 * np.eye(3)[truth], axis=1))
    assert dropped[moved].mean() > 0.7
    assert dropped[~moved].mean() < 0.01


def test_calibration_recovers_the_true_chances_from_distorted_scores():
    rng = np.random.default_rng(0)
    odds = 2 * rng.normal(size=(6000, 5))
    chance = softmax(odds + np.array([0.5, 0, 0, 0, -0.5]), axis=1)
    y = (rng.random((6000, 1)) > chance.cumsum(axis=1)).sum(axis=1)
    found = np.exp(fit_class_calibration(odds / 7 + 3, y, as_if_equal=False).log_probabilities(odds / 7 + 3))
    assert np.abs(found - chance).mean() < 0.012
