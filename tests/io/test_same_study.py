"""The form of the input does not reach a study's results."""

import numpy as np
import pandas as pd
import pytest

import gpubench
from tests.io.writers import GENOTYPE_WRITERS, Herd, random_herd, run_tool, write_bed, write_rows, write_vcf

STUDY = {"models": "knn,naive-bayes", "engine": "sklearn", "noise": [0, 0.1], "repeats": 2, "inner_folds": 2}


def scores(out, data, **settings):
    results = gpubench.run(data, out=out, quiet=True, threads=1, **STUDY, **settings)
    assert set(results.rows["status"]) == {"ok"}
    return results.predictions[["model", "noise", "repeat", "sample", "label", "score"]]


@pytest.fixture(scope="module")
def herd():
    return random_herd(samples=80, variants=40, gaps=0.01)


@pytest.fixture(scope="module")
def expected(tmp_path_factory, herd):
    folder = tmp_path_factory.mktemp("expected")
    return scores(folder / "run", write_bed(folder, herd), carriers_of="snp0")


@pytest.mark.parametrize("form", ["ped", "raw", "vcf", "long report", "base pairs", "samples in columns"])
def test_each_format_gives_the_same_scores(tmp_path, herd, expected, form):
    found = scores(tmp_path / "run", GENOTYPE_WRITERS[form](tmp_path, herd), carriers_of="snp0")
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_the_alleles_that_plink_flips_change_no_score(tmp_path, herd, expected):
    run_tool(tmp_path, "plink1.9", "--vcf", write_vcf(tmp_path, herd), "--recode", "A")
    assert {counted for counted, _ in gpubench.load(tmp_path / "plink.raw").attrs["alleles"].values()} == {"A", "G"}
    found = scores(tmp_path / "run", tmp_path / "plink.raw", carriers_of="snp0")
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize("words", [("1", "2", "-9"), (" Control", "CASE ", "NA")])
def test_the_coding_and_order_of_labels_change_no_score(tmp_path, herd, words):
    def scores_with(name, words, order):
        rows = [[sample, words[min(call, 1)]] for sample, call in zip(herd.samples, herd.calls[:, 0], strict=True)]
        labels = write_rows(tmp_path / f"{name}.csv", [["id", "sick"], *rows[::order]])
        return scores(tmp_path / name, write_bed(tmp_path, herd), labels=labels, label="sick")

    pd.testing.assert_frame_equal(scores_with("coded", words, -1), scores_with("plain", ("0", "1", ""), 1))


def test_a_copy_a_mirror_and_a_snp_constant_in_training_are_dropped(tmp_path):
    snp, is_test = random_herd(samples=60, variants=1, gaps=0).calls[:, 0], np.arange(60) >= 40
    herd = Herd(np.column_stack([snp, snp, 2 - snp, is_test]))
    rows = [[sample, i % 2, "test" if is_test[i] else "train"] for i, sample in enumerate(herd.samples)]
    labels = write_rows(tmp_path / "labels.csv", [["id", "sick", "part"], *rows])
    settings = {"label": "sick", "split_by": "part", "models": "naive-bayes", "engine": "sklearn"}
    row = gpubench.run(write_bed(tmp_path, herd), labels, out=tmp_path / "run", quiet=True, **settings).rows.iloc[0]
    assert (row["features_kept"], row["features_collinear"], row["features_constant"]) == (1, 2, 1)
