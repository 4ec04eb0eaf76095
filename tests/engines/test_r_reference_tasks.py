"""Whole runs of many classes and of a trait, against glmnet, e1071, ranger and rrBLUP on real data."""

import pandas as pd
import pytest

import gpubench

FIXED = {"max_correlation": 1, "report": False, "quiet": True}


def both_sides(data, reference, out, **settings):
    results = gpubench.run(data, reference, label="label", split_by="part", out=out, **FIXED, **settings)
    theirs = pd.read_csv(reference, dtype={"sample": str}).query("part == 'test'").set_index("sample")
    return results.predictions.pivot(index="sample", columns="model", values="predicted").loc[theirs.index], theirs


def test_populations(public_data, tmp_path):
    models = {"lasso": {"lambda": 0.01}, "svm-linear": {"C": 0.01}, "svm-radial": {"C": 4, "relative_gamma": 1}}
    files = public_data / "genotypes/1kg_chr15_66Mb.bed", public_data / "reference/1kg-populations.csv"
    ours, theirs = both_sides(*files, tmp_path, models=models | {"forest": {"trees": 1000, "relative_mtry": 1}})
    assert min((ours[name] == theirs[name]).mean() for name in models) >= 0.99
    assert (ours["forest"] == theirs["label"]).mean() == pytest.approx(
        (theirs["forest"] == theirs["label"]).mean(), abs=0.015
    )


def test_wheat(public_data, tmp_path):
    models = {"gblup": {}, "lasso": {"lambda": 0.05}, "svm-radial": {"C": 1, "relative_gamma": 1}}
    files = public_data / "genotypes/wheat_markers.csv.gz", public_data / "reference/wheat.csv"
    ours, theirs = both_sides(*files, tmp_path, id="line", models=models | {"forest": {"trees": 2000, "mtry": 100}})
    assert max((ours[name] - theirs[name]).abs().max() for name in models) < 0.02
    assert ours["forest"].corr(theirs["forest"]) >= 0.98


def test_wheats_published_folds(public_data, tmp_path):
    files = public_data / "genotypes/wheat_markers.csv.gz", public_data / "genotypes/wheat_yield.csv"
    folds = {"group": "set", "folds": 10, "relatives": "ignore", "id": "line"}
    results = gpubench.run(*files, label="yield1,yield2,yield4,yield5", models="gblup", out=tmp_path, **folds, **FIXED)
    assert results.rows.groupby("dataset")["pearson"].mean().tolist() == pytest.approx(
        [0.531, 0.481, 0.397, 0.469], abs=0.005
    )
