"""New samples, brought into line with the data that a study learnt from."""

from collections.abc import Callable, Iterator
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
from gpubench.data.profile import Floats, Profile
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.reading import read_in_blocks, read_like
from gpubench.rna.cache import FEATURES_VERSION, FOLDS_VERSION
from gpubench.rna.fasta import note_on_too_long, read_records

MOST_LOST, MOST_LOST_OF_CALLS = 0.1, 0.05  # of what the model relies on; for calls, after imputation
MOST_FAILED = 0.1  # of the markers, past which it is the samples that failed
Hairpins = dict[str, Any] | None  # how a study computed its features, if it did


def read_new(source: io.Source, data: Any, known: Profile, hairpins: Hairpins, terminal: Terminal) -> Iterator[Dataset]:
    """In blocks of samples, where the format allows it."""
    if rna.is_fasta(source.data or ""):
        yield _hairpins(source, known, hairpins, terminal)
        return
    for table in read_in_blocks(source, data):
        for line in (io.describe(table), *table.notes):
            terminal.say(line)
        yield table


def read_labelled_like(
    source: io.Source,
    data: Any,
    labels: Any,
    classes: tuple[str, ...],
    known: Profile,
    hairpins: Hairpins,
    terminal: Terminal,
) -> tuple[Dataset, NDArray[np.bool_]]:
    """All the samples, and which of them have a label."""
    if rna.is_fasta(source.data or ""):
        data, source = _hairpins(source, known, hairpins, terminal), source.model_copy(update={"data": None})
    table, is_labelled = read_like(source, data, labels, classes)
    for line in table.notes:
        terminal.say(line)
    return table, is_labelled


def _hairpins(source: io.Source, known: Profile, hairpins: Hairpins, terminal: Terminal) -> Dataset:
    if hairpins is None:
        raise InputError(
            f"{source.data} holds sequences, and the study learnt from a table. Give a table with its columns."
        )
    if hairpins["version"] != f"{FOLDS_VERSION}.{FEATURES_VERSION}":
        raise InputError("The model learnt from another version of the hairpin features. Run its study again.")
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
    table: Dataset, known: Profile, reliance: Floats, min_call_rate: float, say: Callable[[str], None]
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values in `known`'s columns, alleles and type; and which samples have enough of them to be scored."""
    reference = known.reference
    absent = places_in(with_words_of(reference, table), reference) < 0
    _check_missing(table.name, absent, known, reliance)
    new = aligned(table.name, table, reference)
    new = replace(new, values=_as_kind_of(known, new))
    # Markers that failed for a whole batch count as missing features, while those are few, and against no sample.
    missing = absent | (failed_markers(new) if new.is_genotypes else new.gaps().all(axis=0)) & ~known.failed
    if len(new.samples) < A_BATCH or (missing & ~absent).mean() > MOST_FAILED:
        missing = absent
    _check_missing(table.name, missing, known, reliance)
    if missing.any():
        say(f"Filled in {counted(int(missing.sum()), 'missing feature')}: {listed(known.features[missing])}.")
    if (table.alleles is None or known.alleles is None) and not rna.is_fasta(table.name):
        check_same_coding(new, known, reliance)
    judged = new.take_features(~(known.failed | missing)) if (known.failed | missing).any() else new
    usable = has_call_rate(judged, min_call_rate) & ~new.gaps().all(axis=1)
    if not usable.all():
        say(f"Left unscored, for too many gaps: {listed(new.samples[~usable])}.")
    return new.values, usable


def _check_missing(name: str, missing: NDArray[np.bool_], known: Profile, reliance: Floats) -> None:
    """A missing marker is imputed, but only as well as those in LD with it are present."""
    lost, limit = reliance * missing, MOST_LOST_OF_CALLS if known.is_genotypes else MOST_LOST
    if known.is_genotypes:
        explained = (known.linkage / 100) ** 2
        present = explained * ~missing[known.neighbours]
        lost *= 1 - present.max(axis=1) * (present**2).sum(axis=1) / (explained**2).sum(axis=1).clip(1e-9)
    if lost.sum() > limit or missing.all():
        worst = known.features[np.lexsort((-lost, ~missing))[: min(3, missing.sum())]]
        raise InputError(
            f"{name} lacks {missing.sum():,} of the model's {len(missing):,} features, above all {listed(worst)}. "
            f"They carry {lost.sum():.0%} of what it relies on, and at most {limit:.0%} can be done without. "
            "Check the names, or run the study on the features that both have (--variants)."
        )


def _as_kind_of(known: Profile, new: Dataset) -> NDArray[Any]:
    if not known.is_genotypes:
        return new.with_nan()
    if new.is_genotypes:
        return new.values
    if len(odd := np.argwhere(~new.gaps() & ~np.isin(new.values, (0, 1, 2)))):
        row, column = odd[0]
        raise InputError(
            f"The study learnt from calls, and {new.name} has {new.values[row, column]:g} for sample "
            f"{str(new.samples[row])!r} at {str(new.features[column])!r}. Give calls of 0, 1 or 2."
        )
    return np.where(new.gaps(), GAP, new.values).astype("i1")
