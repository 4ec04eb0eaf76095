import gzip

import numpy as np
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import random_herd, run_tool, write_records, write_vcf


def test_each_sort_of_call(tmp_path):
    records = [
        ["1", 10, "plain", "A", "G", "0/0", "0/1", "1/1", "./.", "./1", "1"],
        ["1", 20, "two_alts", "A", "G,T", "2/2", "0/2", "1|2", ".", "0/.", "0/0"],
        ["Y", 30, "haploid", "A", "G", "0", "1", ".", "0", "0", "0"],
    ]
    dataset = read(Source(data=write_records(tmp_path / "calls.vcf", "abcdef", records)))
    assert dataset.values.T.tolist() == [[0, 1, 2, -1, -1, 2], [2, 1, 2, -1, -1, 0], [0, 2, -1, 0, 0, 0]]
    assert dataset.alleles.tolist() == [["G", "A"], ["G,T", "A"], ["G", "A"]]
    assert "6 haploid calls" in dataset.notes[0]
    assert "1 site with several ALT" in dataset.notes[1]


def test_dosages_are_read_when_asked_for_or_alone(tmp_path):
    site = ["1", 10, "rs1", "A", "G"]
    both = write_records(tmp_path / "both.vcf", "abc", [[*site, "0/0:0.1", "0/1:1.2", "./.:."]], "GT:DS")
    alone = write_records(tmp_path / "alone.vcf", "abc", [[*site, "0.1", "1.2", "."]], "DS")
    assert read(Source(data=both)).values[:, 0].tolist() == [0, 1, -1]
    for source in (Source(data=both, dosages=True), Source(data=alone)):
        np.testing.assert_array_equal(read(source).values[:, 0], [0.1, 1.2, np.nan])


def test_pgen_dosages_and_their_carriers(tmp_path):
    records = [["1", 10, "rs1", "A", "G", "0.25", "0.75", "0", "."], ["1", 20, "rs2", "A", "G", "0.5", "2", ".", "1"]]
    path = write_records(tmp_path / "x.vcf", "abcd", records, "DS")
    run_tool(tmp_path, "plink2", "--vcf", path, "dosage=DS", "--make-pgen", "--out", "x")
    dataset = read_labelled(Source(data=tmp_path / "x.pgen", dosages=True, carriers_of="rs1"))
    assert dataset.labels.tolist() == [False, True, False]
    np.testing.assert_array_equal(dataset.values[:, 0], [0.5, 2, np.nan])


def test_public_vcf_agrees_with_its_text(public_data):
    path = public_data / "formats/vcf/1kg_phase1_chr22.vcf.bgz"
    with gzip.open(path, "rt") as file:
        records = [line.split() for line in file if not line.startswith("#")]
    dataset = read(Source(data=path))
    assert dataset.values.T.tolist() == [[call.count("1") for call in record[9:]] for record in records]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0/0/1", "0/0/0"], "'rs1' has more than two alleles"),
        (["0/2", "0/0"], "not in ALT"),
        (["0/0"], "truncated"),
        (["0/0"] * 3, "12 columns, but its header names 11"),
    ],
)
def test_odd_records_are_refused(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read(Source(data=write_records(tmp_path / "x.vcf", "ab", [["1", 10, "rs1", "A", "G", *cells]])))


@pytest.mark.parametrize("name", ["herd.vcf", "herd.vcf.gz"])
@pytest.mark.parametrize("lost", [3, 9, 50, 700])
def test_a_truncated_file_is_refused(tmp_path, name, lost):
    path = write_vcf(tmp_path, random_herd(variants=300), name)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match=f"{name}.* truncated"):
        read(Source(data=path))


def test_bgzip_cut_between_blocks_is_refused(tmp_path):
    run_tool(tmp_path, "bcftools", "view", "-Oz", "-o", "x.vcf.gz", write_vcf(tmp_path, random_herd()))
    path = tmp_path / "x.vcf.gz"
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(InputError, match="end marker"):
        read(Source(data=path))


@pytest.mark.parametrize("line", ["19", "19\t5\trs1", "19\t5\trs1\tA\tG\t.\t.\t."])
def test_a_line_cut_before_its_calls_is_refused(tmp_path, line):
    path = write_vcf(tmp_path, random_herd())
    path.write_text(path.read_text() + line)
    with pytest.raises(InputError, match="truncated"):
        read(Source(data=path))


def test_windows_line_ends_and_a_blank_line(tmp_path):
    path = write_vcf(tmp_path, herd := random_herd())
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    dataset = read(Source(data=path))
    assert dataset.samples.tolist() == herd.samples
    np.testing.assert_array_equal(dataset.values, herd.calls)
