"""Importance, against scikit-learn and R, and in the user's own alleles and units."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import gpubench
from gpubench.io.dataset import Dataset
from gpubench.runner import importance_table
from tests.support import continuous, frame, genotypes

FIXED = {"lasso": {"lambda": 0.02}, "svm-linear": {"C": 0.05}, "forest": {"mtry": 4, "trees": 300}}


def by_feature(results, model, column="importance"):
    return results.importance.query("model == @model").set_index("feature")[column]


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("scale", [True, False])
def test_both_engines_agree(run, make, scale):
    table, models = frame(*make(300, 20)), {name: own | {"scale": scale} for name, own in FIXED.items()}
    ours, theirs = (
        run(table, label="status", models=models, repeats=2, engine=own, threads=1) for own in ("batched", "sklearn")
    )
    for model, column, tolerance in (
        ("lasso", "effect", 0.01),
        ("svm-linear", "effect", 0.01),
        ("forest", "importance", 0.025),
    ):
        assert (
            by_feature(ours, model, column).sub(by_feature(theirs, model, column), fill_value=0).abs().max() < tolerance
        )


def test_an_effect_is_for_one_unit_as_the_file_has_it(run):
    values, labels = continuous(200, 4)
    units = np.array([1, 50, 1e-20, 1])
    table = frame(values * units, labels, part=["train"] * 150 + ["test"] * 50)
    results = run(table, label="status", split_by="part", models={"svm-linear": {"C": 0.05}})
    coef = SVC(kernel="linear", C=0.05).fit(values[:150] / values[:150].std(axis=0), labels[:150]).coef_[0]
    found = results.importance.sort_values("feature")
    np.testing.assert_allclose(found["importance"], np.abs(coef), atol=2e-3)
    np.testing.assert_allclose(found["effect"] * units * values[:150].std(axis=0), coef, atol=2e-3)


def test_a_fully_grown_trees_importance_is_scikit_learns(run):
    """Each training row is tested too, so that every branch is grown."""
    values, labels = continuous(200, 3)
    table = frame(np.vstack([values, values]), np.tile(labels, 2), part=["train"] * 200 + ["test"] * 200)
    results = run(table, label="status", split_by="part", models={"tree": {"min_leaf": 15}}, relatives="ignore")
    trees = (DecisionTreeClassifier(min_samples_leaf=15, random_state=seed).fit(values, labels) for seed in range(8))
    found = by_feature(results, "tree").sort_index()
    assert min(np.abs(found - own.feature_importances_).max() for own in trees) < 1e-5  # each seed breaks ties its way


@pytest.mark.parametrize("counted", ["A", "G"])
def test_the_cause_is_named_with_its_allele_its_place_and_its_twin(run, tmp_path, counted):
    calls = np.random.default_rng(0).binomial(2, 0.3, (300, 30))  # of G
    calls[:, 12], other = calls[:, 10], "AG".replace(counted, "")
    markers = {
        "sid": [f"m{j}" for j in range(30)],
        "chromosome": ["7"] * 15 + ["X"] * 15,
        "bp_position": 1000 * np.arange(1, 31),
    }
    to_bed(
        tmp_path / "a.bed",
        (calls if counted == "G" else 2 - calls).astype("i1"),
        markers | {"allele_1": [counted] * 30, "allele_2": [other] * 30},
    )
    results = run(tmp_path / "a.bed", calls[:, 10] > 0, models="lasso,knn", repeats=3, noise=[0, 0.2], report=True)
    top = pd.read_csv(results.folder / "importance.csv").iloc[0]
    assert top[["model", "feature", "allele", "chosen", "rank", "position", "stands_for"]].tolist() == [
        "lasso",
        "m10",
        counted,
        1,
        1,
        11_000,
        "m12",
    ]
    assert (top["effect"] > 0) == (counted == "G")
    assert dict(results.findings)["What drives it"].startswith("lasso relies most on m10 (chromosome 7")
    assert {"importance.svg", "importance-noise.svg", "calibration.svg"} <= {
        path.name for path in (results.folder / "figures").iterdir()
    }
    assert set(results.importance["model"]) == {"lasso"}


@pytest.mark.parametrize("engine", ["batched", "sklearn"])
def test_other_models_get_it_by_permutation_on_request(run, engine):
    results = run(
        frame(*continuous(400)),
        label="status",
        models="knn,naive-bayes,svm-radial",
        repeats=2,
        importance="permutation",
        engine=engine,
        threads=1,
    )
    assert (
        results.importance.query("rank <= 3").groupby("model")["feature"].agg(set).tolist() == [{"m0", "m1", "m2"}] * 3
    )
    assert (results.importance["importance"] > 0).all()


def test_the_file_lists_only_the_leading_features_or_is_left_out(run, monkeypatch):
    monkeypatch.setattr(importance_table, "MOST_LISTED", 5)
    assert run(*genotypes(), models={"svm-linear": {"C": 1}}, repeats=2).importance["rank"].tolist() == [1, 2, 3, 4, 5]
    results = run(*genotypes(), models="tree", repeats=1, importance="none")
    assert results.importance.empty
    assert not (results.folder / "importance.csv").exists()


def test_no_dataset_is_written_out_as_text_on_the_way(run, monkeypatch):
    """pandas does that to an array that it groups by, which took longer than a small study."""
    written = []
    monkeypatch.setattr(Dataset, "__repr__", lambda own: written.append(own.name) or own.name)
    assert len(run(*genotypes(), models="tree", repeats=1).importance)
    assert not written


def test_effects_are_glmnets_and_a_forests_importance_is_rangers(run):
    folder = Path(__file__).parents[1] / "engines"
    reference, parts = (pd.read_csv(folder / f"herd_{name}.csv", index_col=0) for name in ("importance", "reference"))
    calls = gpubench.load(Path(gpubench.__file__).parent / "demo/simulated-herd.bed")
    table = calls.loc[parts.index, reference.index].join(parts[["label", "part"]])
    models = {"lasso": {"lambda": 0.01}, "forest": {"mtry": 40, "trees": 2000}}
    results = run(table, label="label", split_by="part", models=models, max_correlation=1)
    effects, shares = by_feature(results, "lasso", "effect"), by_feature(results, "forest")
    # Markers that are equal on the training rows, but for their sign, may share their effect in any way.
    correlations = np.nan_to_num(np.corrcoef(table.query("part == 'train'")[reference.index].to_numpy(float).T))
    joint = np.sign(correlations) * (np.abs(correlations) > 1 - 1e-9)
    ours = effects.reindex(reference.index, fill_value=0)
    np.testing.assert_allclose(joint @ ours, joint @ reference["glmnet"], atol=0.02)
    assert shares.reindex(reference.index, fill_value=0).corr(reference["ranger"]) > 0.99


def test_albinism_points_at_chromosome_7(run, public_data):
    folder = public_data / "genotypes"
    results = run(
        folder / "mouse_chr7_chr19.bed",
        folder / "mouse_coat_colour.csv",
        label="albino",
        repeats=2,
        models="lasso,svm-linear,forest",
        set="forest.trees=100",
    )
    top = results.importance.query("rank == 1")
    assert top["chromosome"].tolist() == ["7"] * 3
    assert ((top["position"] - 87_247_609).abs() < 2e6).all()  # rs6180537
