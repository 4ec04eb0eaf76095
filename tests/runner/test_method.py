"""What a whole study must and must not depend on."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

from gpubench.learners import LEARNERS
from tests.support import continuous, frame, genotypes, without_timings

ALL = {"models": list(LEARNERS), "set": "forest.trees=30"}
KEYS = ["noise", "remedy", "repeat", "model"]


def fixed_parts(kind):
    values, labels = genotypes() if kind == "calls" else continuous()
    values = np.where(np.random.default_rng(0).random(values.shape) < 0.01, np.nan, values)
    return frame(values, labels, part=np.where(np.arange(240) % 3, "train", "test"))


@pytest.mark.parametrize("kind", ["calls", "continuous"])
def test_nothing_leaks_from_test_rows(run, kind):
    def scores(table):
        settings = {"label": "status", "split_by": "part", "noise": "0,0.2", "remedies": "none,threshold,clean"}
        return run(table, **settings, **ALL).predictions.set_index(["sample", *KEYS])["score"]

    table = fixed_parts(kind)
    original, is_test = scores(table), table["part"] == "test"
    relabelled = table.assign(status=table["status"].where(~is_test, 1 - table["status"]))
    pd.testing.assert_series_equal(scores(relabelled), original, check_exact=True)
    table.loc[0, table.columns.str.startswith("m")] = 2 if kind == "calls" else 50
    changed = scores(table)
    pd.testing.assert_series_equal(changed.drop("s0", level=0), original.drop("s0", level=0), check_exact=True)
    assert (changed["s0"] != original["s0"]).any()


def test_shuffled_labels_give_chance(run):
    rows = pd.concat(
        run(genotypes(seed=seed)[0], np.random.default_rng(seed).random(240) < 0.5, repeats=1, **ALL).rows
        for seed in range(12)
    )
    assert rows.groupby("model")[["auc", "balanced_accuracy"]].mean().sub(0.5).abs().max(axis=None) < 0.06


def test_rows_do_not_depend_on_threads_or_on_other_cells(run):
    data = genotypes()
    whole = run(*data, noise="0,0.1,0.2", repeats=3, threads=3, **ALL)
    part = run(*data, noise="0.2", repeats=2, threads=1, models="forest,svm-linear,mlp,lasso", set="forest.trees=30")
    for name, keys in (("rows", KEYS), ("predictions", [*KEYS, "sample"])):
        expected, found = (
            getattr(own, name).set_index(keys).drop(columns="seconds", errors="ignore") for own in (whole, part)
        )
        pd.testing.assert_frame_equal(found, expected.loc[found.index], check_exact=True)
    assert not run(*data, seed=1, noise="0.2", repeats=2, models="lasso").rows["auc"].isin(part.rows["auc"]).all()


@pytest.mark.parametrize("engine", ["batched", "sklearn"])
def test_scikit_learn_alone_can_repeat_a_cell_from_the_folder(run, engine):
    values, labels = continuous()
    grid = {"C": [0.3, 3.0], "gamma": [0.01, 0.1, 1.0]}
    results = run(values, labels, models={"svm-radial": grid}, noise=0.15, repeats=1, engine=engine, threads=1)
    splits = results.splits.assign(row=lambda own: own["sample"].astype(int) - 1)
    train, test = splits[splits["part"] == "train"], splits[splits["part"] == "test"]
    scaled = StandardScaler().fit(values[train["row"]]).transform(values)
    search = GridSearchCV(SVC(tol=1e-6), grid, scoring="balanced_accuracy", cv=PredefinedSplit(train["inner_fold"]))
    search.fit(scaled[train["row"]], train["noisy_label"])

    assert json.loads(results.rows["params"].item()) == search.best_params_
    np.testing.assert_allclose(results.tuning["balanced_accuracy"], search.cv_results_["mean_test_score"], atol=0.01)
    np.testing.assert_allclose(results.predictions["score"], search.decision_function(scaled[test["row"]]), atol=0.01)
    assert np.array_equal(results.predictions["label"], labels[test["row"]])
    assert np.array_equal(test["noisy_label"], test["label"])
    assert 0.05 < (train["noisy_label"] != train["label"]).mean() < 0.25
    assert results.rows["engine"].item() == engine


def test_ties_go_to_the_simpler_model(run):
    labels = np.arange(90) % 2 == 0
    values = np.random.default_rng(0).normal(size=(90, 2)) + 40 * labels[:, None]
    models = {"knn": {"k": [1, 3, 5]}, "lasso": {"lambda": [0.01, 0.1]}, "svm-radial": {"C": [1, 9], "gamma": [1, 2]}}
    params = run(values, labels, models=models, repeats=1, max_correlation=1).rows["params"].map(json.loads).tolist()
    assert params == [{"k": 5}, {"lambda": 0.1}, {"C": 1, "gamma": 1}]


def test_a_summary_has_intervals_unless_there_is_one_split(run):
    results = run(*continuous(200), models="naive-bayes", repeats=6)
    summary = pd.read_csv(results.folder / "summary.csv").iloc[0]
    assert summary["accuracy_low"] < results.rows["accuracy"].mean() - 0.04
    assert summary["accuracy_count"] == 6
    assert run(*continuous(), models="naive-bayes", repeats=1).summary["accuracy_low"].isna().all()


def test_a_users_estimator_gets_the_values_as_read(run):
    labels = np.arange(200) % 2 == 0
    counts = np.random.default_rng(0).poisson(np.where(np.arange(40) < 3, 200 + 100 * labels[:, None], 5))
    most_variable = make_pipeline(SelectKBest(lambda X, y: X.var(axis=0), k=3), RidgeClassifier())
    results = run(counts, labels, models={"picky": most_variable, "counts": MultinomialNB()}, repeats=2, threads=1)
    assert (results.summary["accuracy_mean"] > [0.98, 0.8]).all()


@pytest.mark.parametrize("units", [1, 1000])
def test_the_lasso_is_one_model_on_both_engines(run, units):
    values, labels = continuous(400)
    study = {"models": {"lasso": {"scale": False}}, "repeats": 2, "noise": [0, 0.1], "threads": 1}
    ours, theirs = (
        run(units * values, labels & (values[:, 0] > 0), engine=own, **study) for own in ("batched", "sklearn")
    )
    np.testing.assert_allclose(ours.predictions["score"], theirs.predictions["score"], atol=0.01)
    assert (theirs.rows["status"] == "ok").all()


def test_remedies_are_a_factor_and_a_model_skips_what_it_cannot_take(run):
    calls, labels = genotypes(600, carriers=0.08)
    remedies = "none,class-weights,threshold,clean"
    results = run(calls, labels, models="lasso,knn", set="lasso.lambda=0.03", remedies=remedies, noise=0.1, repeats=3)
    tpr = results.summary.set_index(["model", "remedy"])["tpr_mean"]
    assert ("knn", "class-weights") not in tpr
    assert results.info["skipped"] == [{"model": "knn", "remedy": "class-weights"}]
    assert min(tpr["lasso", "class-weights"], tpr["lasso", "threshold"]) > tpr["lasso", "none"] + 0.2
    assert (results.rows.query("remedy == 'clean'")["params"].map(json.loads).str["dropped"] > 0).all()
    plain = run(calls, labels, models="lasso,knn", set="lasso.lambda=0.03", noise=0.1, repeats=3).rows
    pd.testing.assert_frame_equal(without_timings(results.rows.query("remedy == 'none'")), without_timings(plain))


def test_any_scikit_learn_classifier_joins(run):
    values, labels = continuous()
    models = {
        "ridge": {"estimator": RidgeClassifier(), "alpha": [5.0], "scale": True},
        "random": ExtraTreeClassifier(),
        "knn": {},
    }
    results = run(values, labels, models=models, repeats=1, threads=1)
    row = results.splits["sample"].astype(int).to_numpy() - 1
    train, test = row[results.splits["part"] == "train"], row[results.splits["part"] == "test"]
    expected = make_pipeline(StandardScaler(), RidgeClassifier(5.0)).fit(values[train], labels[train])
    ridge = results.predictions.query("model == 'ridge'")
    np.testing.assert_allclose(ridge["score"], expected.decision_function(values[test]), atol=1e-5)
    assert results.rows["engine"].tolist() == ["sklearn", "sklearn", "batched"]
    again = run(values, labels, models=models, repeats=1, threads=1)
    pd.testing.assert_frame_equal(again.predictions, results.predictions)


def test_samples_under_the_call_rate_are_dropped_and_named(run):
    calls, labels = genotypes()
    table = frame(calls.astype(float), labels)
    table.iloc[7, 1:5] = np.nan
    table.iloc[8, 1:4] = np.nan  # exactly 95%
    results = run(table, label="status", models="naive-bayes", repeats=1)
    assert results.info["qc"]["samples_dropped"] == {"data": ["s7"]}
    assert set(results.splits["sample"]) == set(table["sample"]) - {"s7"}
