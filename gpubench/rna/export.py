"""The work of `gpubench features`: a FASTA file in, a CSV table out."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically, check_destination
from gpubench._utils.spreadsheet import write_csv
from gpubench.rna.compute import MapChunks, OnProgress, compute_features
from gpubench.rna.costs import cheapest, dearest
from gpubench.rna.fasta import note_on_too_long, read_fasta
from gpubench.rna.features import FEATURES


def export_features(
    fasta: Path,
    out: Path,
    choices: Iterable[str] = ("all",),
    *,
    shuffles: int = 100,
    device: str = "cpu",
    map_chunks: MapChunks | None = None,
    on_progress: OnProgress | None = None,
) -> str:
    """Write a column `sample`, then one for each feature chosen. Returns a sentence on what was written."""
    names = choose_features(choices)
    hairpins = read_fasta(fasta)
    check_destination(out, [fasta])
    values = compute_features(
        hairpins.sequences, names, shuffles=shuffles, device=device, map_chunks=map_chunks, on_progress=on_progress
    )
    table = pd.DataFrame(values, columns=names)
    table.insert(0, "sample", hairpins.names)
    try:
        with atomically(out) as draft:
            write_csv(table, draft)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Name another; the features are cached.") from None
    dropped = f" Repeated sequences left out: {hairpins.duplicates:,}." if hairpins.duplicates else ""
    dropped += f" {note_on_too_long(hairpins.too_long)}" if hairpins.too_long else ""
    return f"Wrote {out}: {len(table):,} x {len(names)} (hairpins x features).{dropped}"


def choose_features(choices: Iterable[str]) -> list[str]:
    """Expand `all`, `fast` and `slow` among feature names, keeping each feature once."""
    sets = {"all": list(FEATURES), "fast": cheapest(), "slow": dearest()}
    return list(dict.fromkeys(name for choice in choices for name in sets.get(choice, [choice])))
