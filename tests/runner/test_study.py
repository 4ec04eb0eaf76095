"""A file, options and Python say the same things, and bad settings are refused by name."""

import subprocess
import sys

import pandas as pd
import pytest

from gpubench import InputError, Results, Study
from tests.support import frame, genotypes, without_timings

COLUMNS = (
    "dataset negatives relatives feature_set noise remedy scheme repeat fold model engine device params status message "
    "tp fp tn fn accuracy tpr tnr balanced_accuracy precision f1 mcc auc ter fpr fnr average_precision seconds real_tnr"
)


def test_a_file_options_python_and_the_saved_study_agree(cli, run, table, tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies" / "own.toml").write_text(
        'preset = "noise"\ndata = "../herd.csv"\nlabel = "status"\nnoise = [0, 0.1]\nfolds = 3\ninner_folds = 3\n'
        "[models.knn]\nk = [1, 5]\n[models.svm-linear]\n[sweep]\nsvm-linear.C = [0.001, 0.1]\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    options = "--preset noise --label status --noise 0,0.1 --folds 3 --inner-folds 3 --models knn,svm-linear"
    options += " --set knn.k=1,5 --sweep svm-linear.C=0.001,0.1 --no-report"
    status, out, err = cli("run", table, *options.split(), "--out", "options")
    assert status == 0
    assert "TPR / TNR" in out
    assert "240 samples x 60 variants" in err
    expected = without_timings(Results("options").rows)
    assert expected["model"].unique().tolist() == ["knn", "svm-linear C=0.001", "svm-linear C=0.1"]
    assert pd.read_csv("options/results.csv").columns.tolist() == COLUMNS.split()
    settings = {"noise": [0, 0.1], "folds": 3, "set": {"knn.k": [1, 5]}, "sweep": {"svm-linear.C": [0.001, 0.1]}}
    study = Study(preset="noise", data=table, label="status", models=["knn", "svm-linear"], **settings)
    for other in (run("studies/own.toml"), run(study), run("options/study.toml")):
        pd.testing.assert_frame_equal(without_timings(other.rows), expected)


def test_notes_for_the_report_name_files_without_their_folders(run, table):
    notes = " ".join(run(table, carriers_of="m0", models="tree", repeats=1).info["notes"])
    assert "in herd.csv" in notes
    assert str(table.parent) not in notes


def test_a_study_on_arrays_can_be_run_again_from_its_folder(run):
    first = run(frame(*genotypes()), label="status", models="lasso", repeats=2)
    pd.testing.assert_frame_equal(without_timings(run(first.folder / "study.toml").rows), without_timings(first.rows))


def test_the_noise_preset_is_the_papers_protocol():
    study = Study(preset="noise")
    assert study.noise == (0, 0.01, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.175, 0.2)
    assert (study.repeats, study.test_size, study.inner_folds, study.max_correlation) == (10, 0.3, 10, 0.99)
    assert {name: model.scale for name, model in study.models.items()} == {
        "lasso": True, "svm-linear": True, "svm-radial": True, "knn": False, "forest": True,
    }  # fmt: skip
    assert not Study(preset="noise", models="knn").models["knn"].scale
    assert Study(preset="noise", set="knn.scale=true").models["knn"].scale


def test_a_parameter_replaces_its_alternative():
    assert Study(preset="factorial", set="svm-radial.gamma=0.5").models["svm-radial"].grid == {
        "C": (1,),
        "gamma": (0.5,),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--models laso", "no algorithm 'laso'. Did you mean 'lasso'?"),
        ("--set knn.neighbours=3", "no knn parameter 'neighbours'"),
        ("--set knn.k=2.5", "k must be a whole number"),
        ("--set svm-linear.C=-1", "C must be a number above 0"),
        ("--set svm-linear.C=nan", "C must be a number above 0"),
        ("--set knn=3", "write MODEL.PARAMETER=VALUES"),
        ("--models knn --set lasso.lambda=1", "no model 'lasso'"),
        ("--noise 0,10", "noise: should be less than 1"),
        ("--noise 5%", "noise: should be a valid number"),
        ("--repeats 0", "repeats"),
        ("--folds 1", "2 folds or more"),
        ("--folds 3 --test-size 0.2", "keep one"),
        ("--folds 100", "Lower --folds"),
        ("--inner-folds 50", "Lower --inner-folds to 42"),
        ("--test-size 0.001", "Change --test-size"),
        ("--preset nois", "Did you mean 'noise'?"),
        ("--engine gpu", "engine: should be"),
        ("--engine sklearn --device cuda", "runs on the CPU"),
        ("--feature-sets fast", "It is for hairpins"),
        ("--negatives colshuff", "not given, colshuf or rowshuf"),
        ("--remedies class-weights --models knn", "nothing to run"),
        ("--workers 0", "workers must be"),
        ("--group nothing", "nothing"),
    ],
)
def test_bad_options_get_one_message_and_leave_nothing(cli, table, tmp_path, options, message):
    status, _, err = cli("run", table, "--label", "status", "--out", "out", *options.split())
    assert status == 2
    assert message in err
    assert err.count("Error:") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat = 3", "no setting 'repeat'. Did you mean 'repeats'?"),
        ("noise = [", "not valid TOML"),
        ("models = 3", "no algorithm '3'"),
        ("models = []", "models"),
        ("noise = []", "at least one value"),
        ("datasets = 3", "datasets"),
        ("positives = {a = []}", "positives"),
        ("feature_sets = {a = []}", "lists no feature"),
        ("[models.mine]\nk = 3", "no algorithm 'mine'"),
        ("[models.mine]\nestimator = 'os.system'", "from Python"),
        ("[models.forest]\nmtry = 3\nrelative_mtry = 1", "keep one"),
        ("seed = 1", "no data"),
    ],
)
def test_bad_study_files(cli, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    status, _, err = cli("run", "bad.toml")
    assert status == 2
    assert message in err


def test_a_group_may_not_straddle_fixed_parts(run):
    table = frame(*genotypes(), part=["train", "test"] * 120, family=[f"f{i // 2}" for i in range(240)])
    with pytest.raises(InputError, match="'f0' of data has samples in both"):
        run(table, label="status", split_by="part", group="family")


def test_a_dry_run_counts_and_writes_nothing(cli, table, tmp_path):
    status, out, _ = cli("run", table, "--label", "status", "--preset", "noise", "--device", "cpu", "--dry-run")
    assert status == 0
    lines = {line.split()[0]: line.split() for line in out.splitlines() if line.strip()}
    assert lines["lasso"][1:7] == ["batched", "on", "cpu", "100", "100", "30,100"]
    assert lines["all"][1:] == ["500", "500", f"{100 * (10 * (30 + 7 + 12 + 7 + 3) + 5):,}"]
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("code", ["import gpubench", "import gpubench.cli"])
def test_importing_loads_nothing_heavy(code):
    check = f"{code}; import sys; print([m for m in ('numpy', 'numba', 'pandas', 'cupy', 'cudf') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"


@pytest.mark.parametrize("name", ["noise", "factorial"])
def test_the_demos_run_and_say_that_they_are_simulated(cli, name, monkeypatch, tmp_path):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / "cache"))
    smaller = "--models knn --noise 0" if name == "noise" else "--feature-sets fast --negatives colshuf"
    status, out, err = cli("demo", name, "--repeats", 1, "--no-report", "--out", "out", *smaller.split())
    assert status == 0
    assert "simulated" in out
    assert Results("out").rows["dataset"].str.contains("simulated").all()
    if name == "noise":
        assert "3,116 samples x 1,512 variants" in err
        assert Results("out").info["qc"]["features"][0]["low_call_rate"] == [195, 195]
