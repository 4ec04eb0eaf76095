import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from gpubench.tasks import RegressionTask
from gpubench.tasks.trait_metrics import TRAIT_METRICS, trait_metric

REFERENCES = {
    "pearson": lambda *own: stats.pearsonr(*own).statistic,
    "spearman": lambda *own: stats.spearmanr(*own).statistic,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}


@given(st.integers(0, 10**6), st.sampled_from([0, 1e9]))
def test_metrics_are_scipys_and_scikit_learns(seed, offset):
    rng = np.random.default_rng(seed)
    y, counted = rng.normal(size=60).round(1) + offset, rng.random(60) < 0.7
    predicted = (y + rng.normal(size=60)).round(1)
    for name, reference in REFERENCES.items():
        assert trait_metric(name, y, predicted, counted).value == pytest.approx(
            reference(y[counted], predicted[counted]), abs=1e-6
        )


@pytest.mark.parametrize("name", TRAIT_METRICS)
def test_a_metrics_variance_is_that_between_samples_also_for_a_skewed_trait(name):
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=(2000, 400))
    found = trait_metric(name, predicted + rng.exponential(1.5, predicted.shape), predicted, np.ones(400, bool))
    assert found.variance.mean() == pytest.approx(found.value.var(), rel=0.2)


def test_a_constant_prediction_has_no_correlation_and_a_constant_trait_none_at_all():
    varied, constant, counted = np.arange(9.0), np.full(9, 0.1), np.ones(9, bool)
    for name in ("pearson", "spearman"):
        assert trait_metric(name, varied, constant, counted).value == 0
        assert np.isnan(trait_metric(name, constant, varied, counted).value)


@given(st.integers(0, 10**6))
def test_noise_gives_another_samples_value_and_is_nested_whatever_the_order(seed):
    rng, rates, task = np.random.default_rng(seed), np.array([0, 0.2, 0.6]), RegressionTask()
    y, uniform = np.append(rng.normal(size=50), [99, 99]), np.append(rng.random(50), [np.inf, np.inf])
    clean, low, high = noisy = task.with_noise(np.tile(y, (3, 1)), np.tile(uniform, (3, 1)), rates)
    assert np.array_equal(noisy != y, uniform < rates[:, None])
    assert np.isin(high[:50], clean[:50]).all()
    assert np.array_equal(low[low != y], high[low != y])
    order = np.append(rng.permutation(50), [50, 51])
    assert np.array_equal(task.with_noise(y[None, order], uniform[None, order], rates[2:])[0], high[order])


@pytest.mark.parametrize("task", [RegressionTask(), *map(RegressionTask, TRAIT_METRICS)])
def test_tuning_does_not_take_predictions_that_are_shrunk_to_nothing(task):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=200)
    y, scores = signal + rng.normal(size=200), np.stack([0.01 * signal, signal, rng.normal(size=200)])
    assert task.tuning_score(y[None], scores[None, ..., None], 0, np.ones((1, 200), bool)).argmax() == 1


def test_cleaning_drops_mixed_up_values_only_where_the_predictions_can_show_them():
    signal, noise = np.random.default_rng(0).normal(size=(2, 400))
    strong, weak = (np.append(np.roll(own[:40], 1), own[40:]) for own in (signal + noise / 10, signal + 2 * noise))
    dropped = RegressionTask().contradicted(strong, signal[:, None])
    assert dropped[:40].sum() > 25
    assert dropped[40:].sum() <= 2
    assert not RegressionTask().contradicted(weak, signal[:, None]).any()
