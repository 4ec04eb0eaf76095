"""The chain of steps, fitted and kept, so that new samples are treated just as the training rows were."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, true_places
from gpubench._utils.storable import storable
from gpubench.preprocessing.correlation import stand_ins
from gpubench.preprocessing.genotypes import LdImputer, fit_ld_imputer, fit_minor_alleles, well_called_markers
from gpubench.preprocessing.measurements import fit_median_imputer, fit_range_guard
from gpubench.solvers.backends.device import Device
from gpubench.solvers.stack import Stack

FEATURE_COUNTS = ("low_call_rate", "constant", "collinear", "kept")
"""What can become of a feature."""


class Step(Protocol):
    def transform(self, stack: Stack) -> Stack:
        """May write over the stack that it is given."""


@storable
class FeatureFilter(NamedTuple):
    kept: NDArray[np.bool_]  # [matrices, features]

    def transform(self, stack: Stack) -> Stack:
        return stack.keep_features(self.kept)


class Preprocessor:
    """Fills gaps, and drops poorly called, constant and collinear features. Each matrix of a stack has its own fit."""

    kept_: NDArray[np.intp]
    """[matrices, features]: the dataset's columns that survived, in the order that models see them; then -1."""
    units_: NDArray[np.float64]
    """The same shape: how much each of those rises when the dataset's column rises by 1."""
    stand_ins_: tuple[NDArray[np.intp], NDArray[np.intp]]
    """[matrices, pairs] twice: the columns that were dropped as collinear, and those that stayed in their place."""
    counts_: NDArray[np.int32]
    """[matrices, FEATURE_COUNTS]"""

    def __init__(self, min_call_rate: float, max_correlation: float, for_new_samples: bool = False) -> None:
        """New samples may have a gap anywhere. Without them, only features that have a gap learn how to fill one."""
        self.min_call_rate, self.max_correlation, self.for_new_samples = min_call_rate, max_correlation, for_new_samples
        self.steps_: list[Step] = []

    def fit_transform(self, raw: Stack) -> Stack:
        if raw.shape.is_genotypes:
            filled = self._add(FeatureFilter(well_called_markers(raw, self.min_call_rate)), raw)
            filled = self._add(minor := fit_minor_alleles(filled), filled)
            filled = self._add(fit_ld_imputer(filled, self.for_new_samples), filled)
            (training, _), units = filled.ranges, np.where(minor.swapped, -1.0, 1.0)
        else:
            training, test = raw.ranges  # a median lies within its feature's range, so filling leaves these true
            filled = self._add(fit_median_imputer(raw, self.for_new_samples), raw)
            filled = self._add(
                guard := fit_range_guard(filled, training, None if self.for_new_samples else test), filled
            )
            (units := np.ones(raw.feature_index.shape)).flat[guard.columns] = 1 / guard.limits[2, :, 0].clip(1e-300)
        varying = self._add(FeatureFilter(varies := training.lowest < training.highest), filled)
        stand_in = stand_ins(varying, self.max_correlation)
        kept = self._add(FeatureFilter(stand_in < 0), varying)
        self.units_ = _among_kept(_among_kept(units, varies, filled), stand_in < 0, varying)
        (places, count), line = true_places(stand_in >= 0), np.arange(len(raw))[:, None]
        dropped, stayed = (varying.feature_index[line, own] for own in (places, stand_in[line, places]))
        self.stand_ins_ = np.where(is_filled(count), dropped, -1), np.where(is_filled(count), stayed, -1)
        left = np.column_stack([stack.n_features for stack in (raw, filled, varying, kept)])
        self.kept_, self.counts_ = kept.feature_index, -np.diff(left, append=np.int32(0))
        return kept

    def steps_on_host(self, device: Device) -> tuple[Step, ...]:
        """For other samples, with the features that `fit_transform` was given."""
        return tuple(step.on_host(device) if isinstance(step, LdImputer) else step for step in self.steps_)

    def _add(self, step: Step, stack: Stack) -> Stack:
        self.steps_.append(step)
        return step.transform(stack)


def _among_kept(values: NDArray[np.float64], kept: NDArray[np.bool_], before: Stack) -> NDArray[np.float64]:
    """Values for the features of `before`, laid out as its `keep_features(kept)` lays out the features."""
    kept = kept & (before.feature_index >= 0)
    if np.array_equal(kept.sum(axis=1), before.n_features):
        return values
    return np.take_along_axis(values, true_places(kept)[0], axis=1)
