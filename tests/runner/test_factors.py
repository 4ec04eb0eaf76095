"""Positive sets, negative sets and feature sets, on tables and on hairpins."""

import gzip

import numpy as np
import pandas as pd
import pytest

from gpubench import InputError, Study
from gpubench._utils.terminal import Terminal
from gpubench.data.loading import InMemory, read_inputs
from gpubench.resampling.matrices import raw_stack
from gpubench.resampling.splits import SplitIds, draw_splits
from gpubench.solvers.backends.cpu import Cpu
from tests.support import continuous, frame, genotypes, without_timings

QUICK = {"models": "naive-bayes,tree", "repeats": 2}


def first_split(values, labels, **settings):
    """Its matrix before preprocessing, and its labels."""
    study = Study(repeats=1, **settings)
    pools, first = read_inputs(study, InMemory(values, labels), Terminal(quiet=True)).pools, np.zeros(1, int)
    splits = draw_splits(study, pools, first, SplitIds.of(study.repeats_by_scheme))
    return raw_stack(Cpu(), splits, first, np.array(list(study.feature_sets))), splits


def classes_by_part(stack, splits):
    values, (labels,), (is_train,) = stack.columns_of(0).T, splits.y, splits.is_training()
    values = values[: len(labels)]  # real negatives follow
    return [(values[part & labels], values[part & ~labels]) for part in (is_train, ~is_train)]


@pytest.mark.parametrize(("shuffle", "axis"), [("colshuf", 0), ("rowshuf", 1)])
def test_each_part_is_shuffled_from_its_own_positives(shuffle, axis):
    for positives, negatives in classes_by_part(*first_split(*continuous(), negatives=shuffle)):
        assert np.array_equal(np.sort(positives, axis), np.sort(negatives, axis))
        assert np.mean(positives == negatives) < 0.2


def test_a_pooled_shuffle_crosses_the_parts():
    split = first_split(*continuous(), negatives="colshuf", negative_shuffle="pooled")
    (train, made_train), (test, made_test) = classes_by_part(*split)
    assert np.array_equal(np.sort(np.vstack([train, test]), 0), np.sort(np.vstack([made_train, made_test]), 0))
    assert np.isin(made_train, test).any()


def test_rows_are_shuffled_before_features_are_chosen():
    values, labels = continuous()
    split = first_split(
        values + 100 * np.arange(12), labels, negatives="rowshuf", feature_sets={"two": ["column1", "column2"]}
    )
    (positives, negatives), _ = classes_by_part(*split)
    assert positives.max() < 150 < negatives.max()


def test_low_variance_is_judged_on_the_positive_training_rows():
    values, labels = continuous(features=80)
    values *= np.random.default_rng(0).lognormal(size=80)
    values[labels, :5] = 0.1
    stack, splits = first_split(values, labels, feature_sets="low-variance")
    variances = values[splits.index[splits.y & splits.is_training()]].var(axis=0)[5:]
    assert stack.feature_index[0].tolist() == sorted(5 + np.argsort(variances)[:50])


@pytest.mark.parametrize("make", [genotypes, continuous])
def test_the_preset_runs_on_any_table_with_noise_and_tuning(run, make):
    results = run(*make(), preset="factorial", repeats=2, noise="0,0.1", set="tree.min_leaf=1,5")
    assert len(results.rows) == 3 * 2 * 2 * 2 * 6
    assert (results.rows["status"] == "ok").all()
    assert ((results.rows["tp"] + results.rows["fn"]) == (results.rows["tn"] + results.rows["fp"])).all()
    assert set(results.tuning["model"]) == {"tree"}
    assert not (results.folder / "predictions.parquet").exists()


def test_a_named_feature_set_equals_a_table_of_those_columns(run):
    table = frame(*continuous())
    chosen = run(table, label="status", feature_sets={"all": ["m7", "m1"]}, **QUICK)
    alone = run(table[["sample", "m1", "m7", "status"]], label="status", **QUICK)
    pd.testing.assert_frame_equal(without_timings(chosen.rows), without_timings(alone.rows))


def test_several_datasets_give_what_each_gives_alone(run, tmp_path):
    frame(*genotypes()).to_csv(tmp_path / "calls.csv", index=False)
    frame(*continuous()).rename(columns={"status": "ill"}).to_csv(tmp_path / "numbers.csv", index=False)
    (tmp_path / "both.toml").write_text(
        'label = "status"\n[datasets]\ncalls = {data = "calls.csv"}\nnumbers = {data = "numbers.csv", label = "ill"}\n'
    )
    both = run(tmp_path / "both.toml", **QUICK)
    alone = [
        run(tmp_path / f"{name}.csv", label=label, **QUICK).rows
        for name, label in (("calls", "status"), ("numbers", "ill"))
    ]
    pd.testing.assert_frame_equal(without_timings(both.rows), without_timings(pd.concat(alone)))
    assert len(run(both.folder / "study.toml", out=both.folder).rows) == 8


@pytest.fixture
def tables(tmp_path):
    values, labels = continuous()
    frame(values[labels]).to_csv(tmp_path / "good.csv", index=False)
    frame(values[~labels]).iloc[:, ::-1].to_csv(tmp_path / "bad.csv", index=False)
    return {"positives": [tmp_path / "good.csv"], "negatives": [tmp_path / "bad.csv"]}


