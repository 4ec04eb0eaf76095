"""Missing calls filled by Beagle, from all samples at once and blind to their labels."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.io.alleles import counts_major_allele
from gpubench.io.contents import noting
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.formats.vcf import read_vcf
from gpubench.io.selection import Selection
from gpubench.io.source import Source

# Both are fixed, because Beagle's result depends on its number of threads as well as on its seed.
SETTINGS = ("seed=1", "nthreads=4")
CALLS = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])  # the last one is at index GAP


def impute_with_beagle(origin: object, data: Dataset, loci: pd.DataFrame | None, min_call_rate: float) -> Dataset:
    """Samples and variants under the call rate keep their gaps, so that quality control still drops them."""
    if not data.is_genotypes:
        raise InputError(f"{origin} is not genotypes, so Beagle cannot impute it. Drop --impute beagle.")
    gaps = data.gaps()
    if not gaps.any():
        return data
    loci = _placed(origin, data, loci)
    rows = np.flatnonzero(_well_called(gaps.T, min_call_rate))
    loci = loci[_well_called(gaps[rows], min_call_rate)[loci["column"]]]
    values = data.values.copy()
    for _, variants in loci.groupby("chromosome"):
        block = np.ix_(rows, variants["column"])
        if len(variants) > 1 and len(rows) > 1 and gaps[block].any():
            values[block] = fill_chromosome(values[block], variants["position"].to_numpy())
    left = int((values == GAP).sum())
    note = f"Beagle filled {counted(int(gaps.sum()) - left, 'gap')}"
    note += f", and left {left:,} where the call rate is too low or the position unknown." if left else "."
    return noting(replace(data, values=values), note)


def _well_called(gaps: NDArray[np.bool_], min_call_rate: float) -> NDArray[np.bool_]:
    """For each column. A rate exactly at the threshold passes, whatever the rounding."""
    return len(gaps) - gaps.sum(axis=0) >= max(1, min_call_rate * len(gaps) - 1e-9)


def _placed(origin: object, data: Dataset, loci: pd.DataFrame | None) -> pd.DataFrame:
    """The variants with a position, in its order, each with its column of the matrix."""
    if loci is not None:
        loci = loci.reindex(data.features).assign(column=range(len(data.features))).query("position > 0")
    if loci is None or loci.empty:
        raise InputError(f"Beagle needs the variants' positions, which {origin} lacks. Add --map, or drop --impute.")
    return loci.sort_values("position", kind="stable")


def fill_chromosome(calls: NDArray[np.int8], positions: NDArray[np.int64]) -> NDArray[np.int8]:
    """`calls` (samples x variants, in the order of `positions`) with no gap left."""
    program = shutil.which("beagle")
    if program is None:
        raise InputError(
            "--impute beagle needs the program beagle on the PATH. Install it (apt-get install beagle), or drop "
            "--impute to fill gaps from LD."
        )
    # Beagle is given minor alleles, so that its draws do not depend on which allele the file counted.
    flip = counts_major_allele(calls)
    with tempfile.TemporaryDirectory() as folder:
        _write_vcf(Path(folder, "in.vcf"), np.where(flip & (calls != GAP), 2 - calls, calls), positions)
        command = [program, "gt=in.vcf", "out=out", *SETTINGS]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            said = " ".join(line for line in (done.stderr or done.stdout).splitlines() if not line.startswith("\t"))
            raise InputError(f"Beagle failed: {said[-400:]}. Drop --impute to fill gaps from LD.")
        filled = read_vcf(Path(folder, "out.vcf.gz"), Selection(Source(), "Beagle's output")).data.values
    return np.where(calls == GAP, np.where(flip, 2 - filled, filled), calls)


def _write_vcf(path: Path, calls: NDArray[np.int8], positions: NDArray[np.int64]) -> None:
    """Names and alleles are stand-ins, and equal positions are moved apart, so that Beagle refuses none."""
    steps = np.arange(len(positions))
    distinct = np.maximum.accumulate(positions.astype(np.int64) - steps) + steps
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *map(str, range(len(calls)))]
    with path.open("wb") as file:
        file.write(b"##fileformat=VCFv4.2\n" + "\t".join(header).encode() + b"\n")
        for position, column in zip(distinct.tolist(), calls.T, strict=True):
            file.write(b"1\t%d\t.\tA\tC\t.\t.\t.\tGT%b\n" % (position, CALLS[column].tobytes()))
