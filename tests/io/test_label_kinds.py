"""Two classes, many classes or a trait: what a column of labels is taken for."""

import numpy as np
import pandas as pd
import pytest

from gpubench import InputError
from gpubench.io import Source, describe, read_labelled
from gpubench.io.reading import read_each_label
from tests.support import continuous, frame

VALUES = continuous(60, 3)[0]
TRAIT = np.random.default_rng(1).normal(20, 4, 60).round(2)


@pytest.fixture
def read(tmp_path):
    def read(labels, csv=(), **settings):
        frame(VALUES, y=np.resize(np.array(labels, object), 60)).to_csv(tmp_path / "t.csv", index=False, **dict(csv))
        return read_labelled(Source(data=tmp_path / "t.csv", label="y", **settings))

    return read


def spoilt(*words):
    return [*words, *TRAIT[len(words) :]]


def test_words_are_classes_however_they_are_spelt(read):
    data = read(["Jersey", " angus", "Holstein", "JERSEY", "NA", "unknown"])
    assert (data.classes, data.labels[:4].tolist(), len(data.labels)) == (
        ("angus", "Holstein", "Jersey"),
        [2, 0, 1, 2],
        40,
    )
    assert "3 classes of 10 to 20 samples" in describe(data)
    assert read(["a", "b", "c"], positive="b").labels[:3].tolist() == [False, True, False]


def test_many_numbers_are_a_trait(read):
    assert np.array_equal((data := read(TRAIT)).labels, TRAIT)
    assert "the task is regression" in describe(data)
    assert read(np.arange(150, 175)).classes == ()
    assert np.array_equal(read([f"{own:.2f}".replace(".", ",") for own in TRAIT], {"sep": ";"}).labels, TRAIT)


@pytest.mark.parametrize("labels", [range(1, 10), [0, 1, 2], range(1, 27), [0.5, 1, 1.5]])
def test_where_it_could_be_either_the_user_says(read, labels):
    with pytest.raises(InputError, match="--task multiclass or --task regression"):
        read(labels)
    assert read(labels, task="regression").labels[:3].tolist() == list(labels)[:3]
    assert read(labels, task="multiclass").labels[: len(labels)].tolist() == list(range(len(labels)))


@pytest.mark.parametrize("code", ["", "NA", ".", "-9", "-999.0", "9999", "missing"])
def test_codes_for_no_value_are_never_values(read, code):
    assert np.array_equal(read(spoilt(code)).labels, TRAIT[1:])


def test_but_minus_nine_can_be_a_temperature(read):
    assert read(np.arange(-15, 15)).labels[6] == -9
    assert -9 not in read([-9, -9, -9, *(TRAIT[3:] - 25)]).labels


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        (spoilt(1.5, "12 kg"), {}, r"holds '12 kg' for sample 's1', which is text.*--unlabelled"),
        (spoilt("<0.5"), {}, r"holds '<0.5' for sample 's0'"),
        (spoilt("-Inf"), {}, r"holds '-Inf' for sample 's0', which is infinite"),
        (spoilt("1e999"), {}, "no finite number"),
        (spoilt("1e200"), {}, "its range must lie between"),
        (spoilt("1,234"), {}, "a fraction or thousands"),
        ([2.5], {}, "is constant: every sample has 2.5"),
        ([7], {"task": "regression"}, "is constant"),
        (["a", "b"], {"task": "multiclass"}, "too few classes"),
        (["a", "b", "c"], {"task": "binary"}, "--positive"),
        (3 * VALUES[:, 1] + 2, {}, "'m1' is a copy of the labels"),
    ],
)
def test_a_fault_is_named(read, labels, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(labels, **settings)


def test_text_can_be_declared_no_value(read):
    assert len(read(spoilt("dead", "<0.5"), unlabelled="dead,<0.5").labels) == 58


def test_several_columns_are_no_features_of_each_other_and_a_name_may_have_a_comma():
    table = frame(VALUES, a=TRAIT, b=np.where(np.arange(60) < 5, np.nan, TRAIT[::-1]))
    for source, labels in ((Source(label="a, b"), None), (Source(), table[["a", "b"]])):
        found = read_each_label(source, table, labels, None)
        assert {name: own.values.shape for name, own in found.items()} == {"a": (60, 3), "b": (55, 3)}
    assert list(
        read_each_label(Source(label="kg, dry"), table.rename(columns={"a": "kg, dry"}).fillna(0), None, None)
    ) == ["kg, dry"]
    with pytest.raises(InputError, match="no column 'c'"):
        read_each_label(Source(label="a,c"), table, None, None)


def test_a_subtype_that_names_the_class_is_no_feature():
    table = frame(VALUES, y=np.resize(list("aabbcc"), 60), town=pd.Categorical(np.resize(list("uvwxyz"), 60)))
    assert read_labelled(Source(label="y"), table).features.tolist() == ["m0", "m1", "m2"]
