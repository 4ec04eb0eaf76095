"""Each format written from its specification, with none of the readers' code. -1 is a missing call."""

import csv
import gzip
import io
import shutil
import subprocess
import zipfile
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest


@dataclass
class Herd:
    """`calls` count the allele G; the other is A."""

    calls: np.ndarray

    def __post_init__(self):
        rows, columns = self.calls.shape
        self.samples = [f"cow{i}" for i in range(rows)]
        self.variants = [f"snp{j}" for j in range(columns)]
        self.chromosomes = ["19"] * columns
        self.positions = [1000 * (j + 1) for j in range(columns)]
        self.phenotypes = ["-9"] * rows

    def spelt(self, *words):
        """Samples x variants of the words for 0, 1, 2 and a gap."""
        return np.array(words, dtype=object)[self.calls].tolist()

    def leads(self):
        return [["0", name, "0", "0", "0", value] for name, value in zip(self.samples, self.phenotypes, strict=True)]

    def loci(self):
        return list(zip(self.chromosomes, self.variants, self.positions, strict=True))


def random_herd(samples=24, variants=12, gaps=0.05, seed=0):
    generator = np.random.default_rng(seed)
    calls = generator.binomial(2, generator.uniform(0.2, 0.8, variants), (samples, variants))
    return Herd(np.where(generator.random(calls.shape) < gaps, -1, calls))


def counts_of_g(dataset):
    """A dataset's calls, turned by its recorded alleles into counts of G (or B)."""
    if dataset.alleles is None:
        return dataset.values
    return np.where((dataset.alleles[:, 0] == "A") & (dataset.values >= 0), 2 - dataset.values, dataset.values)


def write_rows(path, rows, separator=",", encoding="utf-8"):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    return path


def write_bed(folder, herd):
    bits = np.array([0b11, 0b10, 0b00, 0b01])[herd.calls.T]
    padded = np.pad(bits, ((0, 0), (0, -len(herd.samples) % 4))).reshape(len(bits), -1, 4)
    (folder / "herd.bed").write_bytes(b"\x6c\x1b\x01" + (padded << [0, 2, 4, 6]).sum(axis=2).astype("u1").tobytes())
    write_rows(folder / "herd.bim", [[c, name, 0, p, "G", "A"] for c, name, p in herd.loci()], "\t")
    write_rows(folder / "herd.fam", herd.leads(), " ")
    return folder / "herd.bed"


def write_map(folder, herd):
    return write_rows(folder / "herd.map", [[c, name, 0, p] for c, name, p in herd.loci()], "\t")


def write_ped(folder, herd):
    write_map(folder, herd)
    rows = zip(herd.leads(), herd.spelt("A A", "G A", "G G", "0 0"), strict=True)
    return write_rows(folder / "herd.ped", [lead + calls for lead, calls in rows], "\t")


def write_raw(folder, herd):
    header = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *(f"{name}_A" for name in herd.variants)]
    rows = zip(herd.leads(), herd.spelt(2, 1, 0, "NA"), strict=True)
    return write_rows(folder / "herd.raw", [header, *(lead + calls for lead, calls in rows)], " ")


def write_records(path, samples, records, field="GT"):
    """A record is a chromosome, position, id, REF, ALT and the samples' cells."""
    header = [
        ["##fileformat=VCFv4.2"],
        ["##FORMAT=<ID=GT,Number=1,Type=String,Description=calls>"],
        ["##FORMAT=<ID=DS,Number=A,Type=Float,Description=dosages>"],
        *([f"##contig=<ID={name}>"] for name in dict.fromkeys(record[0] for record in records)),
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples],
    ]
    return write_rows(path, header + [[*record[:5], ".", ".", ".", field, *record[5:]] for record in records], "\t")


def write_vcf(folder, herd, name="herd.vcf"):
    cells = zip(*herd.spelt("0/0", "1|0", "1/1", "./."), strict=True)
    records = [[c, p, variant, "A", "G", *calls] for (c, variant, p), calls in zip(herd.loci(), cells, strict=True)]
    return write_records(folder / name, herd.samples, records)


REPORT_HEADER = [["[Header]"], ["GSGT Version", "2.0.4"], ["Content", "", "chip.bpm"], ["[Data]"]]


def write_long_report(folder, herd):
    rows = [
        [variant, sample, *pair, 0.9]
        for sample, pairs in zip(herd.samples, herd.spelt("AA", "AB", "BB", "--"), strict=True)
        for variant, pair in zip(herd.variants, pairs, strict=True)
    ]
    header = ["SNP Name", "Sample ID", "Allele1 - AB", "Allele2 - AB", "GC Score"]
    return write_rows(folder / "herd.txt", [*REPORT_HEADER, header, *rows], "\t")


