"""ROC and precision-recall curves. Each split's model has scores of its own scale, so it gets a curve of its own."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.stats.splits import Floats

GRID = np.linspace(0, 1, 101)
FALSE_POSITIVE_RATES = GRID**2  # finer near 0, where a rare class is decided


def mean_curves(predictions: pd.DataFrame) -> tuple[Floats, Floats]:
    """For one cell: TPR at FALSE_POSITIVE_RATES, and precision at the recalls in GRID. Splits weigh by positives."""
    splits = [own for _, own in predictions.groupby(["repeat", "fold"]) if own["label"].nunique() == 2]
    curves = [_curves(own["label"].to_numpy(bool), own["score"].to_numpy()) for own in splits]
    roc, precision = np.average(curves, axis=0, weights=[own["label"].sum() for own in splits])
    return roc, precision


def _curves(labels: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    level = np.unique(-scores, return_inverse=True)[1]  # equal scores are called together
    tp, fp = (np.bincount(level, own).cumsum() for own in (labels, ~labels))
    roc = np.interp(FALSE_POSITIVE_RATES, np.append(0, fp / fp[-1]), np.append(0, tp / tp[-1]))
    return roc, (tp / (tp + fp))[np.searchsorted(tp / tp[-1], GRID.clip(1e-6) - 1e-9)]
