"""No id, row number or phenotype becomes a feature."""

import numpy as np
import pandas as pd
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled

ROWS = 20
generator = np.random.default_rng(0)
MEASURED = pd.DataFrame(generator.normal(size=(ROWS, 3)), columns=["x1", "x2", "x3"])
CALLED = pd.DataFrame(generator.integers(0, 3, (ROWS, 3)), columns=["x1", "x2", "x3"])
TAGS = generator.permutation(9000)[:ROWS]


def read_with(tmp_path, frame, name, values, position=0, **settings):
    frame = frame.copy()
    frame.insert(position, name, values)
    frame.to_csv(tmp_path / "table.csv", index=False)
    return read(Source(data=tmp_path / "table.csv", **settings))


@pytest.mark.parametrize("frame", [MEASURED, CALLED])
@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("X", range(1, ROWS + 1)),
        ("n", generator.permutation(ROWS)),
        ("Unnamed: 0", TAGS),
        ("Animal ID", TAGS),
        ("earTagID", TAGS),
        ("herd_id", TAGS % 3),
        ("CLASS", TAGS % 2),
        ("Phenotype", TAGS % 2 + 1),
        ("fold", TAGS % 5),
        ("born", ["2020-01-31"] * ROWS),
        ("remarks", ["checked", ""] * (ROWS // 2)),
    ],
)
def test_it_is_no_feature(tmp_path, frame, position, name, values):
    dataset = read_with(tmp_path, frame, name, values, position)
    np.testing.assert_array_equal(dataset.values, frame)
    assert dataset.samples.tolist() == list(map(str, values)) or name in dataset.notes[0]


@pytest.mark.parametrize("frame", [MEASURED, CALLED])
@pytest.mark.parametrize(("values", "position"), [(TAGS, 0), (np.sort(TAGS), 2)])
def test_numbers_that_may_be_ids_need_a_decision(tmp_path, frame, values, position):
    with pytest.raises(InputError, match=r"'tag'.*--id.*--kind continuous"):
        read_with(tmp_path, frame, "tag", values, position)
    assert read_with(tmp_path, frame, "tag", values, position, id="tag").samples.tolist() == list(map(str, values))
    assert "tag" in read_with(tmp_path, frame, "tag", values, position, kind="continuous").features


def test_sex_is_no_marker_but_may_be_a_measurement(tmp_path):
    assert "sex" not in read_with(tmp_path, CALLED, "sex", TAGS % 2 + 1).features
    assert "sex" in read_with(tmp_path, MEASURED, "sex", TAGS % 2 + 1).features


@pytest.mark.parametrize("name", ["NO", "index", "lipid"])
def test_measurements_with_a_name_like_an_ids_stay(tmp_path, name):
    assert name in read_with(tmp_path, MEASURED, name, TAGS / 7).features


def test_plinks_columns_in_a_csv(read_text):
    dataset = read_text("FID,IID,PAT,MAT,SEX,PHENOTYPE,s1\n0,a,0,0,1,2,0\n0,b,0,0,2,1,2\n")
    assert (dataset.samples.tolist(), dataset.features.tolist()) == (["a", "b"], ["s1"])


def test_the_labels_under_another_name_are_refused():
    frame = MEASURED.assign(albino=TAGS % 2 + 1)
    with pytest.raises(InputError, match="'albino' is a copy of the labels"):
        read_labelled(Source(), frame, TAGS % 2)
    assert "albino" in read_labelled(Source(kind="continuous"), frame, TAGS % 2).features
