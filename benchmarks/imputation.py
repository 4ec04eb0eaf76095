"""Concordance of Beagle, the LD method and the mean with real calls that were hidden from them.

    python -m benchmarks.imputation GENOTYPES [GENOTYPES ...] [--masked 0.02]

All three are scored on the same hidden calls, in the last 30% of the shuffled samples. As in a study, the LD method
and the mean learn from the other 70%, and Beagle sees every sample. Variants with no position are left out.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.io import Source
from gpubench.io.beagle import impute_with_beagle
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.formats.dispatch import read_file
from gpubench.io.selection import Selection
from gpubench.preprocessing.genotypes import fit_ld_imputer
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.stack import Stack


def placed_genotypes(path: Path) -> tuple[Dataset, pd.DataFrame]:
    contents = read_file(path, Selection(Source(), path))
    if contents.loci is None:
        raise SystemExit(f"{path} has no positions, which Beagle needs.")
    return contents.data.take_features(contents.loci["position"].to_numpy() > 0), contents.loci


def fill_from_ld(calls: NDArray[np.int8], train_rows: int) -> NDArray[np.int8]:
    stack = Stack.of(Cpu(), [calls], [train_rows])
    return fit_ld_imputer(stack, every_matrix=False).transform(stack).columns_of(0).T


def fill_with_mean(calls: NDArray[np.int8], train_rows: int) -> NDArray[np.int8]:
    mean = np.ma.masked_equal(calls[:train_rows], GAP).mean(axis=0).filled(0)
    return np.where(calls == GAP, np.rint(mean), calls).astype(np.int8)


def compare(path: Path, masked: float) -> None:
    generator = np.random.default_rng(0)
    data, loci = placed_genotypes(path)
    data = data.take_samples(generator.permutation(len(data.samples)))
    truth, train_rows = data.values, round(0.7 * len(data.samples))
    hidden = (generator.random(truth.shape) < masked) & (truth != GAP)
    calls = np.where(hidden, GAP, truth).astype(np.int8)
    hidden[:train_rows] = False
    commonest = np.argmax([(truth == call).sum(axis=0) for call in range(3)], axis=0)
    methods = {
        "Beagle": lambda: impute_with_beagle(path, replace(data, values=calls), loci, min_call_rate=0).values,
        "LD": lambda: fill_from_ld(calls, train_rows),
        "mean, rounded": lambda: fill_with_mean(calls, train_rows),
    }
    for name, fill in methods.items():
        start = time.perf_counter()
        right = fill() == truth
        seconds = time.perf_counter() - start
        shares = f"{right[hidden].mean():.2%} | {right[hidden & (truth != commonest)].mean():.2%}"
        print(f"| {path.stem} | {hidden.sum():,} | {name} | {shares} | {seconds:.1f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("genotypes", type=Path, nargs="+")
    parser.add_argument("--masked", type=float, default=0.02, help="the share of calls to hide")
    options = parser.parse_args()
    print("| data | calls scored | method | all calls | calls other than the commonest | time |")
    print("|---|---|---|---|---|---|")
    for path in options.genotypes:
        compare(path, options.masked)


if __name__ == "__main__":
    main()
