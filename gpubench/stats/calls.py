"""What one model's test predictions show, for many classes or a trait. Each test of a sample counts once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

TOP_SHARE = 0.1
SPLIT = ["repeat", "fold"]


class TraitFit(NamedTuple):
    slope: float  # of observed on predicted, within splits: 1 if differences are predicted at their true size
    top_picked: float  # the share of a test part's true top tenth that is in its predicted top tenth


def confusion_matrix(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each predicted one."""
    counts = predictions.groupby(["label", "predicted"]).size().unstack(fill_value=0)
    return counts.reindex(index=classes, columns=classes, fill_value=0)


def recalls(confusion: pd.DataFrame) -> pd.Series:
    return np.diag(confusion) / confusion.sum(axis=1)


def trait_fit(predictions: pd.DataFrame) -> TraitFit:
    splits = predictions.groupby(SPLIT)
    y, x = (predictions[name] - splits[name].transform("mean") for name in ("label", "predicted"))
    slope = x @ y / (x @ x) if x @ x > 1e-12 * (y @ y) else np.nan
    wanted = np.maximum(np.rint(TOP_SHARE * splits["label"].transform("size")), 1)

    def chance_of_being_top(name: str) -> pd.Series:
        """Samples that tie for the last places share them."""
        first, last = (splits[name].rank(method=method, ascending=False) for method in ("min", "max"))
        return ((wanted - first + 1) / (last - first + 1)).clip(0, 1)

    is_best = chance_of_being_top("label")
    return TraitFit(float(slope), float(is_best @ chance_of_being_top("predicted") / is_best.sum()))
