"""`predict`."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from scipy.special import expit
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpubench
from gpubench import InputError
from gpubench.io import Source
from gpubench.io.reading import read_in_blocks
from gpubench.runner import refit
from tests.support import continuous, frame, genotypes

CALLS, LABELS = genotypes(300)
MODELS = ["lasso", "svm-radial", "knn", "forest"]


def write_bed(path, calls, markers=range(60), swapped=(), alleles=("A", "G")):
    markers = list(markers)
    swap = np.isin(markers, swapped)
    values = np.where(swap, 2 - calls[:, markers], calls[:, markers]).astype("f4")
    first, second = np.where(swap, *alleles[::-1]), np.where(swap, *alleles)
    names = {"iid": [f"s{i}" for i in range(len(calls))], "sid": [f"m{j}" for j in markers]}
    to_bed(path, values, names | {"allele_1": first, "allele_2": second})
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    data = write_bed(folder / "old.bed", CALLS[:240])
    settings = {"models": MODELS, "set": "forest.trees=50", "repeats": 3, "inner_folds": 3, "noise": "0,0.3"}
    results = gpubench.run(data, LABELS[:240], **settings, out=folder / "run", report=False, quiet=True)
    data.unlink()  # the folder must serve alone
    return results


@pytest.mark.parametrize("model", MODELS)
def test_column_order_and_counted_alleles_change_no_score(trained, tmp_path, model):
    order = np.random.default_rng(0).permutation(60)
    plain = gpubench.predict(trained, write_bed(tmp_path / "a.bed", CALLS[240:]), model=model)
    mixed = gpubench.predict(trained, write_bed(tmp_path / "b.bed", CALLS[240:], order, order[:25]), model=model)
    pd.testing.assert_frame_equal(mixed, plain, check_exact=True)
    alone = gpubench.predict(trained, write_bed(tmp_path / "c.bed", CALLS[240:241]), model=model)
    assert alone["score"].item() == pytest.approx(plain["score"][0], abs=1e-6)


def test_the_command_uses_the_best_model_at_noise_0(cli, trained, tmp_path):
    best = trained.rows.query("noise == 0").groupby("model")["balanced_accuracy"].mean().idxmax()
    status, _, err = cli("predict", trained.folder, write_bed(tmp_path / "new.bed", CALLS[240:]), "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert (status, scores.columns.tolist()) == (0, ["sample", "score", "predicted", "class", "probability"])
    assert f"The model is {best} " in err
    assert np.mean(scores["predicted"] == LABELS[240:]) > 0.8


def test_scores_are_those_of_a_refit_on_all_the_data(run):
    values, labels = continuous(300)
    models = {"svm-radial": {"C": 2, "gamma": 0.1}, "ridge": {"estimator": RidgeClassifier(), "scale": True}}
    results = run(values[:240], labels[:240], models=models, repeats=1, threads=1)
    for peer, choice in (
        (SVC(C=2, gamma=0.1), {"model": "svm-radial"}),
        (RidgeClassifier(), {"model": "ridge", "estimator": RidgeClassifier()}),
    ):
        expected = make_pipeline(StandardScaler(), peer).fit(values[:240], labels[:240]).decision_function(values[240:])
        np.testing.assert_allclose(
            gpubench.predict(results, values[240:], threads=1, **choice)["score"], expected, atol=0.01
        )


@pytest.mark.parametrize("model", MODELS)
def test_new_samples_are_scored_in_blocks_that_change_nothing(trained, monkeypatch, model):
    expected = gpubench.predict(trained, frame(CALLS), model=model)["score"]
    monkeypatch.setattr("gpubench.estimators.scorer.VALUES_AT_ONCE", 240 * 277)
    found = gpubench.predict(trained, frame(np.tile(CALLS, (3, 1))), model=model)["score"]
    np.testing.assert_allclose(found, np.tile(expected, 3), atol=1e-6)


def test_missing_markers_are_judged_by_what_the_model_relies_on(run):
    calls = np.random.default_rng(0).binomial(2, 0.3, (400, 100))
    table, results = (
        frame(calls),
        run(frame(calls, calls[:, 7] > 0), label="status", models="lasso,svm-radial", repeats=1),
    )
    expected = gpubench.predict(results, table, model="lasso", quiet=True)["predicted"]
    assert gpubench.predict(results, table.iloc[:, :51], model="lasso", quiet=True)["predicted"].equals(expected)
    for model, lacking in product(("lasso", "svm-radial"), (table.drop(columns="m7"), table.assign(m7=np.nan))):
        with pytest.raises(InputError, match="lacks 1 of the model's 100 features, above all 'm7'"):
            gpubench.predict(results, lacking, model=model, quiet=True)


def test_a_missing_marker_with_a_twin_is_imputed(run):
    calls = np.random.default_rng(0).binomial(2, 0.3, (400, 30))
    table = frame(calls, calls[:, 7] > 0, m30=calls[:, 7])
    results = run(table, label="status", models="lasso", repeats=1)
    assert (
        gpubench.predict(results, table.drop(columns=["m7", "status"]), quiet=True)["predicted"] == table["status"]
    ).all()


def test_a_batch_that_counts_its_own_minor_allele_is_refused(run, public_data):
    wheat = pd.read_csv(public_data / "genotypes/wheat_markers.csv.gz", index_col=0).rename(index="w{}".format)

    def counting_minor(table):
        return table.where(np.broadcast_to(table.mean() <= 0.5, table.shape), 1 - table)

    calls = counting_minor(wheat)
    carrier = calls.pop("wPt.6442")
    model = run(calls[::2], carrier[::2], models="lasso", repeats=1, relatives="ignore").fit()
    rich = pd.concat([calls[1::2][carrier[1::2] == 1], calls[1::2][carrier[1::2] == 0].head(20)])
    assert np.mean(model.predict(rich) == carrier[rich.index]) > 0.9
    with pytest.raises(InputError, match="their LD with their neighbours is reversed"):
        model.predict(counting_minor(rich))


def test_one_flipped_marker_that_matters_is_named(run):
    calls = np.repeat(np.random.default_rng(0).binomial(2, 0.45, (500, 40)), 5, axis=1)
    calls = np.where(np.random.default_rng(1).random(calls.shape) < 0.1, 1, calls)
    model = run(frame(calls[:400], calls[:400, 7] > 0), label="status", models="lasso", repeats=1).fit()
    with pytest.raises(InputError, match="1 marker or more, such as 'm7'"):
        model.predict(frame(calls[400:]).assign(m7=2 - calls[400:, 7]))


@pytest.mark.parametrize(
    "change", [lambda X: X / 1000, lambda X: X / 2.54, lambda X: X * 3, lambda X: X * [0.01, *[1] * 11]]
)
def test_other_units_are_refused_and_a_batch_of_one_class_is_not(run, change):
    values, labels = continuous(400)
    model = run(values[:300], labels[:300], models="naive-bayes", repeats=1).fit()
    assert model.predict(values[300:][labels[300:]]).mean() > 0.6
    with pytest.raises(InputError, match=r"'column1'.* range"):
        model.predict(change(values[300:]))


def test_the_users_own_estimator_predicts_from_the_results(run):
    values, labels = continuous()
    results = run(values, labels, models={"ridge": RidgeClassifier()}, repeats=1, threads=1)
    assert (
        gpubench.predict(results, values, threads=1)["predicted"]
        == RidgeClassifier().fit(values, labels).predict(values)
    ).all()
    with pytest.raises(InputError, match="Only a pickle could hold it"):
        results.fit(threads=1).save("never.model")


def test_probabilities_match_known_chances(run):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(22_000, 6))
    chance = expit(values[:, :3].sum(axis=1) * 1.2 - 1.5)
    results = run(
        values[:2000],
        (rng.random(22_000) < chance)[:2000],
        models=[*MODELS, "naive-bayes"],
        repeats=1,
        set="forest.trees=100",
    )
    for name in results.rows["model"]:
        stated = results.fit(model=name).predict_proba(values[2000:])[:, 1]
        bins = (
            pd.DataFrame({"stated": stated, "true": chance[2000:]})
            .groupby(pd.qcut(stated, 10, duplicates="drop"))
            .mean()
        )
        assert (bins["stated"] - bins["true"]).abs().mean() < 0.03, name


def test_it_says_what_to_expect_and_is_judged_on_labels(cli, trained, tmp_path):
    table = frame(CALLS[240:], truth=np.where(np.arange(60) < 5, "", LABELS[240:].astype(str)))
    table.to_csv(tmp_path / "new.csv", index=False)
    status, out, err = cli("predict", trained.folder, "new.csv", "out.csv", "--label", "truth")
    calls, (saved,) = pd.read_csv("out.csv")[5:], pd.read_csv("out-metrics.csv").to_dict("records")
    assert (status, "(PPV)" in err, "(NPV)" in err, "no better than chance" in err) == (0, True, True, False)
    assert (calls["class"] == calls["predicted"]).all()
    assert saved["mcc"] == pytest.approx(matthews_corrcoef(LABELS[245:], calls["predicted"]))
    assert f"auc {roc_auc_score(LABELS[245:], calls['score']):.4g}" in out
    sure = pd.read_csv("out.csv").eval("probability * predicted + (1 - probability) * (1 - predicted)")
    assert f"being right: {(sure < 0.8).sum()} of 60 calls" in err


def test_a_verdict_of_chance_travels_with_the_model(cli, run):
    results = run(continuous()[0], np.arange(240) % 2, models="naive-bayes")
    frame(continuous()[0]).set_axis(["sample", *results.fit().feature_names_in_], axis=1).to_csv("new.csv", index=False)
    assert "no better than chance" in cli("fit", results.folder, "guess.model")[1]
    assert "no better than chance" in cli("predict", "guess.model", "new.csv", "out.csv")[2]


def test_a_run_fits_each_model_once_and_again_when_it_grows(run, monkeypatch, tmp_path):
    fits, fit = [], refit.fit_on_all
    monkeypatch.setattr(refit, "fit_on_all", lambda *own: fits.append(1) or fit(*own))
    study = {"models": "tree", "out": tmp_path / "run"}
    results = run(CALLS, LABELS, repeats=1, **study)
    assert gpubench.predict(results, CALLS, quiet=True).equals(gpubench.predict(results.folder, CALLS, quiet=True))
    assert len(fits) == 1
    (saved,) = (tmp_path / "run/models").iterdir()
    saved.write_bytes(saved.read_bytes()[:-200])
    results.fit(), run(CALLS, LABELS, repeats=2, **study).fit()
    assert (len(fits), saved.exists()) == (3, False)


def test_a_large_bed_file_is_scored_in_blocks(trained, tmp_path, monkeypatch):
    expected = gpubench.predict(trained, new := write_bed(tmp_path / "new.bed", CALLS), quiet=True)
    monkeypatch.setattr("gpubench.io.reading.CALLS_AT_ONCE", 60 * 70)
    assert len(list(read_in_blocks(Source(data=new)))) == 5
    pd.testing.assert_frame_equal(gpubench.predict(trained, new, quiet=True), expected)


def test_a_poorly_called_sample_gets_no_score(trained):
    table = frame(CALLS[240:].astype(float))
    table.iloc[2, 1:30] = np.nan
    assert np.flatnonzero(gpubench.predict(trained, table)["score"].isna()).tolist() == [2]


def test_what_cannot_be_aligned_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match="T/C where A/G is expected"):
        gpubench.predict(trained, write_bed(tmp_path / "a.bed", CALLS[240:], alleles=("T", "C")))
    with pytest.raises(InputError, match="seems to count the other allele"):
        gpubench.predict(trained, frame(2 - CALLS[240:]))
    with pytest.raises(InputError, match="Give calls of 0, 1 or 2"):
        gpubench.predict(trained, frame(CALLS[240:] * 0.9))


def test_a_study_of_several_feature_sets_asks_which(run):
    table = frame(*continuous())
    results = run(table, label="status", feature_sets={"two": ["m0", "m1"], "all": "all"}, models="tree", repeats=1)
    with pytest.raises(InputError, match="--feature-set: two, all"):
        gpubench.predict(results, table)
    assert (gpubench.predict(results, table[["m1", "m0"]], feature_set="two")["predicted"] == table["status"]).all()


def test_predict_never_overwrites_its_input_and_keeps_names_as_text(cli, trained, tmp_path):
    frame(CALLS[240:]).replace({"s0": "=1+1"}).to_csv(tmp_path / "new.csv", index=False)
    assert cli("predict", trained.folder, "new.csv", "new.csv")[0] == 2
    assert cli("predict", trained.folder, "new.csv", "out.csv", "--model", "knn")[0] == 0
    assert pd.read_csv("out.csv")["sample"][0] == "'=1+1"
