import numpy as np
import pandas as pd
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, describe, read_labelled
from tests.io.writers import GENOTYPE_WRITERS, Herd, random_herd, write_bed, write_workbook


@pytest.fixture
def with_labels(tmp_path):
    """Read four samples with a labels file that holds this text."""
    herd = random_herd(samples=4, gaps=0)
    herd.samples = ["007", "7", "8", "9"]

    def read_it(text, **settings):
        (tmp_path / "labels.csv").write_text(text)
        source = Source(data=write_bed(tmp_path, herd), labels=tmp_path / "labels.csv", **{"label": "y"} | settings)
        return read_labelled(source)

    return read_it


def column(*labels):
    return "id,y\n" + "".join(f"{name},{y}\n" for name, y in zip(("007", 7, 8, 9), labels, strict=True))


def labels_of(dataset):
    return dict(zip(dataset.samples.tolist(), dataset.labels.tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("FID,IID,y\n0,9,0\n0,7,0\n0,007,1\n0,55,1\n", {}),
        ("y;tag\n0;9\n0;7\n1;007\n", {}),
        (",y,tag\n7,0,9\n8,0,7\n9,1,007\n", {}),
        ("id,y,tag\n7,0,9\n8,0,7\n9,1,007\n", {"id": "tag"}),
        ("id,y\n9,0\n9,0.0\n7,0\n007,1\n8,\n", {}),
        ("Exported,today\nid,y\n9,0\n7,0\n007,1\n", {}),
        ("0 9 1\n0 7 1\n0 007 2\n0 8 -9\n", {"label": "column3"}),
    ],
)
def test_labels_join_on_the_id_as_text(with_labels, text, settings):
    dataset = with_labels(text, **settings)
    assert labels_of(dataset) == {"007": True, "7": False, "9": False}
    assert "Dropped 1 sample with no label ('8')." in dataset.notes


@pytest.mark.parametrize(
    ("labels", "settings", "positive"),
    [
        (("1", "0", "NA", ""), {}, "1"),
        (("1.0", "0.0", "NaN", "-9"), {}, "1"),
        (("2", "1", "0", "-9"), {}, "2"),
        (("2", "1", "0", "-9"), {"positive": 2}, "2"),
        (("2", "1", "0", "0"), {"unlabelled": 0}, "2"),
        (("1", "-1", "", ""), {}, "1"),
        ((" Case ", "CONTROL", ".", "?"), {}, "Case"),
        (("yes", "No", "", ""), {}, "yes"),
        (("TRUE", "FALSE", "", ""), {}, "TRUE"),
        (("TRUE", "FALSE", "", ""), {"positive": True}, "TRUE"),
        (("0", "1", "", ""), {"positive": 0}, "0"),
        (("+", "-", "", ""), {"positive": "+"}, "+"),
        (("albino", "black", "unknown", ""), {"positive": "ALBINO", "unlabelled": "Unknown"}, "albino"),
    ],
)
def test_each_coding_gives_the_same_labels(with_labels, labels, settings, positive):
    dataset = with_labels(column(*labels), **settings)
    assert (labels_of(dataset), dataset.classes[1]) == ({"007": True, "7": False}, positive)


def test_spellings_of_a_class_are_one_class(with_labels):
    assert with_labels(column("Case", " case", "control", "CONTROL ")).labels.tolist() == [True, True, False, False]


def test_further_classes_are_pooled_as_negative(with_labels):
    dataset = with_labels(column("red", "black", "white", "red"), positive="red")
    assert dataset.labels.tolist() == [True, False, False, True]
    assert dataset.notes == ("The negative class pools 'black', 'white'.",)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (
            column("sick", "well", "sick", "well"),
            {},
            "'sick', 'well'. Name the positive one, or several, with --positive",
        ),
        (column(0, 1, 2, 0), {}, "3 values.*--task.*--positive.*--unlabelled 0"),
        (column(1, 1, 1, ""), {}, "only one class, '1'"),
        (column(0, 1, 0, 1), {"positive": "case"}, "no label 'case'"),
        (column(0, 1, 0, 1), {"label": "z"}, "labels.csv has no column 'z'"),
        (column(0, 1, 0, 1), {"id": "tag"}, "no column 'tag' for --id"),
        (column(0, 1, 0, 1) + "8,1\n", {}, "lists '8' more than once"),
        ("id,y\na,0\nb,1\n", {}, "No id in .*labels.csv matches.*'a', 'b'.*'007'"),
        ("y\n0\n1\n0\n1\n", {}, "no column of sample ids"),
        ("dam,calf,y\n7,8,0\n8,7,1\n", {}, "Several columns .* --id"),
        ("id,y,herd\n7,0,a\n8,1,\n", {"group": "herd"}, "no group for '8'"),
        ("id,y,set\n7,0,train\n8,1,valid\n", {"split_by": "set"}, "'valid' for sample '8'"),
        ("id,y,set\n7,0,train\n8,1,train\n", {"split_by": "set"}, "in one part"),
    ],
)
def test_unusable_labels_are_refused(with_labels, text, settings, message):
    with pytest.raises(InputError, match=message):
        with_labels(text, **settings)


