"""Copies and families stay on one side of a split, and chance likeness is left alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import gpubench
from gpubench import InputError
from gpubench.data.pool import Pool
from gpubench.data.relatives import copies, families_in_table, kinship, with_families
from gpubench.io import Source, read_labelled
from tests.support import frame, full_sibs, genotypes, with_gaps

CASES = Path(__file__).parent / "cases"
NEAREST = {"models": "knn", "set": "knn.k=1"}
FAMILY = np.arange(300) // 10
SIBS, LITTER_EFFECT = full_sibs(30), FAMILY % 2 == 0


def groups_in(values, order=slice(None)):
    table = frame(values, np.arange(len(values)) % 2 == 0).iloc[order]
    pool = Pool.of("d", read_labelled(Source(label="status"), table))
    return pd.Series(with_families(pool, families_in_table(pool)).groups, pool.samples)


def breeds(count, size, rng):
    frequencies = rng.beta(1.5, 1.5, (count, 1, 2000))  # an Fst of 0.25
    return rng.binomial(2, frequencies, (count, size, 2000)).reshape(-1, 2000)


@given(st.integers(0, 999), st.sampled_from(["calls", "calls with errors", "numbers", "numbers with errors", "few"]))
def test_copies_are_found_whatever_the_order_of_the_rows(seed, kind):
    rng, source = np.random.default_rng(seed), np.repeat(np.arange(80), np.arange(80) % 4 + 1)
    values = (rng.binomial(2, 0.4, (80, 90)) if "calls" in kind else rng.lognormal(size=(80, 60)))[source]
    if kind == "calls with errors":
        values = np.where(rng.random(values.shape) < 0.02, np.nan, np.where(rng.random(values.shape) < 0.02, 1, values))
    values = values * rng.normal(1, 0.05, values.shape) if kind == "numbers with errors" else values
    values = values[:, :4] if kind == "few" else values
    groups = groups_in(values)
    assert adjusted_rand_score(source, groups) > 0.97
    assert groups_in(values, rng.permutation(len(values))).sort_index().equals(groups.sort_index())


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.integers(2, size=(300, 3)),
        lambda rng: rng.integers(2, size=(40, 6)),
        lambda rng: rng.normal(size=(500, 2)),
        lambda rng: rng.normal(size=(500, 3)).round(),
        lambda rng: rng.normal(size=(100, 30)) + 50 * (np.arange(100) < 8)[:, None],  # a small class, far away
        lambda rng: breeds(2, 60, rng),
        lambda rng: breeds(8, 20, rng),
        lambda rng: np.ones((30, 4)),
    ],
)
def test_likeness_that_chance_or_ancestry_explains_makes_no_group(make):
    assert groups_in(make(np.random.default_rng(0))).is_unique


def test_in_one_small_region_equal_genotypes_are_not_copies():
    calls = genotypes(600, 10)[0]
    assert len(np.unique(calls, axis=0)) < 400
    assert groups_in(calls).nunique() > 590


def test_a_table_too_large_to_search_whole_is_searched_in_parts(monkeypatch):
    monkeypatch.setattr(copies, "PART_ROWS", 200)
    rng, source = np.random.default_rng(0), np.r_[:900, :100]
    values = rng.normal(size=(900, 40))[source] + rng.normal(0, 0.05, (1000, 40))
    assert adjusted_rand_score(source, groups_in(values)) > 0.99


@pytest.mark.parametrize("coding", [lambda calls: calls, lambda calls: calls - 1.0, lambda calls: 2 - calls])
def test_markers_show_families_in_any_coding(coding):
    assert adjusted_rand_score(FAMILY, groups_in(coding(SIBS))) == 1


@given(st.integers(0, 999))
def test_clusters_are_those_of_scipys_average_linkage(seed):
    rng = np.random.default_rng(seed)
    points, offsets = rng.normal(size=(60, 6)).astype("f4"), -rng.random(60).astype("f4") - 0.5
    distances = 50 - (points @ points.T + offsets + offsets[:, None]).astype("f8")
    expected = fcluster(linkage(squareform(distances, checks=False), "average"), 50, "distance")
    assert adjusted_rand_score(expected, kinship._average_linkage(points, offsets)) == 1


def test_random_labels_on_copies_score_as_guessing_does(run):
    results = run(CASES / "dups.csv", label="status", relatives="group,ignore", **NEAREST)
    means = results.summary.set_index("relatives")["balanced_accuracy_mean"]
    assert means["group"] < 0.6 < 0.9 < means["ignore"]
    found = dict(results.findings)
    assert "none is recommended" in found["Recommendation (relatives kept together)"]
    assert "no copy" in found["Which question this answers (relatives kept together)"]
    assert "may have relatives" in found["Which question this answers (relatives ignored)"]
    assert len(gpubench.predict(results, pd.read_csv(CASES / "dups.csv").drop(columns="status"), quiet=True)) == 180


def test_ignoring_relatives_can_be_added_to_a_folder(run, tmp_path):
    first = run(SIBS, LITTER_EFFECT, repeats=2, out=tmp_path / "run", **NEAREST).rows
    both = run(SIBS, LITTER_EFFECT, repeats=2, out=tmp_path / "run", relatives="group,ignore", **NEAREST).rows
    pd.testing.assert_frame_equal(both.query("relatives == 'group'"), first)
    assert both.query("relatives == 'ignore'")["accuracy"].min() > 0.95


@pytest.mark.parametrize("written_in", ["fam", "numbered fam", "labels"])
def test_a_pedigree_keeps_sibs_together_where_markers_cannot(run, tmp_path, written_in):
    ids, sires, dams = (
        np.char.add(name, own.astype(str))
        for name, own in zip("sfm", (np.arange(300), FAMILY // 3, FAMILY), strict=True)
    )
    fam = {"iid": ids, "father": sires, "mother": dams}
    labels = pd.DataFrame({"id": ids, "y": LITTER_EFFECT * 1})
    if written_in == "numbered fam":
        fam = {"fid": FAMILY, "iid": np.arange(300) % 10 + 3, "father": ["1"] * 300, "mother": ["2"] * 300}
        labels["id"] = ids = [f"{family}_{own}" for family, own in zip(FAMILY, fam["iid"], strict=True)]
    elif written_in == "labels":
        fam, labels = {"iid": ids}, labels.assign(Sire=sires, Dam=dams)
    to_bed(tmp_path / "herd.bed", SIBS[:, :30].copy(), fam)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    results = run(tmp_path / "herd.bed", tmp_path / "labels.csv", label="y", repeats=2, **NEAREST)
    parts = results.splits.groupby(["repeat", results.splits["sample"].map(dict(zip(ids, FAMILY, strict=True)))])[
        "part"
    ]
    assert parts.nunique().max() == 1
    assert results.info["inputs"][0]["families"]["evidence"] == ["copies", "pedigree"]


def test_too_few_families_name_the_choices(run):
    with pytest.raises(
        InputError, match=r"Lower --inner-folds to 2, .* --relatives ignore .* 60 samples are in 6 groups"
    ):
        run(with_gaps(SIBS[:60], 0.01), LITTER_EFFECT[:60], models="knn")


def test_the_users_parts_stand_and_the_findings_count_the_relatives_across_them(run):
    table = frame(SIBS, LITTER_EFFECT, part=np.where(np.arange(300) % 10, "train", "test"))
    results = run(table, label="status", split_by="part", **NEAREST)
    assert results.rows["train_rows"].tolist() == [270]
    assert (
        "30 have a copy or close relative in the training part" in dict(results.findings)["Which question this answers"]
    )


def test_unequal_groups_are_weighed_and_each_has_its_results(run):
    rng, herd = np.random.default_rng(0), np.repeat(["big", "=small", "tiny"], [400, 60, 8])
    labels = np.arange(468) % 2 == 0
    values = rng.normal(size=(468, 3)) + 2 * (labels ^ (herd == "=small"))[:, None]
    results = run(frame(values, labels, herd=herd), label="status", group="herd", folds=3, models="naive-bayes")
    right = (tested := results.predictions).eval("label == predicted")
    assert results.summary["accuracy_mean"].item() == pytest.approx(right.mean())
    assert abs(results.rows["accuracy"].mean() - right.mean()) > 0.05
    groups = pd.read_csv(results.folder / "groups.csv").set_index("group")
    expected = right.groupby(herd[tested["sample"].str[1:].astype(int)]).agg(["mean", "size"])
    np.testing.assert_allclose(groups[["accuracy", "samples"]], expected)
    assert groups.index[0] == "'=small"


@pytest.mark.parametrize("pedigree", [True, False])
def test_an_effect_of_the_litter_is_not_credited_to_the_mices_markers(run, public_data, pedigree):
    data, labels = public_data / "genotypes/mouse_genome.bed", public_data / "genotypes/mouse_traits.csv"
    data = data if pedigree else gpubench.io.read(Source(data=data))
    results = run(
        data, labels, label="litter_effect", relatives="group,ignore", repeats=3, max_correlation=1, **NEAREST
    )
    assert ("pedigree" in results.info["inputs"][0]["families"]["evidence"]) == pedigree
    grouped, ignored = results.summary["balanced_accuracy_mean"]
    assert grouped < 0.55 < 0.65 < ignored
