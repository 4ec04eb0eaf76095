"""A sequence's folds: its own and its shuffles' from the batched solver, and its ensemble from ViennaRNA."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.rna.mfe import UNSHUFFLED, Fold, Variants, fold_variants
from gpubench.rna.vienna import vienna
from gpubench.solvers.backends import open_device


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
    """One sequence's folds. Each is made when first asked for, unless `saved` or `fold_together` gave it."""

    def __init__(self, sequence: str, saved: bytes | None = None) -> None:
        self.sequence = sequence
        self.known: dict[str, Any] = json.loads(saved) if saved else {}

    def dump(self) -> bytes | None:
        return json.dumps(self.known, separators=(",", ":")).encode() if self.known else None

    def mfe(self) -> Fold:
        fold_together([(self, 0)])
        return Fold(*self.known["mfe"])

    def ensemble(self) -> Ensemble:
        if "ensemble" not in self.known:
            self.known["ensemble"] = fold_ensemble(self.sequence, self.mfe())
        return Ensemble(*self.known["ensemble"])

    def shuffled(self, count: int) -> list[tuple[str, float]]:
        """Each one's brackets and energy. A larger count only adds to a smaller."""
        fold_together([(self, count)])
        return list(self.known["shuffled"][:count])

    def missing(self, shuffles: int) -> list[int]:
        return [UNSHUFFLED] * ("mfe" not in self.known) + list(range(len(self.known.get("shuffled", ())), shuffles))


def fold_together(wanted: Sequence[tuple[Folds, int]], device: str = "cpu") -> None:
    """Give each its MFE structure and those of that many shuffles, folding all that they lack in one batch."""
    lacking = {folds: numbers for folds, shuffles in wanted if (numbers := folds.missing(shuffles))}
    if not lacking:
        return
    variants = [Variants(folds.sequence, numbers) for folds, numbers in lacking.items()]
    made = iter(fold_variants(open_device(device), variants))
    for folds, numbers in lacking.items():
        for number in numbers:
            if number == UNSHUFFLED:
                folds.known["mfe"] = next(made)
            else:
                folds.known.setdefault("shuffled", []).append(next(made))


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
