"""Studies of many classes and of traits, from the user's file to the report and a model to keep."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import gpubench
from gpubench import InputError
from gpubench.learners import LEARNERS_BY_TASK, gblup
from tests.support import classes_of, frame, full_sibs, genotypes, trait_of, without_timings

CALLS = genotypes(330, 40)[0]
BREEDS = np.array(["=Angus", "<b>Brahman</b>", "$Charolais$", "Dexter"])
TABLE = frame(
    CALLS,
    breed=BREEDS[classes_of(CALLS)],
    size=np.array(list("sml"))[classes_of(CALLS, 3, seed=1)],
    height=trait_of(CALLS),
    weight=3 * trait_of(CALLS[:, ::-1], seed=1),
    herd=np.arange(330) % 30,
)
LABELS = ["breed", "size", "height", "weight"]
BY_TASK = {"multiclass": "breed", "regression": "height"}
QUICK = {"forest": {"trees": 20}, "boosting": {"trees": (5, 10)}}


@pytest.fixture
def study(tmp_path, run):
    """Of the first 270 samples. The others are in new.csv."""
    for name, rows in (("herd", TABLE[:270]), ("new", TABLE[270:])):
        rows.drop(columns=[*LABELS, "herd"]).to_csv(tmp_path / f"{name}.csv", index=False)
    TABLE[["sample", *LABELS, "herd"]].to_csv(tmp_path / "labels.csv", index=False)
    defaults = {"models": "gblup", "repeats": 2}
    return lambda label, **own: run(tmp_path / "herd.csv", tmp_path / "labels.csv", label=label, **defaults | own)


@pytest.mark.parametrize("task", BY_TASK)
def test_every_model_learns_is_reported_and_is_kept(study, tmp_path, task):
    models, label = {name: QUICK.get(name, {}) for name in LEARNERS_BY_TASK[task]}, BY_TASK[task]
    results = study(label, models=models, noise=[0, 0.3], remedies="none,clean", group="herd", report=True)
    main = results.metric
    assert set(results.rows["status"]) == {"ok"}
    assert results.summary.query("noise == 0")[f"{main}_mean"].min() > 0.35
    assert results.summary.groupby("noise")[f"{main}_mean"].mean().is_monotonic_decreasing
    page, drawn = (results.folder / "report.html").read_text(), {own.stem for own in results.folder.glob("figures/*")}
    assert {"multiclass": "confusion", "regression": "predicted"}[task] in drawn
    assert not any(
        word in page.partition("</style>")[2].partition("<picture>")[0] for word in ("TPR", "flipped", "nan", "<b>")
    )
    assert len(results.groups)
    truth = TABLE[label][270:].to_numpy()
    for name in models:
        (model := results.fit(model=name)).save(tmp_path / "kept.model")
        predicted = gpubench.load_model(tmp_path / "kept.model").predict(tmp_path / "new.csv")
        assert np.array_equal(predicted, model.predict(tmp_path / "new.csv"))
        assert (np.mean(predicted == truth) if task == "multiclass" else np.corrcoef(predicted, truth)[0, 1]) > 0.35


@pytest.mark.parametrize("task", BY_TASK)
def test_results_follow_from_the_predictions_in_the_users_terms(study, task):
    results, label = study(BY_TASK[task], noise=[0, 0.2]), TABLE.set_index("sample")[BY_TASK[task]]
    references = {"pearson": lambda *own: np.corrcoef(*own)[0, 1], "rmse": metrics.root_mean_squared_error}
    references = references if task == "regression" else {"balanced_accuracy": metrics.balanced_accuracy_score}
    for keys, own in results.predictions.groupby(["noise", "repeat"]):
        for name, reference in references.items():
            found = results.rows.set_index(["noise", "repeat"]).loc[keys, name]
            assert found == pytest.approx(reference(label[own["sample"]].to_numpy(), own["predicted"].to_numpy()))
    splits = results.splits
    changed = (splits["label"] != splits["noisy_label"]).groupby([splits["noise"], splits["part"]]).mean()
    assert changed.to_numpy() == pytest.approx([0, 0, 0, 0.2], abs=0.05)
    assert changed.iloc[:3].sum() == 0


@pytest.mark.parametrize("labels", [["height", "weight"], ["breed", "size"]])
def test_several_labels_give_each_ones_own_results(study, labels):
    settings = {"models": "gblup,knn", "noise": [0, 0.2], "feature_sets": "all,low-variance"}
    together = study(",".join(labels), **settings)
    for label in labels:
        alone = study(label, **settings)
        for name in ("rows", "importance"):
            tables = getattr(together, name).query("dataset == @label"), getattr(alone, name)
            pd.testing.assert_frame_equal(
                *(own.drop(columns=["dataset", "seconds"], errors="ignore").reset_index(drop=True) for own in tables)
            )
        assert np.array_equal(
            together.fit(dataset=label, feature_set="all").predict(frame(CALLS)),
            alone.fit(feature_set="all").predict(frame(CALLS)),
        )


def test_one_eigendecomposition_serves_every_rate_and_trait(study, monkeypatch):
    made, decompose = [], gblup.Decomposition
    monkeypatch.setattr(gblup, "Decomposition", lambda *own: made.append(1) or decompose(*own))
    results = study("height,weight", noise=[0, 0.1, 0.2])
    assert (len(results.rows), len(made), len(list(results.folder.glob("data/*.dataset")))) == (12, 2, 1)


@pytest.mark.parametrize("label", ["breed", "height", "height,weight"])
def test_a_study_is_extended_from_its_own_file_and_by_a_test_set(study, run, tmp_path, label):
    first, more = study(label, noise=[0, 0.1]), {"repeats": 3, "test": tmp_path / "new.csv"}
    before, after = first.rows, run(first.folder / "study.toml", out=first.folder, report=True, **more)
    assert set(before["seconds"]) <= set(after.rows["seconds"])
    pd.testing.assert_frame_equal(
        without_timings(after.rows), without_timings(study(label, noise=[0, 0.1], **more).rows)
    )
    external = after.rows.query("scheme == 'external' and noise == 0").iloc[0]
    reading = {"label": label.partition(",")[0], "dataset": external["dataset"], "quiet": True}
    calls = gpubench.predict(after, tmp_path / "new.csv", tmp_path / "labels.csv", **reading)
    assert calls.attrs["metrics"][after.metric] == pytest.approx(external[after.metric], abs=1e-5)
    assert "On the test set" in " ".join(note.topic for note in after.findings)


@pytest.mark.parametrize("label", BY_TASK.values())
def test_workers_give_the_same_rows(study, label):
    pd.testing.assert_frame_equal(
        *(without_timings(study(label, noise=[0, 0.1], **own).rows) for own in ({}, {"workers": 2}))
    )


def test_relatives_are_kept_together_for_a_trait(run):
    calls, rng = full_sibs(30, 8), np.random.default_rng(0)
    litter = rng.normal(size=30).repeat(8) + rng.normal(0, 0.3, 240)  # no marker causes it
    means = run(calls, litter, models="gblup", relatives="group,ignore").summary.set_index("relatives")["pearson_mean"]
    assert means["group"] < 0.3 < 0.7 < means["ignore"]


def test_a_trait_gets_its_baseline_unless_models_are_named(cli, study, tmp_path):
    words = ["run", "herd.csv", "--labels", "labels.csv", "--dry-run", "--label"]
    assert "gblup" in cli(*words, "height")[1]
    assert not any("gblup" in cli(*words, *own)[1] for own in (["breed"], ["height", "--models", "knn"]))


def test_a_users_estimator_gets_the_trait_in_its_own_units(study):
    assert study("height", models={"own": PoissonRegressor()}).summary["r2_mean"].item() > 0.4
    assert study("breed", models={"own": LogisticRegression()}).summary["auc_mean"].item() > 0.85


@pytest.mark.parametrize("label", BY_TASK.values())
def test_permutation_finds_a_feature_that_matters(study, label):
    leading = study(label, models="knn", importance="permutation").importance["feature"].iloc[0]
    assert int(leading[1:]) in (range(10) if label == "breed" else (0, 20, 39))


def test_the_commands(cli, study, tmp_path):
    for label, columns in (("breed", ["class", "probability"]), ("height", [])):
        data = [
            "herd.csv",
            "--labels",
            "labels.csv",
            "--label",
            label,
            "--models",
            "gblup",
            "--repeats",
            2,
            "--out",
            label,
        ]
        status, out, err = cli("time", *data, "--runs", 1, "--no-report")
        assert (status, "so the task is" in (err + out).splitlines()[0]) == (0, True)
        assert pd.read_csv(f"{label}/timings.csv")["agreement"].min() > 0.98
        assert cli("fit", label, "m.model")[0] == cli("predict", "m.model", "new.csv", "out.csv", *data[1:5])[0] == 0
        assert list(pd.read_csv("out.csv")) == ["sample", "score", "predicted", *columns, "label"]


@pytest.mark.parametrize(
    ("label", "settings", "cause"),
    [
        ("height", {"models": "naive-bayes"}, "naive-bayes cannot predict a continuous trait"),
        ("breed", {"models": "one-class"}, "one-class cannot predict many classes"),
        ("height", {"models": {"own": LogisticRegression()}}, "is a classifier"),
        ("breed", {"models": "svm-radial", "set": "svm-radial.epsilon=1"}, "has no parameter epsilon"),
        ("height", {"models": "forest", "set": "forest.relative_mtry=6"}, "below 3"),
        ("height", {"metric": "auc"}, "Choose from pearson"),
        ("breed", {"metric": "tpr"}, "for many classes, there is no metric 'tpr'"),
        ("height", {"remedies": "class-weights"}, "the remedies are none, clean"),
        ("breed", {"remedies": "threshold"}, "the remedies are"),
        ("breed", {"flip": "positives"}, "leave out flip"),
        ("breed", {"negatives": "colshuf"}, "no positives or negatives"),
        ("height", {"balance": True}, "leave out balance"),
        ("breed,height", {}, "breed is multiclass and height is regression"),
    ],
)
def test_what_does_not_apply_is_refused(study, label, settings, cause):
    with pytest.raises(InputError, match=cause):
        study(label, **settings)


@pytest.mark.parametrize(("count", "cause"), [(1, "too few, or in too few groups"), (3, "too few for 3 inner folds")])
def test_a_rare_class_is_named(run, count, cause):
    with pytest.raises(InputError, match=rf"{count} samples? of the class 'Zebu'.*{cause}.*--unlabelled"):
        run(CALLS, np.where(np.arange(330) < count, "Zebu", TABLE["breed"]), models="knn")


def test_the_demo(cli):
    status, out, _ = cli("demo", "traits", "--models", "gblup", "--no-report")
    assert (status, "Simulated data" in out, "Picking the best (milk_kg)" in out) == (0, True, True)