def write_matrix_report(folder, herd):
    rows = table_rows(herd, "AA|0.91", "AB|0.82", "BB|0.73", "--|0.00", corner="")
    return write_rows(folder / "herd.txt", [*REPORT_HEADER, *zip(*rows, strict=True)], "\t")


def table_rows(herd, *words, corner="sample"):
    rows = zip(herd.samples, herd.spelt(*(words or (0, 1, 2, ""))), strict=True)
    return [[corner, *herd.variants], *([sample, *cells] for sample, cells in rows)]


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(path)
    return path


def write_arff(path, rows):
    attributes = [[f"@attribute '{name}' {'numeric' if i else 'string'}"] for i, name in enumerate(rows[0])]
    data = [[cell if cell != "" else "?" for cell in row] for row in rows[1:]]
    return write_rows(path, [["% a comment"], ["@RELATION herd"], *attributes, ["@DATA"], *data])


def write_parquet(path, rows):
    cells = [[None if cell == "" else cell for cell in row] for row in rows[1:]]
    pd.DataFrame(cells, columns=rows[0]).to_parquet(path)
    return path


def write_npz(path, rows):
    matrix = np.array([[np.nan if cell == "" else cell for cell in row[1:]] for row in rows[1:]])
    np.savez(path, X=matrix, samples=[row[0] for row in rows[1:]], features=rows[0][1:])
    return path


TABLE_WRITERS = {
    "csv": lambda folder, rows: write_rows(folder / "herd.csv", rows),
    "tsv.gz": lambda folder, rows: write_rows(folder / "herd.tsv.gz", rows, "\t"),
    "utf-16": lambda folder, rows: write_rows(folder / "herd.txt", rows, ";", "utf-16"),
    "xlsx": lambda folder, rows: write_workbook(folder / "herd.xlsx", Sheet1=rows),
    "arff": lambda folder, rows: write_arff(folder / "herd.arff", rows),
    "parquet": lambda folder, rows: write_parquet(folder / "herd.parquet", rows),
    "npz": lambda folder, rows: write_npz(folder / "herd.npz", rows),
}
GENOTYPE_WRITERS = {
    "bed": write_bed,
    "ped": write_ped,
    "raw": write_raw,
    "vcf": write_vcf,
    "vcf.gz": lambda folder, herd: write_vcf(folder, herd, "herd.vcf.gz"),
    "long report": write_long_report,
    "matrix report": write_matrix_report,
    "AB table": lambda folder, herd: write_rows(folder / "herd.csv", table_rows(herd, "AA", "AB", "BB", "--")),
    "base pairs": lambda folder, herd: write_rows(folder / "herd.csv", table_rows(herd, "A/A", "G/A", "G/G", "NN")),
    "samples in columns": lambda folder, herd: write_rows(
        folder / "herd.csv", zip(*table_rows(herd, corner="SNP"), strict=True)
    ),
} | {name: lambda folder, herd, write=write: write(folder, table_rows(herd)) for name, write in TABLE_WRITERS.items()}


def grow(path, size):
    """A sparse file: it takes no room on disk."""
    with path.open("ab") as file:
        file.truncate(size)
    return path


def write_sparse_bed(folder, side):
    (folder / "huge.fam").write_text("".join(f"0 {i} 0 0 0 -9\n" for i in range(side)))
    (folder / "huge.bim").write_text("".join(f"1 rs{i} 0 {i} A G\n" for i in range(side)))
    (folder / "huge.bed").write_bytes(b"\x6c\x1b\x01")
    return grow(folder / "huge.bed", 3 + side * side // 4)


def oversized_files(folder):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|i1", "fortran_order": False, "shape": (50_000, 50_000)})
    (folder / "huge.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(folder / "huge.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    return [
        write_sparse_bed(folder, 90_000),
        grow(write_rows(folder / "huge.csv", [["id", "x"], *[["a", 1]] * 100]), 9 * 2**30),
        grow(folder / "huge.npy", header.tell() + 50_000**2),
        folder / "huge.npz",
    ]


def run_tool(folder, program, *arguments):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    frugal = ["--threads", "1", "--memory", "640"] if program.startswith("plink") else []
    subprocess.run([program, *map(str, arguments), *frugal], cwd=folder, check=True, capture_output=True)
