"""Extreme values, settings past what the data allows, and whose ids a sample has."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubench
from gpubench import InputError
from gpubench.io import Source, read, read_labelled
from gpubench.learners import LEARNERS
from tests.io.test_layouts import CASES
from tests.support import continuous, frame, genotypes, prepare

MODELS = {name: {"trees": 20} if name == "forest" else {} for name in LEARNERS} | {"mlp": {"steps": 5}}
MODELS |= {"raw knn": {"algorithm": "knn", "scale": False}}
HAIRPINS = ["GGGGAAAACCCCAUAUGC", "GCGCGCUUUUGCGCGCAA", "AUAUGGGAAACCCAUAUA", "CCGGAUUUUUAUCCGGAA"]


@pytest.mark.parametrize("factor", [1e-200, 1e300])
@pytest.mark.parametrize("columns", [slice(1), slice(None)], ids=["one column", "all"])
def test_extreme_units_give_the_result_of_ordinary_ones(run, factor, columns):
    values, labels = continuous(150, 4)
    study = {"models": MODELS, "repeats": 1, "feature_sets": "all,low-variance", "kind": "continuous"}
    expected = run(values, labels, **study).predictions
    values[:, columns] *= factor
    np.testing.assert_allclose(run(values, labels, **study).predictions["score"], expected["score"], atol=5e-3)


def test_one_absurd_value_fails_no_fit(run):
    values, labels = continuous(150, 4)
    values[7, 3] = 1e300
    assert set(run(values, labels, models=MODELS, repeats=6).rows["status"]) == {"ok"}


@given(st.lists(st.integers(-300, 300), min_size=3, max_size=3))
def test_preparation_keeps_every_column_within_float32(exponents):
    values = continuous(30, 3)[0]
    prepared, _ = prepare(values * 10.0 ** np.array(exponents), 20, 0.95, 0.99)
    assert np.all(np.abs(np.log10(prepared[:20].std(axis=0))) < 16)
    np.testing.assert_allclose(prepared / prepared[0], values / values[0])


@pytest.mark.parametrize("engine", ["batched", "sklearn"])
def test_unscaled_naive_bayes_is_not_swamped_by_its_smoothing(run, engine):
    study = {"label": "status", "models": "naive-bayes", "engine": engine, "threads": 1}
    raw, scaled = (
        run(CASES / "nb-unscaled-smoothing" / "nb.csv", **study, set=f"naive-bayes.scale={scale}").rows["accuracy"]
        for scale in ("false", "true")
    )
    assert raw.equals(scaled)
    assert raw.mean() > 0.95


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("knn.k=500", "a fit on data has 84 rows, so its limit is 84"),
        ("knn.k=1,60", "its limit is 56"),
        ("tree.min_leaf=43", "its limit is 42"),
        ("forest.mtry=17", "there are 16 features"),
        ("forest.relative_mtry=5", "its limit is 4"),
        ("forest.relative_mtry=1e308", "below 1e\\+30"),
        ("svm-radial.gamma=1e-320", "1e-30 at least"),
    ],
)
def test_a_setting_past_its_limit_is_refused(run, setting, limit):
    with pytest.raises(InputError, match=limit):
        run(*continuous(120, 16), models=setting.partition(".")[0], set=setting)


def test_the_default_grid_has_no_more_neighbours_than_rows(run):
    assert '{"k": 25}' not in set(run(*continuous(30, 3), models="knn", repeats=1).tuning["params"])


@pytest.mark.parametrize("calls_left", [0, 20])
def test_failed_markers_drop_no_sample_from_a_study_or_a_prediction(run, calls_left):
    calls, labels = genotypes(100, 40)
    failed = calls.copy()
    failed[calls_left:, 5:8] = failed[99, 10:20] = -1
    results = run(failed, labels, models="tree", repeats=1)
    assert results.info["qc"]["samples_dropped"] == {"data": ["100"]}
    assert results.rows["features_low_call_rate"].tolist() == [3]
    for study in (results, run(calls, labels, models="tree", repeats=1)):
        assert gpubench.predict(study, failed, quiet=True)["score"].isna().tolist() == [False] * 99 + [True]


def test_a_frames_or_series_index_is_its_ids():
    values, labels = continuous(10, 3)
    table = pd.DataFrame(values).add_prefix("x")
    assert read(Source(), table.loc[0:2]).samples.tolist() == ["0", "1", "2"]
    assert read(Source(), table.loc[1:3]).samples.tolist() == ["1", "2", "3"]
    for index in (range(10), list("abcdefghij")):
        assert read_labelled(Source(), values, pd.Series(labels, index)).samples.tolist() == list(map(str, index))
    assert read_labelled(Source(), table, pd.Series(labels)[::-1]).labels.tolist() == labels.tolist()
    levels = pd.MultiIndex.from_product([["a", "b"], range(5)])
    assert read(Source(), table.set_axis(levels)).samples[6] == "b_1"


def test_a_series_that_only_counts_rows_is_not_matched_to_a_files_ids(tmp_path):
    values, labels = continuous(10, 3)
    frame(values).assign(sample=range(1, 11)).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match="to_numpy"):
        read_labelled(Source(data=tmp_path / "table.csv"), labels=pd.Series(labels))


def test_an_audit_names_a_frames_own_rows(tmp_path):
    values = pd.DataFrame({"x": np.linspace(-1, 1, 60) ** 3 + np.repeat([-1, 1], 30)})
    labels = (values["x"] > 0) ^ (values.index == 7)
    found = gpubench.audit(values, labels.rename("y"), models="lasso", quiet=True, out=tmp_path / "audit")
    assert found.samples["sample"].iloc[0] == "7"


def test_three_classes_named_phenotype_are_three_unless_the_file_is_plinks():
    table = frame(continuous(9, 2)[0], phenotype=[0, 1, 2] * 3)
    with pytest.raises(InputError, match=r"3 values.*--unlabelled 0"):
        read_labelled(Source(label="phenotype"), table)
    assert len(read_labelled(Source(label="phenotype", positive=2), table).samples) == 9
    assert (
        len(read_labelled(Source(label="phenotype"), table.rename(columns={"sample": "IID"}).assign(FID=1)).samples)
        == 6
    )


@pytest.mark.parametrize(
    ("positive", "expected"), [("hom,het", [1, 1, 0, 0]), (["HET", "a, b"], [0, 1, 0, 1]), ("a, b", [0, 0, 0, 1])]
)
def test_several_values_may_be_positive(run, positive, expected):
    table = frame(continuous(100, 2)[0], y=["hom", "het", "ref", "a, b", "unknown"] * 20)
    results = run(table, label="y", positive=positive, models="tree", repeats=1)
    again = read_labelled(Source(data=next((results.folder / "data").glob("*.dataset"))))
    assert again.labels.tolist() == expected * 20
    assert len(gpubench.predict(results, table, ignore="y", quiet=True)) == 100


def test_overlong_hairpins_are_left_out_by_name_and_get_no_score(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path))
    records = [
        f">h{n}\n{first}{second}\n" for n, (first, second) in enumerate((a, b) for a in HAIRPINS for b in HAIRPINS)
    ]
    (tmp_path / "in.fa").write_text("".join([*records[:2], f">long\n{'ACGU' * 600}\n", *records[2:]]))
    study = "--negatives colshuf --models tree --repeats 1 --shuffles 2 --relatives ignore --no-report --out run"
    for command in (f"run in.fa {study}", "features in.fa out.csv --shuffles 2", "predict run in.fa scores.csv"):
        status, *said = cli(*command.split())
        assert status == 0
        assert "Left out 1 record over the limit of 1,000 nt: 'long'." in "".join(said)
    assert pd.read_csv("scores.csv").set_index("sample")["score"].isna().loc[lambda own: own].index.tolist() == ["long"]


def test_predict_refuses_another_coding_until_told_what_it_means(run):
    folder = CASES / "predict-other-coding"
    results = run(folder / "minus101.csv", labels=folder / "labels.csv", label="status", models="lasso", repeats=1)
    with pytest.raises(InputError, match="is coded 0, 1, 2, and the study learnt from -1, 0, 1"):
        gpubench.predict(results, folder / "calls012.csv", quiet=True)
    found = gpubench.predict(results, folder / "calls012.csv", codes="0=-1,1=0,2=1", quiet=True)
    assert found.equals(gpubench.predict(results, folder / "minus101.csv", quiet=True))


def test_predict_reads_with_the_studys_codes(run):
    calls, labels = genotypes(100, 12)
    table = frame(np.array([0, 2, 1])[calls])
    results = run(table, labels, codes="0=0,2=1,1=2", models="tree", repeats=1)
    assert (gpubench.predict(results, table, quiet=True)["predicted"] == labels).mean() > 0.95


def test_predict_refuses_a_batch_in_other_units_but_not_one_outlier(run):
    values, labels = continuous(100, 4)
    results = run(values + 5, labels, models="tree", repeats=1)
    with pytest.raises(InputError, match="'column2' far outside"):
        gpubench.predict(results, (values + 5) * [1, 1000, 1, 1], quiet=True)
    assert len(gpubench.predict(results, (values[:1] + 5) * [1, 1000, 1, 1], quiet=True)) == 1


def test_predict_matches_records_at_one_position_by_their_alleles(run):
    folder = CASES / "predict-split-multiallelic"
    results = run(folder / "split.vcf", labels=folder / "labels.csv", label="status", models="svm-linear", repeats=1)
    found, expected = (
        gpubench.predict(results, folder / name, quiet=True) for name in ("split_swapped.vcf", "split.vcf")
    )
    assert found.equals(expected)
