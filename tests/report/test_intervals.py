"""Intervals and curves, against SciPy and scikit-learn, and by how often they hold the truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import precision_recall_curve, roc_auc_score

from benchmarks.certainty import Scenario, error_rates, nearest_mean
from gpubench.stats.curves import FALSE_POSITIVE_RATES, GRID, mean_curves
from gpubench.stats.intervals import summarise
from tests.report.made_up import TRAIN_ROWS, rows_of


def test_a_perfect_score_on_20_carriers_is_as_uncertain_as_20_of_20():
    rows = rows_of(lambda _: 1, lambda _: 1, sizes=(6, 294), splits=2000)
    cell = summarise(rows).iloc[0]
    assert (cell["tpr_low"], cell["tpr_high"]) == pytest.approx(stats.binomtest(20, 20).proportion_ci(), abs=1e-3)
    assert all(cell[f"{metric}_low"] < 0.99 for metric in ("balanced_accuracy", "precision", "f1", "mcc", "auc"))


def test_many_splits_that_vary_widely_get_nadeau_and_bengios_interval():
    rows = rows_of(lambda cell: 0.5 + 0.2 * np.sin(cell.repeat), splits=500)
    cell, error = summarise(rows).iloc[0], np.sqrt(rows["tpr"].var() * (1 / 500 + 300 / TRAIN_ROWS))
    assert (cell["tpr_low"], cell["tpr_high"]) == pytest.approx(
        stats.t.interval(0.95, 499, rows["tpr"].mean(), error), abs=1e-3
    )


@given(st.integers(0, 999))
def test_splits_of_any_size_give_the_rates_of_all_their_samples_together(seed):
    sizes = np.random.default_rng(seed).integers(1, 400, (3, 2))
    rows = pd.concat([rows_of(splits=1, sizes=own, seed=seed).assign(fold=fold) for fold, own in enumerate(sizes)])
    cell, (tp, fp, tn, fn) = summarise(rows).iloc[0], rows[["tp", "fp", "tn", "fn"]].sum()
    assert cell["accuracy_mean"] == pytest.approx((tp + tn) / sizes.sum())
    assert cell["balanced_accuracy_mean"] == pytest.approx((tp / (tp + fn) + tn / (tn + fp)) / 2)


@pytest.mark.parametrize(("positives", "shift"), [(150, 0.5), (20, 0.8), (20, 1.6)])
def test_intervals_cover_and_tests_rarely_reject_where_the_plain_test_often_does(positives, shift):
    rates = error_rates(Scenario(nearest_mean, "monte-carlo", 10, 300, positives, shift), datasets=120)
    assert rates["the worst metric's"] >= 0.92
    assert max(rates["a pair is rejected"], rates["any, against the leader"]) <= 0.07
    assert rates["a pair, by the plain t-test"] > 0.2


@given(st.integers(0, 999), st.integers(0, 3))
def test_curves_match_scikit_learn_with_ties(seed, decimals):
    rng, labels = np.random.default_rng(seed), np.arange(500) < 100
    scores = (rng.normal(size=500) + labels).round(decimals)
    roc, precision = mean_curves(pd.DataFrame({"repeat": 1, "fold": 1, "label": labels * 1, "score": scores}))
    assert np.trapezoid(roc, FALSE_POSITIVE_RATES) == pytest.approx(roc_auc_score(labels, scores), abs=0.005)
    expected, recall, _ = precision_recall_curve(labels, scores)
    assert precision[1:] == pytest.approx([expected[recall >= own - 1e-9][-1] for own in GRID[1:]])
