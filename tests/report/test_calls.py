"""Statistics of many classes and of traits: against direct computation, and by simulation."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from gpubench.stats.calls import confusion_matrix, recalls, trait_fit
from gpubench.stats.comparisons import breakdown_points, compare_models
from gpubench.stats.groups import _of_a_trait
from gpubench.stats.intervals import FACTORS, summarise
from gpubench.tasks import MulticlassTask, RegressionTask

DATASETS, SPLITS, SAMPLES, TESTED = 300, 6, 300, 90


def test_confusion_and_recall_are_scikit_learns():
    label, predicted = np.random.default_rng(0).choice(list("abc"), (2, 200))
    found = confusion_matrix(pd.DataFrame({"label": label, "predicted": predicted}), list("cab"))
    assert np.array_equal(found, metrics.confusion_matrix(label, predicted, labels=list("cab")))
    np.testing.assert_allclose(recalls(found), metrics.recall_score(label, predicted, labels=list("cab"), average=None))


def test_the_slope_the_top_tenth_and_a_groups_errors():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    tests = pd.DataFrame({"repeat": 1, "fold": 1, "label": (y := 0.5 * x + noise), "predicted": x})
    picked = len(set(np.argsort(x)[-20:]) & set(np.argsort(y)[-20:])) / 20
    assert trait_fit(tests) == pytest.approx((np.polyfit(x, y, 1)[0], picked))
    assert trait_fit(tests.assign(predicted=1.0)) == pytest.approx((np.nan, 0.1), nan_ok=True)
    group = _of_a_trait(tests["label"], tests["predicted"], [tests["fold"]]).iloc[0]
    expected = np.corrcoef(x, y)[0, 1], metrics.root_mean_squared_error(y, x), np.mean(x - y)
    assert group[["pearson", "rmse", "bias"]].tolist() == pytest.approx(expected)


def simulated_rows(task, strengths=(1, 1)):
    """Two least-squares models, each on its own noisy copy of the features, in many datasets."""
    rng, is_trait, tables = np.random.default_rng(0), task.name == "regression", []
    features = rng.normal(size=(DATASETS, SAMPLES, 4))
    y = (
        features.sum(axis=2) + 2 * rng.exponential(size=features.shape[:2])
        if is_trait
        else (features + np.array([1, 0, 0, -0.5])).argmax(axis=2)
    )
    seen = [own * features + rng.normal(size=features.shape) for own in strengths]
    for split in range(SPLITS):
        test, train = np.split(rng.permutation(SAMPLES), [TESTED])
        for model, X in enumerate(np.pad(own, [(0, 0), (0, 0), (0, 1)], constant_values=1) for own in seen):
            scores = X[:, test] @ np.linalg.pinv(X[:, train]) @ (y[..., None] if is_trait else np.eye(4)[y])[:, train]
            found = task.test_statistics(y[:, test], scores, task.predict(scores), np.ones((DATASETS, TESTED), bool))
            keys = dict.fromkeys(FACTORS, 0) | {"dataset": range(DATASETS), "model": model, "repeat": split, "fold": 1}
            tables.append(pd.DataFrame(keys | found | task.metrics(found)))
    return pd.concat(tables, ignore_index=True).assign(train_rows=SAMPLES - TESTED, status="ok")


@pytest.mark.parametrize("task", [MulticlassTask(4), RegressionTask()], ids=lambda own: own.name)
def test_intervals_cover_and_tests_keep_their_level(task):
    cells = summarise(rows := simulated_rows(task))
    for name in task.metric_names:
        mean, low, high = (cells[f"{name}_{end}"] for end in ("mean", "low", "high"))
        assert ((low <= mean.mean()) & (mean.mean() <= high)).mean() > 0.92, name
        assert (high - low).mean() < (12 if name == "auc" else 8) * mean.std(), name
        assert (compare_models(rows, name)["p"] < 0.05).mean() < 0.07, name


@pytest.mark.parametrize("task", [MulticlassTask(4), RegressionTask()], ids=lambda own: own.name)
def test_a_real_loss_is_a_breakdown(task):
    rows = simulated_rows(task, (3, 0.2))
    found = breakdown_points(rows.assign(noise=rows["model"] * 0.3, model=0))
    assert (found["breakdown"] == 0.3).mean() > 0.8
