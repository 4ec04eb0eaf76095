"""`--test`: all of the study's data trains, and other data tests."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from sklearn.naive_bayes import GaussianNB

import gpubench
from gpubench import InputError
from tests.support import continuous, frame, genotypes

TABLE = frame(*continuous(300))
STUDY = {"label": "status", "models": "naive-bayes", "repeats": 2}


def external(table):
    return table.query("scheme == 'external'").reset_index(drop=True)


def test_scores_are_those_of_a_fit_on_all_and_shared_samples_are_left_out(cli, tmp_path):
    TABLE[:200].to_csv("old.csv", index=False)
    renamed = TABLE[:3].assign(sample=["x", "y", "z"])
    pd.concat([TABLE[190:], renamed]).iloc[:, ::-1].to_csv("new.csv", index=False)
    command = "run old.csv --label status --models naive-bayes --repeats 2 --noise 0,0.2 --out run"
    assert cli(*command.split(), "--no-report")[0] == 0
    before = gpubench.Results("run").rows
    status, out, err = cli(*command.split(), "--test", "new.csv")
    results, values = gpubench.Results("run"), TABLE.filter(regex=r"m\d").to_numpy()
    assert (status, "100 samples; 13 left out" in err, "4 already done" in err, "On the test set" in out) == (
        0,
        True,
        True,
        True,
    )
    pd.testing.assert_frame_equal(results.rows[:4], before)
    assert external(results.rows)[["noise", "train_rows"]].to_numpy().tolist() == [[0, 200], [0.2, 200]] * 2
    found = external(results.predictions).query("noise == 0 and repeat == 1")
    expected = np.diff(GaussianNB().fit(values[:200], TABLE["status"][:200]).predict_log_proba(values[200:]))[:, 0]
    assert found[["sample", "label"]].to_numpy().tolist() == TABLE[200:][["sample", "status"]].to_numpy().tolist()
    np.testing.assert_allclose(found["score"], expected, atol=1e-4)
    TABLE[250:].to_csv("newer.csv", index=False)
    assert "another test set" in cli(*command.split(), "--test", "newer.csv")[2]
    assert "has a test set" in cli(*command.split())[2]


def test_repeats_on_the_same_test_samples_narrow_no_interval(run):
    few, many = (
        external(run(TABLE[:200], **STUDY | {"repeats": own}, noise=[0, 0.1], test=TABLE[200:]).summary)
        for own in (1, 30)
    )
    assert few["tpr_low"][0] == pytest.approx(many["tpr_low"][0])
    assert few["tpr_low"][0] < few["tpr_mean"][0] - 0.1


@pytest.mark.parametrize(
    "settings",
    [{}, {"negatives": "colshuf,given", "balance": True}, {"negatives": "rowshuf", "negative_shuffle": "pooled"}],
)
def test_arrays_whose_rows_are_only_numbered_share_no_sample(run, settings):
    values, labels = continuous(300)
    results = run(
        values[:200],
        labels[:200],
        models="naive-bayes",
        repeats=2,
        test=values[200:],
        test_labels=labels[200:],
        **settings,
    )
    assert (external(results.rows).eval("tp + fn") == labels[200:].sum()).all()
    assert (external(results.rows).eval("tp + fn + tn + fp") == 100).all()
    plain = run(values[:200], labels[:200], models="naive-bayes", repeats=2, **settings).rows
    assert results.rows.query("scheme != 'external'")["auc"].tolist() == plain["auc"].tolist()


def test_carriers_are_of_the_studys_allele_even_where_it_is_the_major_one(run, tmp_path):
    calls = genotypes(500, 20)[0]
    rich = 300 + np.flatnonzero((calls[300:, 3] == 2) | (np.arange(200) < 8))
    for name, rows, swap in (("old", np.arange(300), False), ("new", rich, True)):
        facts = {
            "iid": rows.astype(str),
            "sid": [f"m{j}" for j in range(20)],
            "allele_1": ["AG"[swap]] * 20,
            "allele_2": ["GA"[swap]] * 20,
        }
        to_bed(tmp_path / f"{name}.bed", 2 - calls[rows] if swap else calls[rows], facts)
    results = run(tmp_path / "old.bed", carriers_of="m3", test=tmp_path / "new.bed", models="lasso", repeats=1)
    found = external(results.predictions)
    assert calls[rich, 3].mean() > 1 > calls[:300, 3].mean()
    assert found["label"].tolist() == (calls[found["sample"].astype(int), 3] > 0).tolist()


def test_hairpins_are_all_positives_unless_labels_say_otherwise(run, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)

    def write(name, count, share_of_gc, more=""):
        draw = [share_of_gc / 2] * 2 + [(1 - share_of_gc) / 2] * 2
        text = "".join(f">{name}{n}\n{''.join(rng.choice(list('GCAU'), 50, p=draw))}\n" for n in range(count))
        (tmp_path / f"{name}.fa").write_text(text + more)
        return text

    human, _ = write("human", 30, 0.7), write("pseudo", 30, 0.3)
    write("mouse", 12, 0.7, ">again\n" + human.split()[1] + "\n")
    study = {
        "negatives": [tmp_path / "pseudo.fa"],
        "feature_sets": "fast",
        "models": "naive-bayes",
        "repeats": 2,
        "test": tmp_path / "mouse.fa",
    }
    results = run(tmp_path / "human.fa", **study, report=True)
    assert external(results.rows)[["tp", "fn", "tn", "fp"]].to_numpy().tolist() == [[12, 0, 0, 0]]
    assert "1 more were in both" in dict(results.findings)["On the test set"]
    pd.DataFrame({"id": ["mouse0", "mouse1", "mouse2"], "real": [1, 1, 0]}).to_csv(tmp_path / "labels.csv", index=False)
    labelled = run(tmp_path / "human.fa", **study, test_labels=tmp_path / "labels.csv")
    assert external(labelled.rows)[["tp", "fp"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (TABLE[:50], "no labelled sample that is not also in"),
        (TABLE[200:].drop(columns="m0"), "lacks 1 of the model's 12 features, above all 'm0'"),
        (TABLE[200:].assign(status="maybe"), "has the label 'maybe'"),
        (TABLE[200:].assign(m1=lambda own: 1000 * own["m1"] + 9999), "far outside"),
    ],
)
def test_a_test_set_that_does_not_fit_is_refused(run, test, words):
    with pytest.raises(InputError, match=words):
        run(TABLE[:200], **STUDY, test=test)
