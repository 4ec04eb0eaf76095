import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from gpubench.protocol.metrics import auc, confusion
from gpubench.protocol.remedies import best_threshold, contradicted
from gpubench.protocol.tuning import edges


def scored(seed, rows=60):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 3 == 0
    return labels, (labels + rng.normal(size=rows)).round(1)


@given(st.integers(0, 10**6))
def test_metrics_are_scikit_learns(seed):
    labels, scores = scored(seed)
    predicted = scores > 0.5
    found = confusion(labels, predicted).metrics()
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
    assert auc(labels, scores) == pytest.approx(metrics.roc_auc_score(labels, scores))


def test_an_undefined_metric_is_nan():
    nothing = np.zeros(5, bool)
    undefined = {name for name, value in confusion(nothing, nothing).metrics().items() if np.isnan(value)}
    assert undefined == {"tpr", "fnr", "balanced_accuracy", "precision", "f1", "mcc"}
    assert np.isnan(auc(nothing, np.arange(5)))


@given(st.integers(0, 10**6))
def test_no_threshold_beats_the_tuned_one(seed):
    labels, scores = scored(seed)
    false, true, _ = metrics.roc_curve(labels, scores)
    found = metrics.balanced_accuracy_score(labels, scores > best_threshold(labels, scores, 0.0))
    assert found == pytest.approx((1 + (true - false).max()) / 2)


def test_cleaning_drops_the_rows_past_the_other_classs_mean():
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1], bool)
    probabilities = np.array([0.1, 0.1, 0.6, 0.8, 0.9, 0.9, 0.5, 0.3])  # the classes' means are 0.4 and 0.65
    assert np.flatnonzero(contradicted(labels, probabilities)).tolist() == [3, 7]


@given(st.lists(st.floats(0, 1), min_size=4, max_size=20), st.integers(1, 3))
def test_cleaning_never_empties_a_class(probabilities, positives):
    labels = np.arange(len(probabilities)) < positives
    assert set(labels[~contradicted(labels, np.array(probabilities))]) == {False, True}


@pytest.mark.parametrize(
    ("merits", "expected"),
    [((0.9, 0.8, 0.7), ["k"]), ((0.9, 0.9, 0.7), []), ((0.7, 0.9, 0.7), []), ((0.5, 0.6, 0.7), [])],
)
def test_a_winner_is_on_an_edge_if_a_wider_grid_might_beat_it(merits, expected):
    assert edges([{"k": 9}, {"k": 3}, {"k": 1}], np.array(merits), int(np.argmax(merits))) == expected
