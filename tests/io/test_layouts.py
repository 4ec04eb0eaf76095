"""Vendors' and programs' layouts. Most files in `cases/` hold the 40 animals x 12 markers of `TRUTH`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench import InputError
from gpubench.io import Source, read, read_labelled

CASES = Path(__file__).parent / "cases"
TRUTH = pd.read_csv(CASES / "tassel-999-labels" / "truth.csv", index_col=0)
GAPS = [[1, 2], [5, 7]]  # animal and marker
WITH_NO_GAPS = ["finalreports-joined/frcat.txt", "letter-codes/cross.csv"]
SAME_HERD = [
    "axiom-calls-turned/AxiomGT1.calls.txt",
    "axiom-suite-export/axas.txt",
    "dart-one-row/dart1.csv",
    "dart-one-row/dart1_nostars.csv",
    "genomestudio-full-table/fulldata.txt",
    "hapmap-one-letter/one.hmp.txt",
    "dash-allele/del.hmp.txt",
    *WITH_NO_GAPS,
]


def assert_is_the_herd(dataset, markers=range(12), gaps=GAPS):
    """Up to which allele is counted."""
    assert dataset.is_genotypes
    assert (dataset.samples.tolist(), len(dataset.features)) == (TRUTH.index.tolist(), 12)
    assert np.argwhere(dataset.gaps()).tolist() == gaps
    for marker in markers:
        called = ~dataset.gaps()[:, marker]
        found, truth = dataset.values[called, marker], TRUTH.to_numpy()[called, marker]
        assert np.array_equal(found, truth) or np.array_equal(2 - found, truth)


def spelt(words, gap="NA"):
    table = TRUTH.map(words.__getitem__)
    for animal, marker in GAPS:
        table.iloc[animal, marker] = gap
    return table


@pytest.mark.parametrize("name", SAME_HERD)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_layout_gives_the_herd(read_text, name, newline):
    dataset = read_text((CASES / name).read_text().replace("\n", newline), Path(name).name)
    assert_is_the_herd(dataset, gaps=[] if name in WITH_NO_GAPS else GAPS)


@pytest.mark.parametrize("name", ["dart-one-row/dart1_nostars.csv", "genomestudio-full-table/fulldata.txt"])
def test_a_layout_is_known_in_a_frame_too(name):
    assert_is_the_herd(read(Source(), pd.read_csv(CASES / name, sep=None, engine="python")))


@pytest.mark.parametrize("name", ["axiom-suite-export/axas.txt", "hapmap-one-letter/one.hmp.txt"])
def test_a_layouts_positions_and_names_serve_to_choose_a_part(name):
    whole = read(Source(data=CASES / name))
    part = read(Source(data=CASES / name, region="1:1-999999", ignore=["cow02", whole.features[0]]))
    assert (len(part.samples), part.features[0]) == (39, whole.features[1])


def test_axiom_calls_below_hundreds_of_comments_with_labels_by_file_name(read_text, tmp_path):
    text = "#%affymetrix-param=a, b; c\n" * 300 + (CASES / SAME_HERD[0]).read_text()
    (labels := tmp_path / "labels.csv").write_text("id,y\ncow01.CEL,1\ncow02.CEL,0\n")
    assert_is_the_herd(read_text(text, "calls.txt"))
    assert read_text(text, "calls.txt", labels=labels, label="y").samples.tolist() == ["cow01", "cow02"]


def test_darts_codes_hold_after_pandas_has_made_them_floats():
    assert_is_the_herd(read(Source(), pd.read_csv(CASES / "dart-one-row" / "dart1_nostars.csv", na_values="-")))
    floats = pd.read_csv(CASES / "dart-one-row" / "dart1_nostars.csv", na_values="-").astype({"cow01": float})
    assert_is_the_herd(read(Source(), floats.astype(str)))


def test_dart_with_a_row_for_each_allele(read_text):
    lines = ["AlleleID,CloneID,SNP,RepAvg," + ",".join(TRUTH.index)]
    for number, marker in enumerate(TRUTH):
        for name, words in ((f"{number}|F|0--9:A>G", "110"), (f"{number}|F|0-9:A>G-9:A>G", "011")):
            lines.append(",".join([name, str(number), "", "1", *spelt(words, "-")[marker]]))
    dataset = read_text("\n".join(lines))
    assert_is_the_herd(dataset)
    assert (dataset.alleles[0].tolist(), dataset.values[0, 1]) == (["G", "A"], TRUTH.iloc[0, 1])


def test_hapmap_with_a_third_allele_counts_all_but_the_first():
    dataset = read(Source(data=CASES / "hapmap-third-allele" / "tri.hmp.txt"))
    assert_is_the_herd(dataset, set(range(12)) - {3})
    assert (dataset.values[:5, 3].tolist(), dataset.alleles[3].tolist()) == ([0, 2, 2, 0, 1], ["G,T", "A"])
    assert "At 1 site with several" in dataset.notes[-1]


def test_hapmap_that_was_converted_to_numbers(read_text):
    table = pd.read_csv(CASES / "hapmap-one-letter" / "one.hmp.txt", sep="\t", keep_default_na=False)
    table[TRUTH.index] = spelt("012").T.to_numpy()
    assert_is_the_herd(read_text(table.to_csv(index=False, sep="\t")))


def test_a_dash_is_an_allele_unless_the_file_uses_it_for_gaps(read_text, tmp_path):
    dataset = read(Source(data=CASES / "dash-allele" / "dash.ped"))
    assert (dataset.gaps().sum(), dataset.values[:4, 1].tolist()) == (0, [2, 1, 1, 0])
    (tmp_path / "x.map").write_text("1 a 0 1\n1 b 0 2\n")
    assert read_text("f a 0 0 0 1 A G T T\nf b 0 0 0 1 - - - -\n", "x.ped").gaps()[1].all()


def test_joined_reports_must_have_the_same_columns(read_text):
    first, _, second = (CASES / "finalreports-joined" / "frcat.txt").read_text().rpartition("[Data]")
    with pytest.raises(InputError, match="joins parts with different columns"):
        read_text(f"{first}[Data]{second.replace('- Top', '- Forward')}", "report.txt")


def test_blupf90(read_text):
    text = (CASES / "blupf90-string" / "blup60.txt").read_text()
    expected = [[-1 if call == "5" else int(call) for call in line.split()[1]] for line in text.splitlines()]
    assert read_text(text, "snps.txt").values.tolist() == expected
    assert read_text("a 0125\nb 2100\n", "snps.txt").values.tolist() == [[0, 1, 2, -1], [2, 1, 0, 0]]
    assert read_text(f"a {'012' * 100_000}\nb {'210' * 100_000}\n", "snps.txt").values.shape == (2, 300_000)
    assert read_text(f"id,calls,y\nx,{'012' * 9},0\nz,{'512' * 9},1\n", label="y").values.shape == (2, 27)
    assert read_text("id,mass\na,120\nb,215\n").values.tolist() == [[120], [215]]
    with pytest.raises(InputError, match="row 2 has 3 calls where the first has 4"):
        read_text("a 0125\nb 100\n", "snps.txt")


def test_rqtl_with_its_rows_about_the_markers(read_text):
    table = spelt("AHB", "-").reset_index()
    table.insert(0, "weight", np.linspace(20, 30, 40))
    header, *rows = table.to_csv(index=False).replace(",-", ",D", 1).splitlines()
    about = [",," + ",".join(["1"] * 11 + ["X"]), ",," + ",".join(str(1.5 * n) for n in range(12))]
    assert_is_the_herd(read_text("\n".join([header, *about, *rows])))


@pytest.mark.parametrize(
    "words", [("ref", "het", "alt"), ("AA", "Aa", "aa"), ("XX", "XY", "YY"), ("11", "12", "22"), ("a", "c", "b")]
)
def test_any_other_coding_is_refused_until_codes_gives_its_values(read_text, words):
    with pytest.raises(InputError, match="--codes"):
        read_text(text := spelt(words).to_csv())
    assert_is_the_herd(read_text(text, codes=",".join(f"{word}={call}" for call, word in enumerate(words))))


@pytest.mark.parametrize("codes", ["A", "A=x", "=1", "A=0,A=1", "A=inf"])
def test_codes_must_give_each_word_one_number(codes):
    with pytest.raises(InputError, match="codes"):
        gpubench.load(CASES / "letter-codes" / "cross.csv", codes=codes)


def test_a_polyploids_letters_are_doses():
    written = pd.read_csv(path := CASES / "letter-codes" / "poly_letters.csv", index_col=0).iloc[:, 2:].T
    np.testing.assert_array_equal(read(Source(data=path)).values, written.map(lambda own: own.count("G"), "ignore"))


@pytest.mark.parametrize("prefix", ["AX-9000", "BovineHD01000", "ARS-BFGL-NGS-1", "S1_100", "rs"])
def test_markers_names_show_which_way_a_table_lies(read_text, prefix):
    named = spelt("012").rename(columns=lambda name: prefix + name[1:])
    assert_is_the_herd(read_text(named.T.rename_axis("id").to_csv()))
    assert_is_the_herd(read_text(named.rename_axis("marker").to_csv()))


def test_the_labels_ids_show_which_way_a_table_lies(read_text):
    labels = {"labels": CASES / "predict-other-coding" / "labels.csv", "label": "status"}
    assert_is_the_herd(read_text(spelt("012").T.rename_axis("id").to_csv(), **labels))
    assert_is_the_herd(read_text(spelt("012").rename_axis("marker").to_csv(), **labels))


def test_tassels_numeric_file_has_samples_in_rows(read_text):
    assert_is_the_herd(read_text("<Numeric>\n" + spelt("012").rename_axis("<Marker>").to_csv(sep="\t"), "x.txt"))


@pytest.mark.parametrize("header", ["<Trait>", "<Phenotype>\ntaxa\tdata\nTaxa"])
def test_tassels_code_for_missing_is_no_class(tmp_path, header):
    text = (CASES / "tassel-999-labels" / "tassel_trait.txt").read_text().replace("<Trait>", header)
    (labels := tmp_path / "trait.txt").write_text(text)
    dataset = read_labelled(Source(data=CASES / "tassel-999-labels" / "truth.csv", labels=labels, label="resistant"))
    assert (dataset.labels.sum(), (~dataset.labels).sum()) == (17, 15)


def test_a_reference_call_with_no_reads_is_a_gap_unless_it_was_imputed(read_text):
    text = (CASES / "vcf-depth-zero" / "dp0.vcf").read_text()
    dataset, plain = read_text(text, "a.vcf"), read_text(text.replace(":0\t", ":9\t"), "b.vcf")
    assert dataset.gaps().sum() == plain.gaps().sum() + 48
    assert "48 reference calls with a depth of 0" in dataset.notes[0]
    assert read_text(text.replace("GT:DP", "GT:DP:DS"), "c.vcf").gaps().sum() == plain.gaps().sum()


def test_a_polyploid_no_call_in_a_vcf_is_a_gap(read_text):
    text = (CASES / "vcf-depth-zero" / "dp0.vcf").read_text()
    found, expected = (read_text(text.replace("0/1:20", gap, 3), "a.vcf") for gap in ("././.:0", "./.:0"))
    assert found.values.tolist() == expected.values.tolist()


def test_sparse_and_nominal_arff():
    folder = CASES / "arff-sparse-and-nominal"
    sparse = read_labelled(Source(data=folder / "sp.arff", label="cls", positive="a hit", kind="continuous"))
    assert (sparse.values[:2].tolist(), sparse.labels.tolist()) == ([[1.39, 0], [1.22, 0.5]], [False, True] * 10)
    nominal = read_labelled(Source(data=folder / "nom2.arff", label="cls"))
    assert nominal.values.shape == (20, 6)
    assert nominal.features[nominal.values[2] == 1].tolist() == ["size=30-39", "loop=medium"]
