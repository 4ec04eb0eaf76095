"""A folder that a release wrote opens whole in every later one. `formats/` has one of each, never regenerated."""

import shutil
from pathlib import Path

import pytest

import gpubench
from gpubench.report import write_report
from tests.support import genotypes

FORMATS = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_it_opens_reports_and_predicts(folder):
    results = gpubench.Results(folder)
    assert (len(results.rows), len(results.predictions), len(results.tuning), len(results.splits)) == (8, 192, 8, 320)
    write_report(folder)
    assert "knn" in (folder / "report.html").read_text("utf-8")
    calls, labels = genotypes(80, 12)
    assert (gpubench.predict(results, calls, model="tree", quiet=True)["predicted"] == labels).mean() > 0.95


def test_it_is_extended_without_redoing_a_cell(folder):
    before = gpubench.Results(folder).rows
    after = gpubench.run(folder / "study.toml", out=folder, repeats=3, report=False, quiet=True).rows
    assert len(after) == 12
    assert after.query("repeat < 3")["seconds"].tolist() == before["seconds"].tolist()
