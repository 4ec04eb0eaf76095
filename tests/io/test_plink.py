import numpy as np
import pandas as pd
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import Herd, counts_of_g, random_herd, run_tool, write_bed, write_ped, write_raw, write_vcf


def drop_last_line(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


def test_the_recorded_allele_matches_the_counts(tmp_path):
    write_ped(tmp_path, Herd(np.array([[0]] * 3 + [[2]] * 7)))
    run_tool(tmp_path, "plink1.9", "--file", "herd", "--make-bed", "--out", "made")
    dataset = read(Source(data=tmp_path / "made.bed"))
    assert dataset.alleles.tolist() == [["A", "G"]]
    assert dataset.values[:, 0].tolist() == [2] * 3 + [0] * 7


@pytest.mark.parametrize(
    ("program", "options", "suffix"),
    [
        ("plink1.9", "--make-bed", "bed"),
        ("plink1.9", "--recode", "ped"),
        ("plink1.9", "--recode A", "raw"),
        ("plink1.9", "--recode AD include-alt", "raw"),
        ("plink1.9", "--recode A-transpose", "traw"),
        ("plink1.9", "--recode vcf-iid bgz", "vcf.gz"),
        ("plink2", "--make-pgen", "pgen"),
        ("plink2", "--make-pgen vzs", "pgen"),
        ("plink2", "--make-bed", "bed"),
        ("plink2", "--export A", "raw"),
        ("plink2", "--export bcf", "bcf"),
    ],
)
def test_what_plink_writes(tmp_path, program, options, suffix):
    herd = random_herd(samples=23)
    run_tool(tmp_path, program, "--vcf", write_vcf(tmp_path, herd), *options.split(), "--out", "made")
    dataset = read(Source(data=tmp_path / f"made.{suffix}"))
    assert dataset.features.tolist() == herd.variants
    assert [name.rpartition("_")[2] for name in dataset.samples] == herd.samples
    np.testing.assert_array_equal(counts_of_g(dataset), herd.calls)


@pytest.mark.parametrize("name", ["ped/bglr_sample.ped", "raw/bgdata_chr1.raw"])
def test_public_text_files_agree_with_their_bed(public_data, name):
    path = public_data / "formats" / name
    text, binary = read(Source(data=path)), read(Source(data=path.with_suffix(".bed")))
    flipped = (text.alleles[:, 0] != binary.alleles[:, 0]) & ~text.gaps()
    assert (text.samples.tolist(), text.features.tolist()) == (binary.samples.tolist(), binary.features.tolist())
    np.testing.assert_array_equal(np.where(flipped, 2 - text.values, text.values), binary.values)


def test_public_pgen_agrees_with_plink2(public_data, tmp_path):
    path = public_data / "formats/pgen/chr21_phase3_start.pgen"
    run_tool(tmp_path, "plink2", "--pfile", path.with_suffix(""), "vzs", "--export", "A", "--out", "made")
    reference_counts = pd.read_csv(tmp_path / "made.raw", sep="\t", low_memory=False).iloc[:, 6:].to_numpy()
    dataset = read(Source(data=path))
    np.testing.assert_array_equal(dataset.values, 2 - reference_counts)
    assert "several ALT alleles" in dataset.notes[0]
    assert read_labelled(Source(data=path, label="SuperPop", positive="EUR")).labels.sum() == 503


def test_the_mouse_set_with_its_wide_fam(public_data):
    folder = public_data / "genotypes"
    source = Source(data=folder / "mouse_chr7_chr19.bed", labels=folder / "mouse_coat_colour.csv", label="albino")
    dataset = read_labelled(source)
    assert (dataset.values.shape, dataset.labels.sum()) == ((1814, 960), 164)
    assert "Dropped 126 samples" in dataset.notes[-1]


@pytest.mark.parametrize("name", ["herd", "herd.bim", "herd.fam"])
def test_any_name_of_the_set_will_do(tmp_path, name):
    write_bed(tmp_path, herd := random_herd())
    np.testing.assert_array_equal(read(Source(data=tmp_path / name)).values, herd.calls)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("herd.bim", lambda path: path.unlink(), "needs herd.bim, which is missing"),
        ("herd.bed", lambda path: path.write_bytes(path.read_bytes()[:-5]), "herd.bed has 70 bytes.* truncated"),
        ("herd.bed", lambda path: path.write_text("chr1\t100\t200\n"), "herd.bed is not a variant-major PLINK"),
        ("herd.fam", lambda path: path.write_text(path.read_text() + "0 x 0 0 0 1\n"), "25 samples in herd.fam"),
        ("herd.fam", drop_last_line, "more samples than the 23 in herd.fam"),
        ("herd.bim", drop_last_line, "11 variants in herd.bim"),
        ("herd.fam", lambda path: path.write_text(path.read_text().replace("cow3", "cow 3")), "herd.fam, line 4"),
        ("herd.fam", lambda path: path.write_text(path.read_text().replace("cow3", "cow4")), "repeats .* 'cow4'"),
    ],
)
def test_a_damaged_set_is_refused_by_file_and_cause(tmp_path, name, damage, message):
    path = write_bed(tmp_path, random_herd())
    damage(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read(Source(data=path))


def test_a_fam_with_a_line_too_many_within_the_last_byte_is_refused(tmp_path):
    path = write_bed(tmp_path, random_herd(samples=23, variants=200))
    with (tmp_path / "herd.fam").open("a") as fam:
        fam.write("0 extra 0 0 0 1\n")
    with pytest.raises(InputError, match=r"fewer samples than the 24 in herd\.fam"):
        read(Source(data=path))


@pytest.mark.parametrize("write", [write_ped, write_raw])
def test_a_cut_line_is_refused(tmp_path, write):
    path = write(tmp_path, random_herd())
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match=rf"{path.name}, line 2\d has \d+ fields"):
        read(Source(data=path))


def test_a_psam_of_the_wrong_length_is_refused(tmp_path):
    run_tool(tmp_path, "plink2", "--vcf", write_vcf(tmp_path, random_herd()), "--make-pgen", "--out", "made")
    drop_last_line(tmp_path / "made.psam")
    with pytest.raises(InputError, match=r"24 samples, but made\.psam lists 23"):
        read(Source(data=tmp_path / "made.pgen"))


def test_ids_that_repeat_between_families_are_joined_with_the_family(tmp_path):
    path = write_bed(tmp_path, Herd(np.array([[0], [1], [2]])))
    (tmp_path / "herd.fam").write_text("a 1 0 0 0 -9\na 2 0 0 0 -9\nb 1 0 0 0 -9\n")
    (tmp_path / "pheno.txt").write_text("FID IID sick\nb 1 2\na 1 1\na 2 1\n")
    dataset = read_labelled(Source(data=path, labels=tmp_path / "pheno.txt", label="sick"))
    assert dict(zip(dataset.samples, dataset.labels, strict=True)) == {"a_1": False, "a_2": False, "b_1": True}


def test_nameless_and_repeated_variants_get_distinct_names(tmp_path):
    herd = random_herd(variants=4)
    herd.variants = [".", "rs1", "rs1", "."]
    for write in (write_bed, write_vcf):
        assert read(Source(data=write(tmp_path, herd))).features.tolist() == ["19:1000", "rs1", "rs1#2", "19:4000"]
