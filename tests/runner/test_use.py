"""`predict`."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpubench
from gpubench import InputError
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
    assert (status, scores.columns.tolist()) == (0, ["sample", "score", "predicted"])
    assert f"Refitted {best} " in err
    assert np.mean(scores["predicted"] == LABELS[240:]) > 0.8


def test_scores_are_those_of_a_refit_on_all_the_data(run):
    values, labels = continuous(300)
    models = {"svm-radial": {"C": 2, "gamma": 0.1}, "ridge": RidgeClassifier()}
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
    monkeypatch.setattr("gpubench.estimators.fitted_model.VALUES_AT_ONCE", 240 * 277)
    found = gpubench.predict(trained, frame(np.tile(CALLS, (3, 1))), model=model)["score"]
    np.testing.assert_allclose(found, np.tile(expected, 3), atol=1e-6)


def test_a_few_missing_markers_are_filled_and_many_are_an_error(trained, tmp_path):
    assert gpubench.predict(trained, write_bed(tmp_path / "a.bed", CALLS[240:], range(3, 60)))["score"].notna().all()
    with pytest.raises(InputError, match="lacks 20 of the model's 60 features"):
        gpubench.predict(trained, write_bed(tmp_path / "b.bed", CALLS[240:], range(40)))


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
