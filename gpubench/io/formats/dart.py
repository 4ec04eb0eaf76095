"""DArT's reports. A SNP has one row, in which 2 is the heterozygote, or a row of presences for each allele."""

import re

import numpy as np

from gpubench._utils.errors import InputError
from gpubench.io.alleles import UNKNOWN
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.formats.variant_rows import VariantRows, column_named, has_columns
from gpubench.io.names import find_usual
from gpubench.io.source import Source
from gpubench.io.tables.table import Table

ONE_ROW = {"0": 0, "1": 2, "2": 1}
GAPS = ("-",)
ABOUT_MARKERS = (  # the samples follow the last of these
    *("alleleid", "cloneid", "snp", "snpposition", "callrate", "oneratio", "oneratioref", "oneratiosnp"),
    *("freqhomref", "freqhomsnp", "freqhets", "pic", "picref", "picsnp", "avgpic", "avgcountref", "avgcountsnp"),
    *("avgreaddepth", "stdevreaddepth", "qpmr", "repavg", "reproducibility", "allelesequence", "trimmedsequence"),
)


def recognises(table: Table) -> bool:
    return has_columns(table, "alleleid") or has_columns(table, "cloneid", "reproducibility")


def read(table: Table, source: Source) -> Contents:
    first = max(find_usual(ABOUT_MARKERS, table.names)) + 1
    samples = dict(list(enumerate(table.names))[first:])
    variants = table.column(column_named(table, "alleleid", "cloneid"))
    if not has_columns(table, "alleleid"):
        return VariantRows(table, "SilicoDArT, with 1 for presence", variants, samples).read(source, gaps=GAPS)
    # An id reads CLONE|F|0-SNP-SNP. In the row of a reference allele the first SNP is left out.
    is_reference = np.array([bool(re.search(r"\|\d+--\d", name)) for name in variants])
    if not is_reference.any():
        contents = VariantRows(table, "DArT, with a row for each SNP", variants, samples).read(source, ONE_ROW, GAPS)
    elif is_reference[::2].all() and not is_reference[1::2].any() and len(variants) % 2 == 0:
        rows = VariantRows(table, "DArT, with a row for each allele", variants, samples)
        contents = _joined(rows.read(source.model_copy(update={"kind": "genotypes"}), gaps=GAPS))
    else:
        raise InputError(f"{table.origin} has two rows for some SNPs, but not in pairs. Use the report as delivered.")
    changes = {name: re.search(r"([ACGT])>([ACGT])$", name) for name in contents.data.features.tolist()}
    return contents.with_alleles({name: own.group(2, 1) if own else (UNKNOWN,) * 2 for name, own in changes.items()})


def _joined(presences: Contents) -> Contents:
    reference, other = presences.data.values[:, ::2], presences.data.values[:, 1::2]
    called = (reference != GAP) & (other != GAP) & (reference + other > 0)
    calls = np.where(called, 1 + other - reference, GAP).astype("i1")
    return presences.with_data(features=presences.data.features[1::2], values=calls)
