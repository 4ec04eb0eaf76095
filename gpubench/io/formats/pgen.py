"""PLINK 2 files. Alleles other than the reference are counted."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pgenlib
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io.alleles import note_on_many_alleles
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.files import blaming, companion
from gpubench.io.formats.plink_samples import read_sample_file
from gpubench.io.limits import MAX_CELLS, MAX_GENOTYPES, check_size
from gpubench.io.loci import make_loci
from gpubench.io.selection import Selection


def read_pgen(path: Path, selection: Selection) -> Contents:
    psam, pvar_path = companion(path, ".psam"), companion(path, ".pvar")
    facts, dosages = read_sample_file(psam), selection.source.dosages
    with blaming(pvar_path, "a PLINK 2 .pvar file"):
        pvar = pgenlib.PvarReader(bytes(pvar_path))
        loci = _loci(pvar_path, pvar)
    rows, columns = selection.samples(facts.index.tolist()), selection.features(loci.index.tolist(), loci)
    check_size(path, len(rows), len(columns), MAX_CELLS if dosages else MAX_GENOTYPES)
    with blaming(path, "a PLINK 2 .pgen file"):
        _check_fit(path, psam, len(facts), pvar_path, len(loci))
        with pgenlib.PgenReader(bytes(path), len(facts), sample_subset=rows.astype(np.uint32), pvar=pvar) as reader:
            values = _values(reader, len(rows), columns.astype(np.uint32), dosages)
    alleles = [_alleles(pvar, column) for column in columns]
    facts, loci = facts.iloc[rows], loci.iloc[columns]
    return Contents.of(facts.index, loci.index, values, alleles, note_on_many_alleles(alleles), facts=facts, loci=loci)


def _loci(path: Path, pvar: Any) -> pd.DataFrame:
    variants = range(pvar.get_variant_ct())
    names = [pvar.get_variant_id(i).decode() for i in variants]
    chromosomes = (pvar.get_variant_chrom(i).decode() for i in variants)
    return make_loci(path, names, chromosomes, (str(pvar.get_variant_pos(i)) for i in variants))


def _alleles(pvar: Any, variant: int) -> tuple[str, str]:
    reference, *others = (pvar.get_allele_code(variant, i).decode() for i in range(pvar.get_allele_ct(variant)))
    return ",".join(others), reference


def _check_fit(path: Path, psam: Path, samples: int, pvar: Path, variants: int) -> None:
    """The header holds both counts, after three bytes that name the format."""
    header = np.fromfile(path, "<u4", count=2, offset=3)
    for listing, listed, held, what in ((pvar, variants, header[0], "variants"), (psam, samples, header[1], "samples")):
        if listed != held:
            raise InputError(f"{path} has {held:,} {what}, but {listing.name} lists {listed:,}. Export them again.")


def _values(reader: Any, samples: int, variants: NDArray[np.uint32], dosages: bool) -> NDArray[Any]:
    """The reference allele is read and turned round, since pgenlib otherwise counts only the first ALT."""
    values = np.empty((len(variants), samples), np.float64 if dosages else np.int8)
    if len(variants):
        (reader.read_dosages_list if dosages else reader.read_list)(variants, values, allele_idx=0)
    np.subtract(2, values, out=values)
    values[values > 2] = np.nan if dosages else GAP  # pgenlib's gap is -9
    return values.T
