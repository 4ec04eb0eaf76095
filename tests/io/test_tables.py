"""Tables as people, R, KNIME and spreadsheets save them."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import random_herd, table_rows, write_rows, write_workbook

CLEAN = "id,mass,length,y\nZoë,1.5,-9,1\n007,2.25,,0\nc,0.001,4,0\n"
VALUES = [[1.5, -9], [2.25, np.nan], [0.001, 4]]
SAME_TABLE = {
    "clean": CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "id   mass  length y\nZoë  1.5   -9     1\n007  2.25  NA     0\n c \t0.001 4      0 \n",
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,mass,length,y\nZoë,"1,5",-9,1\n007,"2,25",,0\nc,"0,001",4,0\n',
    "true minus signs": CLEAN.replace("-9", "\N{MINUS SIGN}9.0").replace("0.001", "1e\N{MINUS SIGN}3"),
    "titles": "Herd 4, spring\n\nExported today,,,\n" + CLEAN,
    "comments": "# made by a tool, v1\n# a, b, c, d, e\n" + CLEAN,
    "header as a comment": "# herd 4\n# " + CLEAN.replace(",,", ",NA,").replace(",", " "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separators after rows only": CLEAN.replace("1\n", "1,\n").replace("0\n", "0,\n"),
    "totals": CLEAN + "Total,3.751,-5,1\n",
    "R write.csv": CLEAN.replace("id,", '"",'),
    "R write.table": '"mass" "length" "y"\n"Zoë" 1.5 -9 1\n"007" 2.25 NA 0\n"c" 1e-03 4 0\n',
    "R row numbers": '"",id,mass,length,y\n1,Zoë,1.5,-9,1\n5,007,2.25,NA,0\n9,c,0.001,4,0\n',
    "KNIME": CLEAN.replace("id,", '"row ID",'),
    "ids by another name": CLEAN.replace("id,", "cow,"),
    "ids last": "y,mass,length,ID\n1,1.5,-9,Zoë\n0,2.25,,007\n0,0.001,4,c\n",
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "bars": CLEAN.replace(",", "|"),
    "header in capitals": CLEAN.replace(",y\n", ",Y \n"),
}


def assert_is_the_table(dataset):
    assert (dataset.samples.tolist(), dataset.features.tolist()) == (["Zoë", "007", "c"], ["mass", "length"])
    assert dataset.labels.tolist() == [True, False, False]
    np.testing.assert_array_equal(dataset.values, VALUES)


@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_form_gives_the_same_table(read_text, form):
    assert_is_the_table(read_text(SAME_TABLE[form], label="y"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read_text, encoding):
    assert_is_the_table(read_text(CLEAN, encoding=encoding, label="y"))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression_whole_and_truncated(tmp_path, suffix, module):
    path = tmp_path / f"table.CSV.{suffix}"
    path.write_bytes(module.compress(CLEAN.encode()))
    assert_is_the_table(read_labelled(Source(data=path, label="y")))
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match=f"{path.name} .* truncated"):
        read(Source(data=path))


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    assert_is_the_table(read_labelled(Source(data=tmp_path / "table.zip", label="y")))


def test_a_workbook_with_a_margin_a_title_and_more_sheets(tmp_path):
    table = [["id", "mass", "length", "y"], ["Zoë", 1.5, -9, 1], ["007", 2.25, "", 0], [], ["c", 0.001, 4, 0]]
    rows = [[], ["", "Herd 4"], *(["", *row] for row in table)]
    assert_is_the_table(read_labelled(Source(data=write_workbook(tmp_path / "a.xlsx", no=[], a=rows), label="y")))
    path = write_workbook(tmp_path / "b.xlsx", old=table[:2], new=rows)
    assert_is_the_table(read_labelled(Source(data=path, label="y", sheet="new")))
    with pytest.raises(InputError, match=r"'old', 'new'\. Name one with --sheet"):
        read_labelled(Source(data=path, label="y"))


@pytest.mark.parametrize("gap", ["NA", "-9", ".", "--", "", "?", "nan", "-1", "./."])
@pytest.mark.parametrize("words", [(0, 1, 2), ("0.0", "1.0", "2.0"), ("AA", "BA", "BB"), ("0/0", "1|0", "1/1")])
def test_gaps_among_genotypes_are_never_values(tmp_path, words, gap):
    herd = random_herd()
    dataset = read(Source(data=write_rows(tmp_path / "herd.csv", table_rows(herd, *words, gap))))
    np.testing.assert_array_equal(dataset.values, herd.calls.astype(np.int8), strict=True)


def test_another_gap_code_must_be_declared(read_text):
    text = "id,s1,s2\na,0,2\nb,5,1\n"
    with pytest.raises(InputError, match=r"row 3, column 's1' holds '5'.*--gap=5"):
        read_text(text)
    assert read_text(text, gap=5).values.tolist() == [[0, 2], [-1, 1]]
    assert read_text(text, kind="continuous").values.tolist() == [[0, 2], [5, 1]]


def test_the_coding_from_minus_one_to_one_keeps_its_values(read_text):
    assert read_text("id,s1,s2\na,-1,0\nb,1,-1\n").values.tolist() == [[-1.0, 0.0], [1.0, -1.0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2.25", "about 2"), "table.csv, row 3, column 'mass' holds 'about 2', which is not a number"),
        (CLEAN.replace("2.25", "inf"), "row 3, column 'mass' holds 'inf'"),
        (CLEAN.replace("2.25", "1e999"), "row 3, column 'mass' holds '1e999'"),
        (CLEAN.replace("2.25", '"1,234"'), "'1,234', which may be a fraction or thousands"),
        (CLEAN.replace("2.25", '"1,234.5"'), "'1,234.5', which is not a number"),
        ("id;a;y\nx;1,5;0\nz;1.234;1\n", "'1.234', which may be a fraction or thousands"),
        (CLEAN.replace("2.25,", ""), "table.csv, row 3 has 3 cells where the header has 4"),
        (CLEAN.replace("2.25", "2,25"), "row 3 has 5 cells"),
        (CLEAN.replace("2.25", '"2.25'), "row 3 cannot be split"),
        (CLEAN.replace("length", "mass"), "repeats the column name 'mass'"),
        (CLEAN.replace("007", "c"), "repeats the sample id 'c'"),
        (CLEAN.replace("007", ""), "row 3, column 'id' holds ''"),
        (CLEAN.replace("Zoë", "Z\0"), "NUL bytes"),
        ("id,s1,s2,age,y\nx,0,2,7,0\nz,1,2,4,1\n", "column 'age' holds '7', which is not a genotype.*continuous"),
        ("id,s1,s2,y\nx,AA,AC,0\nz,AG,GT,1\n", "'s2' has more than two alleles"),
        ("id,s1,s2,s3,sick,y\nx,AA,AC,CC,0,0\nz,AG,AA,CC,1,1\n", "column 'sick' holds '1', which is not a pair"),
        ("id,albino,s1,s2,y\nx,0,0,2,0\nz,1,1,2,1\n", "'albino' may be a phenotype"),
        ("id,gc,mass,y\nx,45%,0.5,0\nz,50%,1.5,1\n", "column 'gc' holds '45%'"),
        ("id,s1,s2,y\nx,11,12,0\nz,22,00,1\n", "'11', like a pair of numbered alleles"),
        ("id,mass,y\n", "a header and no rows"),
        ("id,y\nx,0\nz,1\n", "no features"),
        ("\n\n", "is empty"),
        ("", "is empty"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_place(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, label="y")


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.npy", "x.npz", "x.dataset", "x.vcf", "x.arff", "x.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read_text, name):
    with pytest.raises(InputError, match=name):
        read_text(CLEAN, name)


def test_a_table_with_no_ids_or_header_is_numbered(read_text):
    dataset = read_text("0 1 1\n2 0 1\n")
    assert (dataset.samples.tolist(), dataset.features.tolist()) == (["1", "2"], ["column1", "column2", "column3"])
    assert dataset.values.tolist() == [[0, 1, 1], [2, 0, 1]]


@pytest.mark.parametrize("header", ["0,1,2", "id,400.5,401", ",1,2"])
def test_numbers_can_be_column_names(read_text, header):
    assert read_text(f"{header}\n7,0.5,0.25\n3,0.125,4\n").values[:, -1].tolist() == [0.25, 4]


def test_samples_in_columns_with_columns_about_variants(read_text):
    text = "chr,pos,marker,A1,A2,7,8\n19,10,m1,G,A,0,2\n20,20,m2,T,C,1,NA\n"
    dataset = read_text(text, chromosome=20)
    assert (dataset.samples.tolist(), dataset.values.tolist()) == (["7", "8"], [[1], [-1]])
    with pytest.raises(InputError, match="column '8', row 'm2' holds 'x'"):
        read_text(text.replace("NA", "x"))
    turned = read_text("probe,a,b\np1,0.5,1.5\ny,no,yes\n", samples_in="columns", label="y")
    assert (turned.values.tolist(), turned.labels.tolist()) == ([[0.5], [1.5]], [False, True])


def test_only_features_can_be_doubtful_numbers(read_text):
    dataset = read_text("id;x\n1.001;0,5\n1.002;1,250\n")
    assert (dataset.samples.tolist(), dataset.values.tolist()) == (["1.001", "1.002"], [[0.5], [1.25]])


def test_a_first_row_of_values_and_a_label_is_no_header(read_text):
    dataset = read_text("0.5,0.25,case\n1.5,2.5,control\n", label="column3")
    assert (dataset.values.tolist(), dataset.labels.tolist()) == ([[0.5, 0.25], [1.5, 2.5]], [True, False])


def test_hapmap(read_text):
    header = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b\n"
    dataset = read_text(header + "m1 A/G 1 10 + NA NA NA NA NA NA AG GG\nm2 C/T 1 20 + NA NA NA NA NA NA NN CT\n")
    assert (dataset.samples.tolist(), dataset.values.tolist()) == (["a", "b"], [[1, -1], [2, 1]])


def test_public_arff_files(public_data):
    ionosphere = read_labelled(Source(data=public_data / "formats/arff/ionosphere.arff", label="class", positive="g"))
    assert (ionosphere.values.shape, ionosphere.labels.sum(), ionosphere.values[0, 2]) == ((351, 34), 225, 0.99539)
    vote = read_labelled(Source(data=public_data / "formats/arff/vote.arff", label="Class", positive="republican"))
    assert (vote.values.shape, vote.labels.sum(), vote.gaps().sum(), vote.is_genotypes) == ((435, 16), 168, 392, False)
    assert vote.values[0, :4].tolist() == [0, 1, 0, 1]
    huntmi = read(Source(data=public_data / "features/huntmi_691_xtrclust.arff"))
    assert (huntmi.values.shape, huntmi.gaps().any(axis=1).sum()) == ((691, 28), 6)


def test_arff_gaps_class_and_stray_word(read_text):
    text = (
        "@relation r\n@attribute a real\n@attribute 'b c' {n, y}\n@attribute k {0,1}\n@data\nundef,y,0\n1.5,?,1\n7,n,0"
    )
    dataset = read_text(text, "x.arff")
    assert dataset.features.tolist() == ["a", "b c"]
    np.testing.assert_array_equal(dataset.values, [[np.nan, 1], [1.5, np.nan], [7, 0]])
    with pytest.raises(InputError, match="row 7, column 'a' holds 'oops'"):
        read_text(text.replace("1.5", "oops"), "x.arff")
