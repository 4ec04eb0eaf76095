"""New samples, brought into line with the data that a study learnt from."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench import io, rna
from gpubench.alignment import aligned
from gpubench.dataset import GAP, Dataset
from gpubench.errors import InputError
from gpubench.io.wording import counted, listed
from gpubench.protocol.preparation import well_called_samples
from gpubench.rna.fasta import read_records
from gpubench.terminal import Terminal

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
    with terminal.progress("Hairpin features") as update:
        values = rna.compute_features(
            sequences, known.features.tolist(), shuffles=hairpins["shuffles"], on_progress=update
        )
    return Dataset(source.data.name, np.array(names), known.features, values)


def in_line(
    table: Dataset, known: Dataset, min_call_rate: float, say: Callable[[str], None]
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values in `known`'s columns, alleles and type; and which samples have enough of them to be scored."""
    absent = ~np.isin(known.features, table.features)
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
    if known.is_genotypes and (table.alleles is None or known.alleles is None):
        _check_orientation(new, known)
    usable = well_called_samples(new.take_features(~absent), min_call_rate) & ~new.gaps().all(axis=1)
    if not usable.all():
        say(f"Left unscored, for too many gaps: {listed(new.samples[~usable])}.")
    return new.values, usable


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


def _check_orientation(new: Dataset, known: Dataset) -> None:
    """Without alleles to compare, a file that counts the other ones shows in its frequencies."""
    expected, found = _mean_calls(known) - 1, _mean_calls(new) - 1
    telling = (np.abs(expected) > 0.4) & ~np.isnan(found)
    if not telling.any():
        return
    mirrored = np.mean(found[telling] * np.sign(expected[telling]) < -0.4)
    # A few samples are often homozygous for a rare allele by chance, as the study's own samples are.
    by_chance = np.mean(known.values[:, telling] == np.where(expected[telling] > 0, 0, 2)) / len(new.samples)
    if mirrored > 0.02 + 3 * by_chance + 3 / telling.sum():
        raise InputError(
            f"{new.name} seems to count the other allele at {mirrored:.0%} of the markers that can tell, and one of "
            "the files names no alleles to align them by. Use PLINK or VCF files for both, or count the same alleles."
        )


def _mean_calls(table: Dataset) -> NDArray[np.float64]:
    called = table.values != GAP
    with np.errstate(invalid="ignore"):
        return (table.values * called).sum(axis=0) / called.sum(axis=0)
