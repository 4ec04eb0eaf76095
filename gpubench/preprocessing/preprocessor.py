"""The chain of steps, fitted and kept, so that new samples are treated just as the training rows were."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpubench.preprocessing.correlation import uncorrelated
from gpubench.preprocessing.genotypes import fit_ld_imputer, fit_minor_alleles, well_called_markers
from gpubench.preprocessing.measurements import fit_median_imputer, fit_range_guard
from gpubench.solvers.stack import Stack

FEATURE_COUNTS = ("low_call_rate", "constant", "collinear", "kept")
"""What can become of a feature."""


class Step(Protocol):
    def transform(self, stack: Stack) -> Stack:
        """May write over the stack that it is given."""


class FeatureFilter(NamedTuple):
    kept: NDArray[np.bool_]  # [matrices, features]

    def transform(self, stack: Stack) -> Stack:
        return stack.keep_features(self.kept)


class Preprocessor:
    """Fills gaps, and drops poorly called, constant and collinear features. Each matrix of a stack has its own fit."""

    kept_: NDArray[np.intp]
    """[matrices, features]: the dataset's columns that survived, in the order that models see them; then -1."""
    counts_: NDArray[np.int32]
    """[matrices, FEATURE_COUNTS]"""

    def __init__(self, min_call_rate: float, max_correlation: float, for_new_samples: bool = False) -> None:
        """New samples may have a gap anywhere. Without them, only features that have a gap learn how to fill one."""
        self.min_call_rate, self.max_correlation, self.for_new_samples = min_call_rate, max_correlation, for_new_samples
        self.steps_: list[Step] = []

    def fit_transform(self, raw: Stack) -> Stack:
        if raw.shape.is_genotypes:
            filled = self._add(FeatureFilter(well_called_markers(raw, self.min_call_rate)), raw)
            filled = self._add(fit_minor_alleles(filled), filled)
            filled = self._add(fit_ld_imputer(filled, self.for_new_samples), filled)
            training, _ = filled.ranges
        else:
            training, test = raw.ranges  # a median lies within its feature's range, so filling leaves these true
            filled = self._add(fit_median_imputer(raw, self.for_new_samples), raw)
            filled = self._add(fit_range_guard(filled, training, None if self.for_new_samples else test), filled)
        varying = self._add(FeatureFilter(training.lowest < training.highest), filled)
        kept = self._add(FeatureFilter(uncorrelated(varying, self.max_correlation)), varying)
        left = np.column_stack([stack.n_features for stack in (raw, filled, varying, kept)])
        self.kept_, self.counts_ = kept.feature_index, -np.diff(left, append=np.int32(0))
        return kept

    def transform(self, stack: Stack) -> Stack:
        """Other samples, with the features that `fit_transform` was given."""
        for step in self.steps_:
            stack = step.transform(stack)
        return stack

    def _add(self, step: Step, stack: Stack) -> Stack:
        self.steps_.append(step)
        return step.transform(stack)
