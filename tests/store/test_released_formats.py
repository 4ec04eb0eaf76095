"""A folder that a release wrote opens whole in every later one.

`formats/` has folders of each format, never regenerated. Beside each, a CSV file has the scores that its own release
gave to new samples.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench import InputError
from gpubench.report import write_report
from gpubench.store.migrations import current_record
from tests.support import continuous, genotypes, with_gaps, without_timings

FORMATS = Path(__file__).parent / "formats"
ROWS = {
    "1": (8, 192, 8, 320),
    "1-hairpins": (8, 96, 0, 160),
    **dict.fromkeys(("2", "2-multiclass", "2-regression"), (8, 192, 8, 320)),
}


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / "cache"))
    return lambda name: shutil.copytree(FORMATS / name, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ROWS)
def test_it_opens_reports_and_predicts_as_its_release_did(copy_of, name):
    results = gpubench.Results(copy_of(name))
    assert tuple(map(len, (results.rows, results.predictions, results.tuning, results.splits))) == ROWS[name]
    page = write_report(results.folder).read_text("utf-8")
    assert all(model in page for model in results.rows["model"])
    new = FORMATS / "new-hairpins.fa" if "hairpins" in name else genotypes(100, 12)[0]
    for model, expected in pd.read_csv(FORMATS / f"{name}.csv").items():
        np.testing.assert_allclose(
            gpubench.predict(results, new, model=model, quiet=True)["score"], expected, atol=1e-3
        )


@pytest.mark.parametrize("lost", ["", "run.json"])
def test_format_1_is_never_added_to_but_its_study_gives_the_same_rows_elsewhere(copy_of, lost):
    before, folder = gpubench.Results(FORMATS / "1").rows, copy_of("1")
    if lost:
        (folder / lost).unlink()
    files, study = contents(folder), {"data": folder / "study.toml", "repeats": 3, "report": False, "quiet": True}
    assert set(before["relatives"]) == {"ignore"}  # it recorded `group`, and grouped nothing
    with pytest.raises(InputError, match=r"recorded no versions of its methods.* --out .*run-2"):
        gpubench.run(**study, out=folder)
    assert contents(folder) == files
    again = gpubench.run(**study, relatives="ignore", out=f"{folder}-2").rows.query("repeat < 3")
    pd.testing.assert_frame_equal(*(without_timings(own).drop(columns="average_precision") for own in (again, before)))


def test_a_format_1_forest_keeps_the_grid_that_it_was_tuned_on():
    record = json.loads((FORMATS / "1/run.json").read_text())
    record["study"]["models"] = {"default": {"algorithm": "forest"}, "fixed": {"algorithm": "forest", "mtry": [3]}}
    models = current_record(record)["study"]["models"]
    assert (models["default"]["relative_mtry"], "relative_mtry" in models["fixed"]) == ([2 / 3, 1, 4 / 3], False)


@pytest.mark.parametrize("path", sorted((FORMATS / "models-1").glob("*.model")), ids=lambda path: path.stem)
def test_a_model_file_predicts_as_its_release_did(path):
    values = with_gaps(genotypes(100, 12)[0], 0.01) if "calls" in path.stem else continuous(100, 4)[0]
    found = gpubench.predict(path, values, quiet=True).filter(["score", "probability"])
    np.testing.assert_allclose(found, pd.read_csv(path.with_suffix(".csv")), rtol=1e-4, atol=1e-4)


def test_a_model_refuses_hairpin_features_of_another_version(copy_of, monkeypatch):
    monkeypatch.setattr("gpubench.data.new_samples.FEATURES_VERSION", 99)
    with pytest.raises(InputError, match="another version of the hairpin features"):
        gpubench.predict(copy_of("1-hairpins"), FORMATS / "new-hairpins.fa", quiet=True)


def test_format_2_is_extended_without_redoing_a_cell(copy_of):
    before = gpubench.Results(folder := copy_of("2")).rows
    after = gpubench.run(folder / "study.toml", out=folder, repeats=3, report=False, quiet=True).rows
    assert len(after) == 12
    assert after.query("repeat < 3")["seconds"].tolist() == before["seconds"].tolist()
