"""Structures of minimum free energy (MFE) for many sequences and their shuffles, in one batch on a device."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.rna.energy_model import energy_model
from gpubench.rna.vienna import vienna
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.fold import fold_sequences
from gpubench.solvers.shuffle import shuffle_dinucleotides
from gpubench.solvers.twister import keys_of_texts

UNSHUFFLED = -1


class Fold(NamedTuple):
    brackets: str
    energy: float  # kcal/mol


class Variants(NamedTuple):
    """Some of a sequence's shuffles. Each is seeded by the sequence and its own number, so none depends on another."""

    sequence: str
    numbers: Sequence[int]  # UNSHUFFLED is for the sequence itself


def fold_variants(device: Device, wanted: Sequence[Variants]) -> list[Fold]:
    """In the order of `wanted`, and of each one's numbers."""
    model = energy_model()
    letters, lengths = _letters(device, wanted)
    if model is None:
        return [fold_in_vienna(sequence) for sequence in _texts(device.to_host(letters))]
    brackets, energies = map(device.to_host, fold_sequences(device, model, letters, lengths))
    return list(map(Fold, _texts(brackets), (energies / 100).tolist()))


def spell_variants(device: Device, wanted: Sequence[Variants]) -> list[str]:
    """The sequences that `fold_variants` folds."""
    return _texts(device.to_host(_letters(device, wanted)[0]))


def fold_in_vienna(sequence: str) -> Fold:
    brackets, energy = vienna().fold_compound(sequence).mfe()
    return Fold(brackets, round(energy, 2))


def _letters(device: Device, wanted: Sequence[Variants]) -> tuple[Array, NDArray[np.int64]]:
    """A row for each variant, padded with zeros, and its length."""
    sequences = np.array([own.sequence for own in wanted], "S").repeat([len(own.numbers) for own in wanted])
    letters, lengths = device.xp.asarray(sequences[:, None].view(np.uint8)), np.char.str_len(sequences).astype(np.int64)
    rows = np.flatnonzero(np.concatenate([own.numbers for own in wanted]) != UNSHUFFLED)
    if len(rows):
        seeds = [
            f"{own.sequence} {number}".encode() for own in wanted for number in own.numbers if number != UNSHUFFLED
        ]
        shuffle_dinucleotides(device, letters, rows, lengths[rows], keys_of_texts(seeds))
    return letters, lengths


def _texts(rows: NDArray[np.uint8]) -> list[str]:
    return list(map(bytes.decode, rows.view(f"S{rows.shape[1]}").ravel().tolist()))
