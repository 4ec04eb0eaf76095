"""The work of `gpubench features`: a FASTA file in, a CSV table out."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpubench.errors import InputError
from gpubench.rna.compute import MapChunks, OnProgress, compute_features
from gpubench.rna.costs import cheapest, dearest
from gpubench.rna.fasta import is_fasta, read_fasta
from gpubench.rna.features import FEATURES
from gpubench.spreadsheet import write_csv


def export_features(
    fasta: Path,
    out: Path,
    choices: Iterable[str] = ("all",),
    *,
    shuffles: int = 100,
    map_chunks: MapChunks | None = None,
    on_progress: OnProgress | None = None,
) -> str:
    """Write a column `sample`, then one for each feature chosen. Returns a sentence on what was written."""
    names = choose_features(choices)
    hairpins = read_fasta(fasta)
    _check_destination(fasta, out)
    values = compute_features(
        hairpins.sequences, names, shuffles=shuffles, map_chunks=map_chunks, on_progress=on_progress
    )
    table = pd.DataFrame(values, columns=names)
    table.insert(0, "sample", hairpins.names)
    try:
        write_csv(table, out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Name another; the features are cached.") from None
    dropped = f" Repeated sequences left out: {hairpins.duplicates:,}." if hairpins.duplicates else ""
    return f"Wrote {out}: {len(table):,} x {len(names)} (hairpins x features).{dropped}"


def choose_features(choices: Iterable[str]) -> list[str]:
    """Expand `all`, `fast` and `slow` among feature names, keeping each feature once."""
    sets = {"all": list(FEATURES), "fast": cheapest(), "slow": dearest()}
    return list(dict.fromkeys(name for choice in choices for name in sets.get(choice, [choice])))


def _check_destination(fasta: Path, out: Path) -> None:
    if out.exists() and out.samefile(fasta):
        raise InputError(f"{out} is the input. Name another file for the table, such as features.csv.")
    if is_fasta(out):
        raise InputError(f"{out} is named like a FASTA file. Name a file for the table, such as features.csv.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out} cannot be written. Name a file in a folder that exists.")
