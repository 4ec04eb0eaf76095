"""ROC, precision-recall and calibration curves."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.stats.splits import Floats
from gpubench.tasks.calibration import fit_calibration

GRID = np.linspace(0, 1, 101)
FALSE_POSITIVE_RATES = GRID**2  # finer near 0, where a rare class is decided
FEWEST_IN_BIN = 10


def mean_curves(predictions: pd.DataFrame) -> tuple[Floats, Floats]:
    """For one entry: TPR at FALSE_POSITIVE_RATES, and precision at the recalls in GRID. Splits weigh by positives."""
    splits = [own for _, own in predictions.groupby(["repeat", "fold"]) if own["label"].nunique() == 2]
    curves = [_curves(own["label"].to_numpy(bool), own["score"].to_numpy()) for own in splits]
    roc, precision = np.average(curves, axis=0, weights=[own["label"].sum() for own in splits])
    return roc, precision


def reliability(predictions: pd.DataFrame) -> pd.DataFrame:
    """For one entry, by tenths of the calibrated probability: its mean, and the mean label.

    Each sample's probability is learnt on the other half of the samples.
    """
    labels, scores = predictions["label"].to_numpy(bool), predictions["score"].to_numpy()
    half = predictions.groupby("label")["sample"].transform(lambda own: pd.factorize(own)[0] % 2).to_numpy(bool)
    probability = np.full(len(labels), np.nan)
    for side in (half, ~half):
        if len(set(labels[~side])) == 2:
            probability[side] = fit_calibration(scores[~side], labels[~side]).probability(scores[side])
    bins = predictions.assign(probability=probability).groupby(np.floor(10 * probability))
    return bins[["probability", "label"]].mean()[bins["sample"].nunique() >= FEWEST_IN_BIN]


def _curves(labels: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    level = np.unique(-scores, return_inverse=True)[1]  # equal scores are called together
    tp, fp = (np.bincount(level, own).cumsum() for own in (labels, ~labels))
    roc = np.interp(FALSE_POSITIVE_RATES, np.append(0, fp / fp[-1]), np.append(0, tp / tp[-1]))
    return roc, (tp / (tp + fp))[np.searchsorted(tp / tp[-1], GRID.clip(1e-6) - 1e-9)]
