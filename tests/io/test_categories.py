"""Columns of a few words are features, except among genotypes."""

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench import InputError
from gpubench.io import Source, read, read_labelled
from tests.support import frame, genotypes

ROWS = 120
generator = np.random.default_rng(0)
STAGE = generator.choice(["I", "II", "III", "IV"], ROWS)
SICK = np.isin(STAGE, ["II", "IV"]) ^ (generator.random(ROWS) < 0.08)
TABLE = frame(generator.normal(size=(ROWS, 2)), SICK, stage=STAGE)
SMALL = {"models": "lasso", "repeats": 3, "inner_folds": 3, "report": False, "quiet": True}


@pytest.mark.parametrize(
    "words", [["I", "II", "III"], ["yes", "no", "Yes "], ["10-19", "20-29", "30+"], ["AA", "AG"], ["+", "-"]]
)
def test_each_word_is_a_feature_as_pandas_encodes_it(read_text, words):
    column = pd.Series(generator.choice([*words, None], ROWS, p=[0.9 / len(words)] * len(words) + [0.1]))
    dataset = read_text(TABLE.assign(stage=column).to_csv(index=False), label="status")
    expected = pd.get_dummies(column.str.strip().str.lower(), "stage", "=", dtype=float).where(column.notna())
    assert dataset.features.tolist() == ["m0", "m1", *expected]
    np.testing.assert_array_equal(dataset.values[:, 2:], expected)


def test_a_category_dtype_or_the_option_makes_numbers_categories():
    table = TABLE.assign(stage=generator.choice([3, 7, 12], ROWS))
    expected = ["m0", "m1", "stage=12", "stage=3", "stage=7"]
    assert read(Source(), table.astype({"stage": "category"})).features.tolist() == expected
    assert read(Source(categories="stage"), table).features.tolist() == expected
    assert read(Source(), table).features.tolist() == ["m0", "m1", "stage"]


def test_tables_of_words_alone_or_with_a_few_flags():
    votes = pd.DataFrame(generator.choice(["y", "n"], (ROWS, 8))).add_prefix("vote")
    assert len(read(Source(), votes).features) == 16
    assert (
        "stage=iv" in read(Source(), pd.DataFrame({"smokes": SICK * 1, "drinks": ~SICK * 1, "stage": STAGE})).features
    )


@pytest.mark.parametrize("recode", [lambda calls: calls, np.sign, lambda calls: calls - 1, lambda calls: 0.9 * calls])
def test_words_stay_out_among_markers(recode):
    dataset = read(Source(), frame(recode(genotypes(ROWS, 30)[0]), breed=STAGE, coat=pd.Categorical(STAGE)))
    assert len(dataset.features) == 30
    assert "'breed', 'coat'" in dataset.notes[0]


def test_outcomes_in_words_stay_out():
    words = np.where(SICK, "sick", "well")
    table = TABLE.assign(carrier=words[::-1], diagnosis=words[::-1], subtype=np.char.add(words, STAGE))
    dataset = read_labelled(Source(label="status"), table)
    assert dataset.categories == ("stage",)
    assert "'subtype'" in dataset.notes[-1]
    assert "subtype" in read_labelled(Source(label="status", categories="subtype"), table).categories


def test_a_study_learns_from_words_and_predicts_for_rows_that_lack_some(tmp_path):
    results = gpubench.run(TABLE, label="status", feature_sets={"own": ["stage"]}, **SMALL, out=tmp_path / "run")
    assert results.rows["balanced_accuracy"].mean() > 0.85
    whole = gpubench.predict(results, TABLE, quiet=True)["score"]
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    assert gpubench.predict(results, gpubench.load(tmp_path / "table.csv"), quiet=True)["score"].equals(whole)
    for rows in ([0], [5, 6]):
        assert gpubench.predict(results, TABLE.iloc[rows], quiet=True)["score"].tolist() == whole[rows].tolist()
    assert gpubench.predict(results, TABLE.assign(stage="V"), quiet=True)["score"].nunique() == 1
    with pytest.raises(InputError, match="no column 'stage'"):
        gpubench.predict(results, TABLE.drop(columns="stage"), quiet=True)


def test_a_new_sample_may_have_a_gap_for_a_word(tmp_path):
    results = gpubench.run(TABLE, label="status", **SMALL, out=tmp_path / "run")
    blank = TABLE.assign(stage=[None, *STAGE[1:]])
    alone, in_company = (gpubench.predict(results, own, quiet=True)["score"][0] for own in (blank[:1], blank))
    assert alone == in_company


def test_a_word_that_only_test_rows_have_changes_no_other_score(tmp_path):
    table = TABLE.assign(part=np.where(np.arange(ROWS) < 90, "train", "test"))
    other = table.assign(stage=[*STAGE[:-2], "V", "V"])
    first, second = (
        gpubench.run(own, label="status", split_by="part", **SMALL, out=tmp_path / name).predictions
        for name, own in (("first", table), ("second", other))
    )
    untouched = ~first["sample"].isin(TABLE["sample"][-2:])
    assert first["score"][untouched].equals(second["score"][untouched])


def test_files_of_positives_and_negatives_may_have_different_words(tmp_path):
    table = TABLE.drop(columns="status")
    table[STAGE == "I"].to_csv(tmp_path / "a.csv", index=False)
    table[STAGE != "I"].to_csv(tmp_path / "b.csv", index=False)
    results = gpubench.run(positives=[tmp_path / "a.csv"], negatives=[tmp_path / "b.csv"], **SMALL, out=tmp_path / "r")
    assert (results.info["inputs"][0]["features"], results.rows["accuracy"].min()) == (6, 1)
