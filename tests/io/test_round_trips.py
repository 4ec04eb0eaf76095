"""Random data, written in each format and read back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gpubench import load
from gpubench.io import Source, read, read_labelled, save
from gpubench.io.dataset import Dataset
from gpubench.io.export import convert
from tests.io.writers import GENOTYPE_WRITERS, TABLE_WRITERS, Herd, counts_of_g, write_rows

shapes = array_shapes(min_dims=2, max_dims=2, max_side=9)
calls = arrays(np.int8, shapes, elements=st.integers(-1, 2))
fractions = st.floats(-1e12, 1e12).map(lambda value: float(f"{value:.12g}"))
measurements = arrays(np.float64, shapes, elements=fractions | st.sampled_from([np.nan, -9.0]))
awkward_names = st.lists(
    st.text("=+-@'\",; \n07aéЖ鹃", min_size=1, max_size=5).filter(lambda name: name == name.strip()),
    min_size=3,
    max_size=6,
    unique=True,
)
few = settings(max_examples=12)


def measurement_rows(values, spell=float):
    values[0, :] = 0.5  # so that no column passes for calls or for row numbers
    cells = [["" if np.isnan(value) else spell(value) for value in row] for row in values.tolist()]
    return [["id", *(f"x{j}" for j in range(values.shape[1]))], *([f"s{i}", *row] for i, row in enumerate(cells))]


@pytest.mark.parametrize("form", GENOTYPE_WRITERS)
@few
@given(calls=calls)
def test_genotypes_come_back(tmp_path_factory, form, calls):
    herd = Herd(calls)
    dataset = read(Source(data=GENOTYPE_WRITERS[form](tmp_path_factory.mktemp("herd"), herd)))
    assert (dataset.name, dataset.samples.tolist(), dataset.features.tolist()) == ("herd", herd.samples, herd.variants)
    assert dataset.values.dtype == np.int8
    np.testing.assert_array_equal(counts_of_g(dataset), calls)


@pytest.mark.parametrize("form", TABLE_WRITERS)
@few
@given(values=measurements)
def test_measurements_come_back_exactly(tmp_path_factory, form, values):
    path = TABLE_WRITERS[form](tmp_path_factory.mktemp("table"), measurement_rows(values))
    np.testing.assert_array_equal(read(Source(data=path)).values, values, strict=True)


@given(values=measurements)
def test_decimal_commas_come_back_exactly(tmp_path_factory, values):
    rows = measurement_rows(values, lambda value: repr(value).replace(".", ","))
    path = write_rows(tmp_path_factory.mktemp("table") / "table.csv", rows, ";")
    np.testing.assert_array_equal(read(Source(data=path)).values, values, strict=True)


@given(names=awkward_names, genotypes=st.booleans())
def test_what_convert_writes_reads_back_the_same(tmp_path_factory, names, genotypes):
    folder, generator = tmp_path_factory.mktemp("convert"), np.random.default_rng(0)
    shape = (len(names), len(names))
    values = generator.integers(-1, 3, shape, np.int8) if genotypes else generator.normal(size=shape) / 3
    save(Dataset("x", np.array(names), np.char.add(names, "1"), values), folder / "x.dataset")
    written = convert(Source(data=folder / "x.dataset"), folder / "x.csv")
    again = read(Source(data=folder / "x.csv"))
    assert (again.samples.tolist(), again.features.tolist()) == (names, written.features.tolist())
    np.testing.assert_array_equal(again.values, values, strict=True)


@few
@given(calls=calls)
def test_a_loaded_frame_is_taken_back(tmp_path_factory, calls):
    herd = Herd(np.vstack([calls, calls]))
    frame = load(GENOTYPE_WRITERS["bed"](tmp_path_factory.mktemp("herd"), herd))
    dataset = read_labelled(Source(), frame, np.arange(len(frame)) % 2)
    assert dataset.samples.tolist() == herd.samples
    assert dataset.alleles.tolist() == [["G", "A"]] * calls.shape[1]
    np.testing.assert_array_equal(dataset.values, herd.calls, strict=True)


def test_a_saved_dataset_comes_back_whole(tmp_path):
    dataset = Dataset(
        name="simulated herd",
        samples=np.array(["007", "7", "é"]),
        features=np.array(["status"]),
        values=np.array([[0], [-1], [2]], np.int8),
        alleles=np.array([["G", "A"]]),
        labels=np.array([True, False, False]),
        classes=("none", "NA"),
        groups=np.array(["a", "a", "b"]),
        is_test=np.array([False, True, False]),
        notes=("Dropped one.",),
    )
    save(dataset, tmp_path / "run.dataset")
    for reader in (read, read_labelled):
        np.testing.assert_equal(vars(reader(Source(data=tmp_path / "run.dataset"))), vars(dataset))
