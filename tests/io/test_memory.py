"""Arrays and frames from Python, and `load`."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gpubench import load
from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import GENOTYPE_WRITERS, random_herd, write_bed

FRAME = pd.DataFrame({"x": [0.5, np.nan, 2.5], "z": pd.array([7, 8, None], "Int64")}, index=["a", "b", "c"])


@pytest.mark.parametrize(
    "array",
    [
        np.array([[0, 2], [-1, 1]], np.int8),
        np.array([[0, 2], [np.nan, 1]], np.float32),
        np.ma.masked_equal([[0, 2], [7, 1]], 7),
        [[0, 2], [None, 1]],
        [["AA", "BB"], ["--", "AB"]],
        SimpleNamespace(__cuda_array_interface__={}, get=lambda: np.array([[0, 2], [-9, 1]])),
    ],
)
def test_arrays_of_genotypes(array):
    dataset = read_labelled(Source(), array, [True, False])
    assert (dataset.name, dataset.samples.tolist(), dataset.is_genotypes) == ("data", ["1", "2"], True)
    assert (dataset.values.tolist(), dataset.labels.tolist()) == ([[0, 2], [-1, 1]], [True, False])


def test_floats_are_kept_exactly(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 20, (50, 4)).astype(np.float32)
    np.save(tmp_path / "x.npy", values)
    np.testing.assert_array_equal(read(Source(data=tmp_path / "x.npy")).values, values.astype(float), strict=True)


@given(arrays(float, (4, 3), elements=st.floats(allow_infinity=False) | st.integers(-3, 3)))
def test_numbers_read_as_their_text_does(values):
    source = Source(kind="continuous")
    as_text = np.vectorize(lambda value: repr(float(value)))(values)
    for data in (values, as_text, pd.DataFrame(values).set_axis(["p", "q", "r"], axis=1).assign(id=list("abcd"))):
        found = read(source, data)
        kept = ["pqr".index(name) for name in found.features] if isinstance(data, pd.DataFrame) else range(3)
        np.testing.assert_array_equal(found.values, values[:, kept])


def test_a_fraction_can_be_a_gap_an_id_or_the_subject_of_a_message():
    table = pd.DataFrame({"id": [1.5, 2.25], "x": [-99.9, 0.125]})
    dataset = read(Source(gap="-99.9"), table)
    assert dataset.samples.tolist() == ["1.5", "2.25"]
    np.testing.assert_array_equal(dataset.values, [[np.nan], [0.125]])
    with pytest.raises(InputError, match=r"row 2, column 'x' holds '0\.125'"):
        read(Source(gap="-99.9", kind="genotypes"), table)
    turned = read(Source(samples_in="columns"), pd.DataFrame({"marker": ["m", "n"], "a": [0.5, 3], "b": [7, 1.25]}))
    assert (turned.samples.tolist(), turned.values.tolist()) == (["a", "b"], [[0.5, 3], [7, 1.25]])


def test_a_series_joins_on_its_index():
    dataset = read_labelled(Source(), FRAME, pd.Series({"c": "case", "a": "control"}))
    assert (dataset.samples.tolist(), dataset.labels.tolist()) == (["a", "c"], [False, True])
    np.testing.assert_array_equal(dataset.values, [[0.5, 7], [2.5, np.nan]])


def test_a_reordered_series_joins_a_frame_with_the_default_index():
    dataset = read_labelled(Source(), FRAME.reset_index(drop=True), pd.Series([1, 0, 0]).sort_values())
    assert dataset.labels.tolist() == [True, False, False]


@pytest.mark.parametrize("index", [[0, 1, 2], [2, 0, 1], [10, 30, 20]])
@pytest.mark.parametrize("ids", [{}, {"id": ["1", "2", "0"]}])
def test_a_column_passed_as_labels_stays_in_line_and_is_no_feature(index, ids):
    frame = FRAME.assign(sick=[1, 0, 0], **ids).set_axis(index)
    dataset = read_labelled(Source(), frame, frame["sick"])
    assert (dataset.features.tolist(), dataset.labels.tolist()) == (["x", "z"], [True, False, False])


def test_a_stacked_frame_with_a_repeating_index():
    frame = pd.concat([FRAME.reset_index(drop=True).assign(sick=sick) for sick in (0, 1)])
    with pytest.raises(InputError, match=r"repeats the sample id '0'.*reset_index"):
        read_labelled(Source(), frame, frame["sick"])
    frame["sample"] = list("abcdef")
    assert read_labelled(Source(), frame, frame["sick"]).labels.tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (FRAME, [0, 1], "2 labels for 3 samples"),
        (FRAME, np.eye(3), r"labels has the shape \(3, 3\)"),
        (FRAME.assign(x=[1, np.inf, 2]), [0, 1, 0], "row 2, column 'x' holds 'inf'"),
        (FRAME.iloc[:0], [], "0 rows"),
        (np.zeros(3), [0, 1, 0], r"shape \(3,\)"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (None, [0, 1], "name a file or pass a table"),
    ],
)
def test_bad_input_from_python(data, labels, message):
    with pytest.raises(InputError, match=message):
        read_labelled(Source(), data, labels)


def test_labels_inside_an_npz(tmp_path):
    np.savez(tmp_path / "x.npz", X=[[0.5], [1.5]], y=[0, 1])
    assert read_labelled(Source(data=tmp_path / "x.npz", label="y")).labels.tolist() == [False, True]


def test_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "x.npz", X=np.array([[{}, 1]], dtype=object))
    with pytest.raises(InputError, match=r"x\.npz .*pickle"):
        read(Source(data=tmp_path / "x.npz"))


def test_load_gives_ids_gaps_and_alleles(tmp_path):
    frame = load(write_bed(tmp_path, herd := random_herd()), region="19:1-2000")
    expected = pd.DataFrame(herd.calls[:, :2], pd.Index(herd.samples, name="sample"), ["snp0", "snp1"], dtype="Int8")
    pd.testing.assert_frame_equal(frame, expected.mask(expected == -1))
    assert frame.attrs["alleles"] == {"snp0": ("G", "A"), "snp1": ("G", "A")}


def test_load_on_cuda_without_cudf_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cudf", None)
    with pytest.raises(InputError, match="extra cuda12 or cuda13"):
        load(write_bed(tmp_path, random_herd()), device="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("form", ["bed", "csv", "parquet"])
def test_cudf_frames_hold_the_same(tmp_path, form):
    cudf = pytest.importorskip("cudf")
    path = GENOTYPE_WRITERS[form](tmp_path, herd := random_herd())
    frame = load(path, device="cuda")
    assert isinstance(frame, cudf.DataFrame)
    assert frame.attrs == load(path).attrs
    dataset = read_labelled(Source(), frame, cudf.Series(np.arange(len(frame)) % 2))
    assert (dataset.samples.tolist(), dataset.values.tolist()) == (herd.samples, herd.calls.tolist())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=path.name):
        load(path, device="cuda")


def test_labels_that_are_only_numbered_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"only counts its rows.* pass labels\.to_numpy\(\)"):
        read_labelled(Source(), FRAME, pd.Series([0, 1, 1]))
