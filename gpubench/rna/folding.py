"""All that is asked of ViennaRNA, at its defaults. Saved folds are keyed by this file's text: an edit refolds them."""

import json
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.rna.shuffle import shuffle_dinucleotides


class Fold(NamedTuple):
    brackets: str
    energy: float  # kcal/mol


class Ensemble(NamedTuple):
    """The Boltzmann distribution over all structures."""

    energy: float
    mfe_probability: float
    diversity: float  # the mean base-pair distance between two structures
    pair_entropy: float  # -sum p log2 p over all pairs
    defect: float  # the expected share of bases that pair otherwise than in the MFE structure
    centroid: str
    centroid_energy: float
    centroid_distance: float
    mea: str
    mea_energy: float
    mea_accuracy: float
    paired: list[float]  # for each base, the probability that it pairs
    entropies: list[float]  # for each base, in bits
    support: list[float]  # for each pair of the MFE structure, its probability


class Folds:
    """One sequence's folds. Each is made when first asked for, unless `saved` holds it."""

    def __init__(self, sequence: str, saved: bytes | None = None) -> None:
        self.sequence = sequence
        self.known: dict[str, Any] = json.loads(saved) if saved else {}

    def dump(self) -> bytes:
        return json.dumps(self.known, separators=(",", ":")).encode()

    def mfe(self) -> Fold:
        if "mfe" not in self.known:
            self.known["mfe"] = fold(self.sequence)
        return Fold(*self.known["mfe"])

    def ensemble(self) -> Ensemble:
        if "ensemble" not in self.known:
            self.known["ensemble"] = fold_ensemble(self.sequence, self.mfe())
        return Ensemble(*self.known["ensemble"])

    def shuffled(self, count: int) -> list[Fold]:
        """Each shuffle is seeded by the sequence and its own number, so a larger count only adds to a smaller."""
        folds = self.known.setdefault("shuffled", [])
        for number in range(len(folds), count):
            folds.append(fold(shuffle_dinucleotides(self.sequence, Random(f"{self.sequence} {number}"))))
        return [Fold(*saved) for saved in folds[:count]]


def vienna() -> Any:
    try:
        import RNA
    except ModuleNotFoundError:
        raise InputError(
            "These features need ViennaRNA, from the extra `rna`. In a checkout, run pip install '.[rna]'"
        ) from None
    return RNA


def fold(sequence: str) -> Fold:
    """The structure of minimum free energy (MFE)."""
    brackets, energy = vienna().fold_compound(sequence).mfe()
    return Fold(brackets, round(energy, 2))


def fold_ensemble(sequence: str, mfe: Fold) -> Ensemble:
    compound = vienna().fold_compound(sequence)
    compound.exp_params_rescale(mfe.energy)  # keeps the partition function of a long stem from overflowing
    _, energy = compound.pf()
    probabilities = np.array(compound.bpp())  # upper triangle, counted from 1
    possible = probabilities[probabilities > 0]
    partners = vienna().ptable(mfe.brackets)
    centroid, centroid_distance = compound.centroid()
    mea, mea_accuracy = compound.MEA()
    return Ensemble(
        energy=energy,
        mfe_probability=compound.pr_structure(mfe.brackets),
        diversity=compound.mean_bp_distance(),
        pair_entropy=float(-possible @ np.log2(possible)),
        defect=compound.ensemble_defect(mfe.brackets),
        centroid=centroid,
        centroid_energy=round(compound.eval_structure(centroid), 2),
        centroid_distance=centroid_distance,
        mea=mea,
        mea_energy=round(compound.eval_structure(mea), 2),
        mea_accuracy=mea_accuracy,
        paired=_compact((probabilities.sum(axis=0) + probabilities.sum(axis=1))[1:]),
        entropies=_compact(compound.positional_entropy()[1:]),
        support=_compact([probabilities[i, j] for i, j in enumerate(partners) if 0 < i < j]),
    )


def _compact(values: NDArray[np.float64] | list[float]) -> list[float]:
    return list(np.round(values, 6).tolist())
