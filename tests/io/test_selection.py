import numpy as np
import pytest

from gpubench._utils.errors import InputError
from gpubench.io import Source, read, read_labelled
from tests.io.writers import GENOTYPE_WRITERS, counts_of_g, random_herd, run_tool, write_bed, write_map, write_vcf


def write_indexed(folder, herd, name):
    run_tool(folder, "bcftools", "view", "-Ob" if name.endswith("bcf") else "-Oz", "-o", name, write_vcf(folder, herd))
    run_tool(folder, "bcftools", "index", name)
    return folder / name


def write_pgen(folder, herd):
    run_tool(folder, "plink2", "--vcf", write_vcf(folder, herd), "--cow", "--allow-extra-chr", "--make-pgen")
    return folder / "plink2.pgen"


WRITERS = GENOTYPE_WRITERS | {
    "pgen": write_pgen,
    "indexed vcf": lambda folder, herd: write_indexed(folder, herd, "x.vcf.gz"),
    "indexed bcf": lambda folder, herd: write_indexed(folder, herd, "x.bcf"),
}
HAS_POSITIONS = ("bed", "ped", "vcf", "vcf.gz", "pgen", "indexed vcf", "indexed bcf")


@pytest.fixture
def herd():
    herd = random_herd(gaps=0)
    herd.chromosomes = ["chr29"] * 4 + ["LG2"] * 4 + ["NC_037346.1"] * 4
    return herd


@pytest.mark.parametrize("form", WRITERS)
def test_each_choice_in_each_format(tmp_path, herd, form):
    path = WRITERS[form](tmp_path, herd)
    positions = {} if form in HAS_POSITIONS else {"map": write_map(tmp_path, herd)}
    (tmp_path / "variants.txt").write_text("SNP\nsnp9\nsnp1\nsnp99\n")
    (tmp_path / "samples.txt").write_text("0 cow7\n0 cow2\n")

    def check(rows, columns, **choice):
        dataset = read(Source(data=path, **positions, **choice))
        assert dataset.features.tolist() == [herd.variants[j] for j in columns]
        np.testing.assert_array_equal(counts_of_g(dataset), herd.calls[rows][:, columns])
        return dataset

    check(..., [0, 1, 2, 3, 8, 9, 10, 11], chromosome="29,NC_037346.1")
    check(..., [5, 6], region="LG2:6,000-7,000")
    check(..., [0, 2, 3], chromosome=29, ignore="snp1")
    listed = check([2, 7], [1, 9], variants=tmp_path / "variants.txt", samples=tmp_path / "samples.txt")
    assert listed.samples.tolist() == ["cow2", "cow7"]
    assert listed.notes[-1] == "Not read: 1 listed variant ('snp99')."
    far_labels = read_labelled(Source(data=path, **positions, chromosome="LG2", carriers_of="snp0"))
    assert far_labels.features.tolist() == herd.variants[4:8]
    with pytest.raises(InputError, match=r"no chromosome '7'.*'LG2'"):
        read(Source(data=path, **positions, chromosome="7"))
    with pytest.raises(InputError, match=r"No variant of .* is in LG2:1-2"):
        read(Source(data=path, **positions, region="LG2:1-2"))


def test_illuminas_map(tmp_path, herd):
    rows = [f"{i}\t{name}\t{c}\t{p}\t[A/G]" for i, (c, name, p) in enumerate(herd.loci())]
    (tmp_path / "SNP_Map.txt").write_text("\n".join(["Index\tName\tChromosome\tPosition\tSNP", *rows]))
    path = WRITERS["long report"](tmp_path, herd)
    assert (
        read(Source(data=path, map=tmp_path / "SNP_Map.txt", chromosome="LG2")).features.tolist() == herd.variants[4:8]
    )
    with pytest.raises(InputError, match="--map"):
        read(Source(data=path, chromosome="LG2"))


def test_a_list_that_matches_no_sample_is_refused(tmp_path, herd):
    (tmp_path / "keep.txt").write_text("bull1\n")
    with pytest.raises(InputError, match=r"No id in .*keep\.txt"):
        read(Source(data=write_bed(tmp_path, herd), samples=tmp_path / "keep.txt"))


@pytest.mark.parametrize("form", ["bed", "vcf", "csv", "npz", "samples in columns"])
def test_a_misspelt_name_to_ignore_is_refused(tmp_path, herd, form):
    with pytest.raises(InputError, match="'snp_1' for --ignore"):
        read(Source(data=WRITERS[form](tmp_path, herd), ignore="snp2,snp_1"))
