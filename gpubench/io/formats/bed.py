"""PLINK 1 binary files. The counted allele is the .bim file's first, A1."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bed_reader import open_bed
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io.contents import Contents
from gpubench.io.dataset import GAP
from gpubench.io.files import blaming, companion
from gpubench.io.formats.plink_samples import read_sample_file
from gpubench.io.limits import check_size
from gpubench.io.loci import read_plink_variants
from gpubench.io.selection import Selection

MAGIC = b"\x6c\x1b\x01"


def read_bed(path: Path, selection: Selection) -> Contents:
    return next(bed_blocks(path, selection))


def bed_blocks(path: Path, selection: Selection, most_calls: int | None = None) -> Iterator[Contents]:
    """The samples in blocks of equal size, or all at once."""
    fam, bim = companion(path, ".fam"), companion(path, ".bim")
    facts, loci = read_sample_file(fam), read_plink_variants(bim)
    with blaming(path, "a PLINK .bed file"):
        _check_fit(path, fam, len(facts), bim, len(loci))
    rows, columns = selection.samples(facts.index.tolist()), selection.features(loci.index.tolist(), loci)
    count, wanted = -(-len(rows) * len(columns) // most_calls) if most_calls else 1, loci.iloc[columns]
    for block in np.array_split(rows, np.clip(count, 1, len(rows))):
        check_size(path, len(block), len(columns))
        with (
            blaming(path, "a PLINK .bed file"),
            open_bed(path.resolve(), iid_count=len(facts), sid_count=len(loci)) as bed,
        ):
            calls = bed.read(np.s_[block, columns], dtype="int8", order="C")
        np.maximum(calls, GAP, out=calls)  # bed-reader's gap is -127
        own = facts.iloc[block]
        yield Contents.of(own.index, wanted.index, calls, wanted[["counted", "other"]], facts=own, loci=wanted)


def _check_fit(path: Path, fam: Path, samples: int, bim: Path, variants: int) -> None:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path} is not a variant-major PLINK .bed file. Make one with plink --make-bed.")
    stride, size = -(-samples // 4), path.stat().st_size
    if size != (expected := len(MAGIC) + stride * variants):
        raise InputError(
            f"{path} has {size:,} bytes, but the {samples:,} samples in {fam.name} and the {variants:,} variants in "
            f"{bim.name} need {expected:,}. It is truncated, or the three do not belong together: export them again."
        )
    last_bytes = np.memmap(path, mode="r", offset=len(MAGIC), shape=(variants, stride))[:: -(-variants // 2000), -1]
    if misfit := _misfit(last_bytes, samples):
        raise InputError(f"{path} holds {misfit} samples than the {samples:,} in {fam.name}. Export the two again.")


def _misfit(last_bytes: NDArray[np.uint8], samples: int) -> str | None:
    """Four samples share a byte, so the size misses a .fam that is a little short or long. The padding shows it."""
    slots = (last_bytes[:, None] >> np.arange(0, 8, 2)) & 3
    last = (samples - 1) % 4
    if len(np.unique(slots[:, last + 1 :], axis=0)) > 1:
        return "more"
    # Padding reads as a sample that is homozygous for A1 everywhere, which no real one is where A1 is the rarer.
    if not slots[:, last].any() and np.count_nonzero(slots[:, 0]) > max(50, len(slots) / 2):
        return "fewer"
    return None