def test_sets_of_tables_are_matched_by_column_name(run, tables):
    results = run(**tables, **QUICK)
    assert results.rows.query("model == 'naive-bayes'")["auc"].min() > 0.85
    assert results.splits.query("repeat == 1")["sample"].nunique() == 240


def test_samples_dropped_from_a_set_are_named(run, tmp_path):
    calls, labels = genotypes()
    for name, table in (("good", frame(calls[labels])), ("bad", frame(calls[~labels]))):
        table.iloc[3 if name == "bad" else 5, 1:20] = -9
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    results = run(positives=[tmp_path / "good.csv"], negatives=[tmp_path / "bad.csv"], **QUICK)
    assert results.info["qc"]["samples_dropped"] == {"good": ["s5"], "bad": ["s3"]}


def test_sets_whose_columns_differ_are_refused(run, tables):
    pd.read_csv(tables["negatives"][0]).drop(columns="m4").to_csv(tables["negatives"][0], index=False)
    with pytest.raises(InputError, match=r"bad.csv lacks columns that .*good.csv has: 'm4'"):
        run(**tables)


@pytest.fixture
def hairpins(tmp_path, monkeypatch):
    """Families of three that share 30 bases; b repeats one of a's, and the negatives one of b's."""
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)

    def bases(count, letters="ACGU"):
        return "".join(rng.choice(list(letters), count))

    a = {
        f"a{family}.{member}": core + bases(20)
        for family in range(12)
        for core in [bases(30, "ACGGU")]
        for member in range(3)
    }
    b = {f"b{number}": bases(50, "ACGGU") for number in range(20)} | {"copy": a["a0.0"]}
    pseudo = {f"n{number}": bases(50, "AACGUU") for number in range(60)} | {
        "imposter": b["b3"].lower().replace("u", "t")
    }
    for name, records in (("a", a), ("b", b), ("pseudo", pseudo)):
        with gzip.open(tmp_path / f"{name}.fa.gz", "wt") as file:
            file.writelines(f">{header}\n{sequence[:25]}\n{sequence[25:]}\n" for header, sequence in records.items())
    (tmp_path / "study.toml").write_text(
        'feature_sets = ["fast"]\n[positives]\na = "a.fa.gz"\nb = "b.fa.gz"\nboth = ["a", "b"]\n'
        '[negatives]\npseudo = "pseudo.fa.gz"\ncolshuf = "colshuf"\n'
    )
    return tmp_path / "study.toml"


def divided_families(results):
    members = results.splits.query("dataset == 'a' and sample.str.startswith('a')")
    return (
        members.groupby(["negatives", "repeat", members["sample"].str.split(".").str[0]])["part"].nunique() > 1
    ).sum()


def test_hairpins_count_once_and_relatives_stay_together(run, hairpins):
    results = run(hairpins, **QUICK)
    positives = {(own["dataset"], own["negatives"]): own["positives"] for own in results.info["inputs"]}
    assert (positives["both", "colshuf"], positives["both", "pseudo"], positives["a", "pseudo"]) == (56, 55, 36)
    notes = "\n".join(results.info["notes"])
    assert "In both b and pseudo, and left out of that pair: 'b3'" in notes
    assert "a: 36 of 36 have relatives, in 12 groups" in notes
    assert divided_families(results) == 0
    assert divided_families(run(hairpins, **QUICK, relatives="ignore")) > 0


def test_a_hairpin_study_can_gain_a_feature_set(run, hairpins):
    first = run(hairpins, **QUICK)
    before, sets = without_timings(first.rows), {"fast": "fast", "energy": ["mfe", "length"]}
    rows = run(hairpins, **QUICK, feature_sets=sets, out=first.folder).rows
    pd.testing.assert_frame_equal(without_timings(rows.query("feature_set == 'fast'")), before)
    fresh = run(hairpins, **QUICK, feature_sets=sets).rows
    pd.testing.assert_frame_equal(without_timings(rows), without_timings(fresh))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Positives need negatives"),
        ("--negatives colshuf --label x", "leave out label"),
        ("--negatives x.csv", "all sets as FASTA"),
    ],
)
def test_a_fasta_study_that_cannot_work(cli, hairpins, options, message):
    status, _, err = cli("run", "a.fa.gz", *options.split())
    assert status == 2
    assert message in err


def test_nothing_is_folded_for_a_dry_run_or_a_refused_folder(cli, hairpins, tmp_path):
    assert cli("run", hairpins, "--models", "tree", "--dry-run")[0] == 0
    assert "not a run folder" in cli("run", hairpins, "--models", "tree", "--out", tmp_path)[2]
    assert not (tmp_path / "cache").exists()


def test_new_hairpins_are_scored_repeats_included(cli, hairpins, tmp_path):
    assert (
        cli(
            "run",
            "a.fa.gz",
            "--negatives",
            "pseudo.fa.gz",
            "--feature-sets",
            "fast",
            "--models",
            "lasso",
            "--repeats",
            1,
            "--inner-folds",
            3,
            "--no-report",
            "--out",
            "out",
        )[0]
        == 0
    )
    (tmp_path / "new.fa").write_text(
        ">rich\n" + "GGCGAGGCUG" * 5 + "\n>poor\n" + "AUUAAUCAUU" * 5 + "\n>again\n" + "ggcgaggctg" * 5
    )
    assert cli("predict", "out", "new.fa", "scores.csv")[0] == 0
    scores = pd.read_csv("scores.csv", index_col="sample")
    assert scores["predicted"].to_dict() == {"rich": 1, "poor": 0, "again": 1}
