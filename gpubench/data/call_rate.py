"""Which samples have enough genotype calls to be used."""

import numpy as np
from numpy.typing import NDArray

from gpubench.io.dataset import Dataset, is_well_called


def well_called_samples(table: Dataset, min_call_rate: float) -> NDArray[np.bool_]:
    """A sample is judged on the markers that worked, so that a few failed ones do not condemn every sample."""
    failed = failed_markers(table)
    return has_call_rate(table.take_features(~failed) if failed.any() else table, min_call_rate)


def has_call_rate(table: Dataset, min_call_rate: float, axis: int = 1) -> NDArray[np.bool_]:
    """For each sample, or along axis 0 for each marker. Measurements have no call rate."""
    gaps = table.gaps().sum(axis, "i4") if table.is_genotypes else np.zeros(table.values.shape[1 - axis], "i4")
    return is_well_called(gaps, table.values.shape[axis], min_call_rate)


def failed_markers(table: Dataset) -> NDArray[np.bool_]:
    """Those with no call in most samples. If that is all of them, it is the samples that failed."""
    failed = ~has_call_rate(table, 0.5, axis=0)
    return failed & ~failed.all()
