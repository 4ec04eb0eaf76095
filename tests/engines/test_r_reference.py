"""Whole runs against scores from glmnet, e1071, class and ranger: on the packaged herd, and on real data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench.io import Source, read_labelled
from gpubench.preprocessing.correlation import stand_ins
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.stack import Stack
from tests.engines.references import reference_scores
from tests.support import flipped, problem, solve

MODELS = {
    "lasso": {"lambda": 0.01},
    "svm-linear": {"C": 0.01},
    "svm-radial": {"C": 4, "relative_gamma": 1},
    "one-class": {},
    "knn": {"k": 5},
    "forest": {"trees": 2000, "relative_mtry": 1},
}
DATA = {
    "1kg": {"data": "genotypes/1kg_chr15_66Mb.bed", "carriers_of": "rs74597156"},
    "celegans": {"data": "features/mirnass_celegans.csv", "label": "label", "ignore": "CLASS"},
}


HERD = Path(gpubench.__file__).parent / "demo" / "simulated-herd.bed"


@pytest.fixture(scope="module", params=["herd", *DATA])
def scores(request, tmp_path_factory):
    if request.param == "herd":  # herd_reference.R makes both files
        reference = Path(__file__).with_name("herd_reference.csv")
        settings = {"data": HERD, "label": "label", "variants": reference.with_name("herd_markers.txt")}
    else:
        public_data = request.getfixturevalue("public_data")
        reference = public_data / "reference" / f"{request.param}.csv"
        settings = DATA[request.param] | {"data": public_data / DATA[request.param]["data"]}
    out = tmp_path_factory.mktemp("run")
    results = gpubench.run(
        **settings, labels=reference, split_by="part", models=MODELS, max_correlation=1, out=out, report=False
    )
    ours = results.predictions.pivot(index="sample", columns="model", values="score")
    theirs = pd.read_csv(reference, dtype={"sample": str}).query("part == 'test'").set_index("sample")
    assert len(ours) == len(theirs)
    return ours.loc[theirs.index], theirs


@pytest.mark.parametrize("model", ["lasso", "svm-linear", "svm-radial", "one-class"])
def test_scores(scores, model):
    ours, theirs = scores
    assert (ours[model] - theirs[model]).abs().max() < 0.02


def test_forest(scores):
    ours, theirs = scores
    assert ours["forest"].corr(theirs["forest"]) >= 0.99


def test_knn_but_for_ties(scores):
    ours, theirs = scores
    assert ((ours["knn"] - theirs["knn"]).abs() > 1e-4).mean() < 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("algorithm", ["lasso", "svm-linear"])
def test_the_hard_end_of_the_default_grid_on_noisy_real_genotypes(public_data, algorithm):
    data = read_labelled(Source(data=public_data / DATA["1kg"]["data"], carriers_of="rs74597156"))
    calls, labels = data.values[::2, ::4], flipped(data.labels[::2], 0.15)
    fitted = np.flatnonzero(problem(algorithm, calls, labels).fitted)
    # Between markers that are equal on the fitted rows, the Lasso has no one solution.
    (distinct,) = stand_ins(Stack.of(Cpu(), [calls[fitted]], [len(fitted)]), 0.99) < 0
    fold = problem(algorithm, calls[:, distinct], labels)
    found = solve(algorithm, fold)
    del fold.candidates[:-1]
    np.testing.assert_allclose(found.values[-1:], reference_scores(algorithm, fold), atol=0.05)
