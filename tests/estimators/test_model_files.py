"""A saved model needs nothing else, scores as the study does, and runs no code."""

import io
import json
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
from typer.testing import CliRunner

import gpubench
from gpubench import InputError
from gpubench.cli import app
from gpubench.learners import LEARNERS
from tests.support import awkward, continuous, frame, genotypes

QUIET = {"report": False, "quiet": True, "inner_folds": 3, "repeats": 1}
FIXED = "lasso.lambda=0.02 svm-linear.C=0.1 svm-radial.C=2 svm-radial.gamma=0.02 knn.k=5 forest.mtry=3 forest.trees=400"
FIXED += " boosting.trees=20"


@pytest.fixture(scope="module", params=["calls", "numbers"])
def study(request, tmp_path_factory):
    """One run that tests on the last rows, and one that has never seen them."""
    folder, labels = (
        tmp_path_factory.mktemp("study"),
        (genotypes if request.param == "calls" else continuous)(200, 14)[1],
    )
    values = awkward(request.param, 0, 200).astype("f8")
    values = np.where(values == -1, np.nan, values) if request.param == "calls" else values
    table, settings = (
        frame(values, labels),
        {"label": "status", "models": list(LEARNERS), "set": FIXED.split(), "min_call_rate": 0.7},
    )
    tested = gpubench.run(
        table.assign(part=["train"] * 160 + ["test"] * 40), split_by="part", out=folder / "a", **settings, **QUIET
    )
    return tested, gpubench.run(table[:160], out=folder / "b", **settings, **QUIET), table[160:].drop(columns="status")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_saved_model_scores_as_the_study_does_on_the_same_rows(study, name, tmp_path):
    tested, trained, new = study
    trained.fit(model=name).save(tmp_path / "m")
    model, expected = gpubench.load_model(tmp_path / "m"), tested.predictions.query("model == @name")["score"]
    scores = model.decision_function(new)
    if name in ("forest", "mlp", "tree"):  # their random draws are keyed by the split
        assert np.corrcoef(scores, expected)[0, 1] > (0.97 if name == "forest" else 0.4)
    else:
        np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=2e-3)
    np.testing.assert_array_equal(scores, trained.fit(model=name).decision_function(new))
    assert (model.classes_.tolist(), model.feature_names_in_[0]) == ([0, 1], "m0")
    assert np.array_equal(model.predict(new), scores > LEARNERS[name].threshold)
    assert (np.diff(model.predict_proba(new)[np.argsort(scores), 1]) >= 0).all()


@pytest.mark.parametrize(
    ("name", "holds_samples"),
    [("lasso", False), ("svm-linear", False), ("forest", False), ("knn", True), ("svm-radial", True)],
)
def test_the_command_says_whether_the_file_holds_samples(study, tmp_path, name, holds_samples):
    said = CliRunner().invoke(app, ["fit", str(study[1].folder), str(tmp_path / "m"), "--model", name]).output
    assert ("holds no training sample" in said, "share it as you would the data" in said) == (
        not holds_samples,
        holds_samples,
    )
    with ZipFile(tmp_path / "m") as archive:
        shapes = [np.load(io.BytesIO(archive.read(own))).shape for own in archive.namelist() if own.endswith(".npy")]
    assert any(len(own) == 2 and own[0] > 30 and own[1] > 5 for own in shapes) == holds_samples


def test_fit_overwrites_only_a_model_file(study, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    results = [
        CliRunner().invoke(app, ["fit", str(study[1].folder), str(tmp_path / own)]) for own in ("notes.txt", "m", "m")
    ]
    assert ([own.exit_code for own in results], (tmp_path / "notes.txt").read_text()) == ([1, 0, 0], "mine")


def rewritten(path, change):
    with ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


class Trap:
    def __reduce__(self):
        return shutil.copyfile, (__file__, "sprung")


def out_of_range(name, content):
    array = np.load(io.BytesIO(content)) if name.endswith(".npy") else None
    return as_npy(array + 10**6) if array is not None and array.shape[1:] == (2,) and array.dtype == "i4" else content


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda name, content: as_npy(np.array([Trap()])) if name == "0.npy" else content, "cannot be read"),
        (lambda name, content: content.replace(b'"Trees"', b'"Popen"'), "cannot be read"),
        (out_of_range, "leads nowhere"),
        (lambda name, content: json.dumps({"gpubench_model_format": 99}) if "json" in name else content, "Upgrade"),
    ],
)
def test_a_tampered_file_is_refused_and_runs_nothing(study, tmp_path, monkeypatch, change, words):
    monkeypatch.chdir(tmp_path)
    study[1].fit(model="tree").save("m")
    rewritten("m", change)
    with pytest.raises(InputError, match=words):
        gpubench.load_model("m")
    assert not (tmp_path / "sprung").exists()