def test_groups_and_parts_follow_their_samples(with_labels):
    dataset = with_labels("id,y,herd,set\n9,0,b,Test\n8,,,\n7,1,a,train\n007,0,B,TRAIN\n", group="herd", split_by="set")
    assert (dataset.groups.tolist(), dataset.is_test.tolist()) == (["B", "a", "B"], [False, False, True])


def test_a_workbook_of_labels_with_numeric_ids(tmp_path):
    herd = random_herd(samples=3)
    herd.samples = ["101", "102", "103"]
    path = write_workbook(tmp_path / "y.xlsx", notes=[["read me"]], cows=[["id", "y"], [103, True], [101, False]])
    dataset = read_labelled(Source(data=write_bed(tmp_path, herd), labels=path, label="y"))
    assert labels_of(dataset) == {"101": False, "103": True}


@pytest.mark.parametrize("form", ["bed", "ped", "raw"])
def test_plinks_own_phenotype(tmp_path, form):
    herd = random_herd(samples=4)
    herd.phenotypes = ["2", "0", "1", "1"]
    dataset = read_labelled(Source(data=GENOTYPE_WRITERS[form](tmp_path, herd), label="phenotype"))
    assert labels_of(dataset) == {"cow0": True, "cow2": False, "cow3": False}
    assert dataset.features.tolist() == herd.variants


@pytest.mark.parametrize("form", GENOTYPE_WRITERS)
def test_carriers_whichever_allele_is_counted(tmp_path, form):
    herd = Herd(np.array([[2, 0], [2, 1], [1, 2], [-1, 0], [0, -1], [2, 1]]))
    dataset = read_labelled(Source(data=GENOTYPE_WRITERS[form](tmp_path, herd), carriers_of="snp0"))
    assert dataset.labels.tolist() == [False, False, True, True, False]
    assert describe(dataset) == (
        "Read herd: 5 samples x 1 variant, 1 gap (20%); 2 'carrier' (positive) and 3 'non-carrier'."
    )


@pytest.mark.parametrize("form", ["bed", "raw", "csv"])
def test_carriers_where_both_alleles_are_equally_common(tmp_path, form):
    herd = Herd(np.array([[1, 0], [2, 1], [0, 2]]))
    dataset = read_labelled(Source(data=GENOTYPE_WRITERS[form](tmp_path, herd), carriers_of="snp0"))
    assert dataset.labels.tolist() == [True, False, True]


def test_a_second_record_of_the_carriers_variant_goes_too(tmp_path):
    herd = random_herd(variants=3)
    herd.variants = ["rs1", "rs1", "rs11"]
    assert read_labelled(Source(data=write_bed(tmp_path, herd), carriers_of="rs1")).features.tolist() == ["rs11"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"carriers_of": "snp0"}, "only one class"),
        ({"carriers_of": "snp_1"}, "no variant 'snp_1'. Did you mean 'snp1'"),
        ({}, "No labels were named.*'PHENOTYPE'"),
    ],
)
def test_missing_labels_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        read_labelled(Source(data=write_bed(tmp_path, Herd(np.array([[0, 1], [0, 2]]))), **settings))


def test_a_copy_of_the_labels_in_the_data_is_no_feature(tmp_path):
    pd.DataFrame({"id": list("abc"), "x": [0.5, 1.5, 2.5], "sick": [0, 1, 0]}).to_csv(tmp_path / "x.csv", index=False)
    (tmp_path / "y.csv").write_text("id,sick\na,0\nb,1\nc,1\n")
    dataset = read_labelled(Source(data=tmp_path / "x.csv", labels=tmp_path / "y.csv", label="sick"))
    assert (dataset.features.tolist(), dataset.labels.tolist()) == (["x"], [False, True, True])


@pytest.mark.parametrize("index", [False, True])
def test_rows_numbered_from_zero_and_from_one_are_not_joined(tmp_path, index):
    data, labels = pd.DataFrame({"x": np.linspace(0, 1, 6)}), pd.DataFrame({"sick": [0, 1] * 3})
    source = Source(data=tmp_path / "x.csv", labels=tmp_path / "y.csv", label="sick")
    data.set_axis(range(1, 7)).to_csv(source.data, index=index)
    labels.set_axis(range(1, 7)).to_csv(source.labels)
    assert read_labelled(source).labels.tolist() == [False, True] * 3
    labels.to_csv(source.labels)
    with pytest.raises(InputError, match="only numbered, 1 to 6"):
        read_labelled(source)


def test_labels_as_numpy_saves_them_are_0_and_1(tmp_path):
    table = np.column_stack([np.linspace(0, 1, 6), np.arange(6) % 2])
    np.savetxt(tmp_path / "t.csv", table, delimiter=",", header="x,y", comments="")
    assert read_labelled(Source(data=tmp_path / "t.csv", label="y")).labels.tolist() == [False, True] * 3
