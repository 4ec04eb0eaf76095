"""New samples, brought into line with the data that a study learnt from."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench import io, rna
from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.wording import counted, listed
from gpubench.data.alignment import aligned, places_in, with_words_of
from gpubench.data.call_rate import failed_markers, has_call_rate
from gpubench.data.coding import A_BATCH, check_same_coding
from gpubench.io.dataset import GAP, Dataset
from gpubench.rna.fasta import note_on_too_long, read_records

MOST_MISSING = 0.1  # of the features that the model may use


def read_new(
    source: io.Source, data: Any, known: Dataset, hairpins: dict[str, Any] | None, terminal: Terminal
) -> Dataset:
    """`known` holds the features that are needed, and `hairpins` says how they were computed, if they were."""
    if not rna.is_fasta(source.data or ""):
        table = io.read(source, data)
        for line in (io.describe(table), *table.notes):
            terminal.say(line)
        return table
    if hairpins is None:
        raise InputError(
            f"{source.data} holds sequences, and the study learnt from a table. Give a table with its columns."
        )
    assert source.data is not None
    names, sequences = zip(*read_records(source.data), strict=True)
    values, usable = np.full((len(names), len(known.features)), np.nan), np.array(list(map(bool, sequences)))
    if not usable.all():
        terminal.say(note_on_too_long(np.array(names)[~usable].tolist()))
    with terminal.progress("Hairpin features") as update:
        values[usable] = rna.compute_features(
            list(filter(None, sequences)), known.features.tolist(), shuffles=hairpins["shuffles"], on_progress=update
        )
    return Dataset(source.data.name, np.array(names), known.features, values)


def in_line(
    table: Dataset, known: Dataset, min_call_rate: float, say: Callable[[str], None]
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values in `known`'s columns, alleles and type; and which samples have enough of them to be scored."""
    absent = places_in(with_words_of(known, table), known) < 0
    if absent.mean() > MOST_MISSING:
        raise InputError(
            f"{table.name} lacks {absent.sum():,} of the model's {len(absent):,} features, such as "
            f"{listed(known.features[absent], 3)}. At most {MOST_MISSING:.0%} can be filled in: check the names, "
            "or run the study on the features that both have (--variants)."
        )
    if absent.any():
        say(f"Filled in {counted(int(absent.sum()), 'missing feature')}: {listed(known.features[absent])}.")
    new = aligned(table.name, table, known)
    new = replace(new, values=_as_kind_of(known, new))
    if (table.alleles is None or known.alleles is None) and not rna.is_fasta(table.name):
        check_same_coding(new, known)
    usable = _well_called(new, known, absent, min_call_rate) & ~new.gaps().all(axis=1)
    if not usable.all():
        say(f"Left unscored, for too many gaps: {listed(new.samples[~usable])}.")
    return new.values, usable


def _well_called(new: Dataset, known: Dataset, absent: NDArray[np.bool_], min_call_rate: float) -> NDArray[np.bool_]:
    """Markers that failed for a whole batch count as missing features, while those are few, and against no sample."""
    unused = failed_markers(known)
    missing = (absent | failed_markers(new)) & ~unused
    excused = missing if len(new.samples) >= A_BATCH and missing.mean() <= MOST_MISSING else absent
    return has_call_rate(new.take_features(~(unused | excused)), min_call_rate)


def _as_kind_of(known: Dataset, new: Dataset) -> NDArray[Any]:
    if not known.is_genotypes:
        return np.where(new.gaps(), np.nan, new.values)
    if new.is_genotypes:
        return new.values
    if len(odd := np.argwhere(~new.gaps() & ~np.isin(new.values, (0, 1, 2)))):
        row, column = odd[0]
        raise InputError(
            f"The study learnt from calls, and {new.name} has {new.values[row, column]:g} for sample "
            f"{str(new.samples[row])!r} at {str(new.features[column])!r}. Give calls of 0, 1 or 2."
        )
    return np.where(new.gaps(), GAP, new.values).astype("i1")
