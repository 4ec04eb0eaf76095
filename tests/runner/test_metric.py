"""`--metric` decides tuning, the winner and the tests; and groups may be an array."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from gpubench import InputError
from tests.support import continuous, frame

VALUES, LABELS = continuous(300)[0], continuous(300)[0][:, :3].sum(axis=1) > 1.5
SCORERS = {
    "auc": roc_auc_score,
    "average_precision": average_precision_score,
    "fpr": lambda y, scores: np.mean(scores[~y] > 0.5),
}


@pytest.mark.parametrize("metric", SCORERS)
def test_tuning_goes_by_the_metric(run, metric):
    results = run(VALUES, LABELS, models={"knn": {"k": [1, 5, 25], "scale": False}}, repeats=1, metric=metric)
    train = results.splits.query("part == 'train'")
    X, y, fold = VALUES[train["sample"].astype(int) - 1], train["label"].to_numpy(bool), train["inner_fold"].to_numpy()

    def inner(k, own):
        scores = KNeighborsClassifier(k).fit(X[fold != own], y[fold != own]).predict_proba(X[fold == own])[:, 1]
        return SCORERS[metric](y[fold == own], scores)

    expected = pd.Series({k: np.mean([inner(k, own) for own in (1, 2, 3)]) for k in (25, 5, 1)})
    np.testing.assert_allclose(results.tuning[metric], expected)
    assert json.loads(results.rows["params"].item())["k"] == (
        expected.idxmin() if metric == "fpr" else expected.idxmax()
    )
    tested = results.predictions
    assert results.rows[metric].item() == pytest.approx(
        SCORERS[metric](tested["label"].to_numpy(bool), tested["score"].to_numpy())
    )


@pytest.mark.parametrize(("metric", "winner"), [("tpr", "eager"), ("FPR", "shy")])
def test_the_winner_and_the_tests_go_by_it(run, metric, winner):
    models = {"eager": {"algorithm": "knn", "k": 1}, "shy": {"algorithm": "knn", "k": 13}}
    results = run(VALUES[:, :6], LABELS, models=models, metric=metric, report=True)
    assert results.findings[0].text.startswith(f"Use {winner} ")
    assert f"{winner} has the best {metric.upper()}" in dict(results.findings)["How the models compare"]
    assert results.fit().contents.name == winner
    assert results.comparisons.equals(results.compare(metric.lower()))


def test_an_unknown_metric_is_refused(run):
    with pytest.raises(InputError, match="Did you mean 'precision'"):
        run(VALUES, LABELS, metric="precison")


def test_an_array_of_groups_is_as_a_column(run):
    table = frame(VALUES, LABELS, herd=[f"h{own}" for own in np.arange(300) % 17])
    study = {"label": "status", "models": "naive-bayes", "repeats": 2}
    expected = run(table, group="herd", **study)
    for data, groups in ((table.drop(columns="herd"), table["herd"].to_numpy()), (table, table["herd"])):
        results = run(data, group=groups, **study)
        pd.testing.assert_frame_equal(results.groups, expected.groups)
    with pytest.raises(InputError, match="3 groups for 300 samples"):
        run(table.drop(columns="herd"), group=[1, 2, 3], **study)
