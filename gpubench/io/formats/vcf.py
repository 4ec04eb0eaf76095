"""VCF and BCF. Alleles other than the reference are counted, and a haploid call counts twice, as in PLINK."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cyvcf2 import VCF
from cyvcf2.cyvcf2 import set_htslib_log_level
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.io.alleles import UNKNOWN, note_on_many_alleles
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.files import blaming
from gpubench.io.formats.vcf_checks import check_vcf
from gpubench.io.limits import MAX_CELLS, MAX_GENOTYPES, check_size
from gpubench.io.loci import chromosome_key
from gpubench.io.names import VariantNamer, tidy
from gpubench.io.selection import Selection

MISSING, ABSENT = -1, -2  # an allele written as a dot; the second allele of a haploid call


def read_vcf(path: Path, selection: Selection) -> Contents:
    set_htslib_log_level(0)  # it warns of harmless things, such as a missing contig line; faults still raise
    has_index = any(path.with_name(path.name + suffix).is_file() for suffix in (".tbi", ".csi"))
    with blaming(path, "VCF or BCF"):
        check_vcf(path)
        if has_index and selection.chromosomes and selection.map is None:
            contents = _read(path, selection, use_index=True)
            if selection.source.carriers_of in (None, *contents.data.features):
                return contents
        return _read(path, selection, use_index=False)


def _read(path: Path, selection: Selection, use_index: bool) -> Contents:
    with closing(VCF(str(path.resolve()))) as vcf:
        if not vcf.samples:
            raise InputError(f"{path} lists sites but no samples. Name a file with genotypes.")
        rows = selection.samples([tidy(name) for name in vcf.samples])
        if len(rows) < len(vcf.samples):
            vcf.set_samples([vcf.samples[row] for row in rows])
        matrix, namer = Matrix(path, [tidy(name) for name in vcf.samples], selection.source.dosages), VariantNamer()
        for record in _whole(path, _by_index(vcf, selection) if use_index else vcf):
            name = namer(record.ID, record.CHROM, record.POS)
            if selection.wants(name, record.CHROM, record.POS):
                matrix.add(name, record)
    return matrix.contents()


def _whole(path: Path, records: Iterable[Any]) -> Iterator[Any]:
    """htslib makes a record of a blank line too, and asking for its id or alleles would crash the process."""
    for record in records:
        if record.FORMAT:
            yield record
        elif record.CHROM and not record.CHROM.startswith("#"):
            raise InputError(f"{path} is truncated or has no calls at {record.CHROM}:{record.POS}. Export it again.")


def _by_index(vcf: Any, selection: Selection) -> Iterator[Any]:
    span = f":{max(1, selection.region.start)}-{selection.region.end}" if selection.region else ""
    selection.saw_chromosomes(vcf.seqnames)
    for chromosome in vcf.seqnames:
        if chromosome_key(chromosome) in selection.chromosomes:
            yield from vcf(chromosome + span)


def _has_no_reads(record: Any) -> Any:
    """For each sample. GATK writes 0/0 where it has no data. An imputed call needs no reads, and has DS or GP."""
    field = next((name for name in ("DP", "AD") if name in record.FORMAT), None)
    if field is None or {"DS", "GP"} & set(record.FORMAT):
        return False
    depths = record.format(field)
    if depths.dtype.kind not in "if":  # the header does not declare it
        return np.char.strip(depths, "0,") == ""
    return (depths[:, 0] == 0) & ~(depths > 0).any(axis=1)


class Matrix:
    """Records gathered one at a time. Dosages are read if asked for, or if the first record has no calls."""

    def __init__(self, path: Path, samples: list[str], dosages: bool) -> None:
        self.path, self.samples, self.dosages = path, samples, dosages
        self.values = bytearray()
        self.loci: dict[str, tuple[str, int]] = {}
        self.alleles: list[tuple[str, str]] = []
        self.haploid = self.without_reads = 0

    def add(self, name: str, record: Any) -> None:
        self.dosages |= not self.loci and "GT" not in record.FORMAT and "DS" in record.FORMAT
        check_size(self.path, len(self.samples), len(self.loci) + 1, MAX_CELLS if self.dosages else MAX_GENOTYPES)
        if (field := "DS" if self.dosages else "GT") not in record.FORMAT:
            raise InputError(f"{self.path}: {name!r} has no {field} field. Calls are read from GT; --dosages reads DS.")
        self.values += (self._dosages(name, record) if self.dosages else self._calls(name, record)).tobytes()
        self.loci[name] = record.CHROM, record.POS
        self.alleles.append((",".join(record.ALT) or UNKNOWN, record.REF))

    def _calls(self, name: str, record: Any) -> NDArray[np.int8]:
        alleles = record.genotype.array()[:, :-1]  # the last column is the phase
        is_polyploid = alleles.shape[1] > 2 and (alleles[(alleles[:, 2] != ABSENT)] > MISSING).any()  # ././. is a gap
        if is_polyploid or alleles.max() > len(record.ALT):
            fault = "more than two alleles in a call" if is_polyploid else "a call of an allele not in ALT"
            raise InputError(f"{self.path}: {name!r} has {fault}. Correct it, or leave it out with --ignore.")
        first, last = alleles[:, 0], alleles[:, :2][:, -1]
        is_haploid = (last == ABSENT) | (alleles.shape[1] == 1)
        second = np.where(is_haploid, first, last)
        is_called = (first > MISSING) & (second > MISSING)
        is_unread = is_called & (first == 0) & (second == 0) & _has_no_reads(record)
        is_called &= ~is_unread
        self.without_reads += int(np.count_nonzero(is_unread))
        self.haploid += int(np.count_nonzero(is_haploid & is_called))
        return np.where(is_called, (first > 0).astype(np.int8) + (second > 0), GAP).astype(np.int8)

    def _dosages(self, name: str, record: Any) -> NDArray[np.float64]:
        dosages = record.format("DS")
        if dosages.dtype.kind != "f" or np.isinf(dosages).any():
            raise InputError(f"{self.path}: the DS of {name!r} is no number. Declare DS as a Float in the header.")
        total = np.nansum(dosages, axis=1, dtype=np.float64).round(6)  # undoes htslib's float32
        return np.where(np.isnan(dosages[:, 0]), np.nan, total)

    def contents(self) -> Contents:
        values = np.frombuffer(self.values, np.float64 if self.dosages else np.int8).reshape(-1, len(self.samples))
        loci = pd.DataFrame(self.loci.values(), index=list(self.loci), columns=["chromosome", "position"])
        return Contents.of(self.samples, loci.index, values.T, self.alleles, list(self._notes()), loci=loci)

    def _notes(self) -> Iterable[str]:
        if self.dosages:
            yield "Read dosages (DS), as continuous features."
        if self.without_reads:
            yield f"Read {counted(self.without_reads, 'reference call')} with a depth of 0 as gaps."
        if self.haploid:
            yield f"Read {counted(self.haploid, 'haploid call')} as homozygous (0 or 2)."
        yield from note_on_many_alleles(self.alleles)
