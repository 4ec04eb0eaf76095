import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

from gpubench.tasks import BinaryTask

TASK = BinaryTask()


def metrics_of(labels, scores, predicted):
    """Among padding that must not count."""
    y, scores, predicted = (np.append(own, own[:3])[None] for own in (labels, scores, predicted))
    statistics = TASK.test_statistics(y, scores[..., None], predicted, np.arange(y.size)[None] < len(labels))
    return {name: value.item() for name, value in (TASK.metrics(statistics) | {"auc": statistics["auc"]}).items()}


def scored(seed, rows=60):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 3 == 0
    return labels, (labels + rng.normal(size=rows)).round(1)


@given(st.integers(0, 10**6))
def test_metrics_are_scikit_learns(seed):
    labels, scores = scored(seed)
    predicted = scores > 0.5
    found = metrics_of(labels, scores, predicted)
    assert found.pop("auc") == pytest.approx(metrics.roc_auc_score(labels, scores))
    expected = {
        "accuracy": metrics.accuracy_score,
        "tpr": metrics.recall_score,
        "tnr": lambda y, p: metrics.recall_score(~y, ~p),
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "precision": metrics.precision_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "ter": metrics.zero_one_loss,
        "fpr": lambda y, p: 1 - metrics.recall_score(~y, ~p),
        "fnr": lambda y, p: 1 - metrics.recall_score(y, p),
    }
    assert found == pytest.approx({name: metric(labels, predicted) for name, metric in expected.items()})


def test_an_undefined_metric_is_nan():
    nothing = np.zeros(5, bool)
    undefined = {name for name, value in metrics_of(nothing, np.arange(5.0), nothing).items() if np.isnan(value)}
    assert undefined == {"tpr", "fnr", "balanced_accuracy", "precision", "f1", "mcc", "auc"}


@given(st.integers(0, 10**6))
def test_no_threshold_beats_the_tuned_one(seed):
    labels, scores = scored(seed)
    false, true, _ = metrics.roc_curve(labels, scores)
    found = metrics.balanced_accuracy_score(labels, scores > TASK.best_threshold(labels, scores[:, None], 0.0))
    assert found == pytest.approx((1 + (true - false).max()) / 2)


def test_cleaning_drops_the_rows_past_the_other_classs_mean():
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1], bool)
    probabilities = np.array([0.1, 0.1, 0.6, 0.8, 0.9, 0.9, 0.5, 0.3])  # the classes' means are 0.4 and 0.65
    assert np.flatnonzero(TASK.contradicted(labels, probabilities[:, None])).tolist() == [3, 7]


@given(st.lists(st.floats(0, 1), min_size=4, max_size=20), st.integers(1, 3))
def test_cleaning_never_empties_a_class(probabilities, positives):
    labels = np.arange(len(probabilities)) < positives
    assert set(labels[~TASK.contradicted(labels, np.array(probabilities)[:, None])]) == {False, True}


@given(st.integers(0, 10**6))
def test_balanced_weights_are_scikit_learns_and_0_where_held_out(seed):
    labels, scores = scored(seed)
    y, training = np.array([labels] * 2), np.array([scores < 1.2] * 2)
    plain, balanced = TASK.sample_weight(y, training, np.array([False, True]))
    assert np.array_equal(plain, training[0])
    np.testing.assert_allclose(balanced[training[0]], compute_sample_weight("balanced", labels[training[0]]), rtol=1e-6)
    assert not balanced[~training[0]].any()
