"""Which reader a file needs. A file with an unknown suffix is taken for a text table."""

from collections.abc import Sequence
from pathlib import Path

from gpubench._utils.errors import InputError
from gpubench.io.contents import Contents
from gpubench.io.files import companion, require_file, suffix_of
from gpubench.io.formats.arff import arff_table, read_arff
from gpubench.io.formats.arrays import read_npy, read_npz
from gpubench.io.formats.declared import contents_of
from gpubench.io.formats.delimited import read_delimited
from gpubench.io.formats.final_report import is_final_report, read_final_report
from gpubench.io.formats.ped import read_ped, read_raw
from gpubench.io.formats.plink_samples import sample_table
from gpubench.io.formats.stored import read_stored
from gpubench.io.selection import Selection
from gpubench.io.source import Source
from gpubench.io.tables.table import Table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
VCF = (".vcf", ".bcf")
FASTA = (".fa", ".fasta", ".fna")
MAIN_FILE = {".bim": ".bed", ".fam": ".bed", ".map": ".ped", ".pvar": ".pgen", ".psam": ".pgen"}


def main_file(path: Path) -> Path:
    """The file of genotypes, where `path` is PLINK's bare prefix or another file of the set."""
    if not path.is_file():
        prefixed = (Path(f"{path}{suffix}") for suffix in (".bed", ".pgen", ".ped"))
        return next((file for file in prefixed if file.is_file()), path)
    return companion(path, MAIN_FILE[suffix_of(path)]) if suffix_of(path) in MAIN_FILE else path


def read_file(path: Path, selection: Selection, on_gpu: bool = False) -> Contents:
    require_file(path)
    source, suffix = selection.source, suffix_of(path)
    _refuse_misfits(path, source)
    if suffix == ".bed":
        from gpubench.io.formats.bed import read_bed

        return read_bed(path, selection)
    if suffix == ".pgen":
        from gpubench.io.formats.pgen import read_pgen

        return read_pgen(path, selection)
    if suffix in VCF:
        from gpubench.io.formats.vcf import read_vcf

        return read_vcf(path, selection)
    if suffix in (".ped", ".raw"):
        return (read_ped if suffix == ".ped" else read_raw)(path, selection)
    if suffix == ".dataset":
        return selection.cut(read_stored(path))
    if whole := {".arff": read_arff, ".npy": read_npy, ".npz": read_npz}.get(suffix):
        return selection.cut(whole(path, source))
    if suffix not in (*WORKBOOKS, *PARQUET) and is_final_report(path):
        return read_final_report(path, selection)
    expected = source.sample_columns if source.labels is None and source.samples_in != "columns" else ()
    return selection.cut(contents_of(read_table(path, expected, source.sheet, on_gpu), source, selection.label_ids))


def read_table(path: Path, expected: Sequence[str] = (), sheet: str | None = None, on_gpu: bool = False) -> Table:
    """`expected` are names of columns that the table should have, which help to find its sheet and its header."""
    require_file(path)
    suffix = suffix_of(path)
    if suffix in PARQUET:
        from gpubench.io.formats.parquet import read_parquet

        return read_parquet(path, on_gpu)
    if suffix in WORKBOOKS:
        from gpubench.io.formats.excel import read_excel

        return read_excel(path, expected, sheet)
    if suffix in (".fam", ".psam"):
        return sample_table(path)
    return arff_table(path)[0] if suffix == ".arff" else read_delimited(path, expected)


def has_sheets(path: Path | None) -> bool:
    return path is not None and suffix_of(path) in (*WORKBOOKS, ".npz")


def _refuse_misfits(path: Path, source: Source) -> None:
    if suffix_of(path) in FASTA:
        raise InputError(f"{path} holds sequences. Make a table of their features first, with gpubench features.")
    if source.dosages and suffix_of(path) not in (*VCF, ".pgen"):
        raise InputError(f"{path} is no VCF, BCF or .pgen file, so it has no dosages beside calls. Drop --dosages.")
    if source.sheet is not None and not (has_sheets(path) or has_sheets(source.labels)):
        raise InputError(f"{path} is no workbook, so it has no sheet {source.sheet!r}. Drop --sheet.")
