"""What every learner owes, and that one module is all that a new one needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import check_kept_model
from tests.support import BATCHED, continuous, flipped, frame, genotypes, problem


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", BATCHED)
def test_the_kept_model_scores_as_the_solver_does(algorithm, make, balanced):
    values, labels = make(300, 150 if balanced else 9)
    values = values + (10**6 if make is continuous else 0)
    check_kept_model(algorithm, problem(algorithm, values, flipped(labels, 0.1), balanced=balanced), Cpu())


@pytest.mark.parametrize("algorithm", ["svm-linear", "svm-radial"])
def test_also_after_a_start_from_admm(algorithm, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    check_kept_model(algorithm, problem(algorithm, *genotypes(200, 150)), Cpu())


def test_one_new_module_is_tuned_reported_checked_against_its_reference_and_used(tmp_path):
    package = shutil.copytree(Path(gpubench.__file__).parent, tmp_path / "site" / "gpubench")
    shutil.copy(Path(__file__).with_name("centroid.py"), package / "learners")
    values, labels = continuous()
    frame(values, labels).to_csv(tmp_path / "data.csv", index=False)
    study = "run data.csv --label status --models centroid --noise 0,0.2 --repeats 2 --inner-folds 3 --threads 1"
    for command in (
        f"{study} --out batched",
        f"{study} --out sklearn --engine sklearn --no-report",
        "predict batched data.csv scores.csv --ignore status",
    ):
        words, environment = [sys.executable, "-m", "gpubench"], os.environ | {"PYTHONPATH": str(package.parent)}
        subprocess.run([*words, *command.split()], env=environment, cwd=tmp_path, check=True)
    assert "nearest class mean (centroid: first_features 1 to 8)" in (tmp_path / "batched/report.html").read_text()
    batched, reference = (gpubench.Results(tmp_path / name).predictions["score"] for name in ("batched", "sklearn"))
    np.testing.assert_allclose(batched, reference, atol=1e-4)
    assert (pd.read_csv(tmp_path / "scores.csv")["predicted"] == labels).mean() > 0.8
