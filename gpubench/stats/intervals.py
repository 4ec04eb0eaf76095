"""Means over splits, with intervals that allow for the splits' overlap (Nadeau and Bengio, 2003)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gpubench.tasks.metrics import METRICS, Confusion

FACTORS = ["dataset", "negatives", "feature_set", "noise", "remedy", "scheme", "model"]
CONFIDENCE = 0.95


def overlap(rows: pd.DataFrame) -> pd.Series:
    """Each result row's test rows over its training rows."""
    return (rows[list(Confusion._fields)].sum(axis=1, min_count=1) / rows["train_rows"]).astype("f8")


def standard_error(variance: Any, splits: Any, test_over_train: Any) -> Any:
    return np.sqrt(variance * (1 / splits + test_over_train))


def half_width(variance: Any, splits: Any, test_over_train: Any) -> Any:
    """NaN for fewer than two splits."""
    return stdtrit(splits - 1, (1 + CONFIDENCE) / 2) * standard_error(variance, splits, test_over_train)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell: for each metric its mean, interval, and the number of defined values that they rest on."""
    cells = rows.assign(overlap=overlap(rows), failed=rows["status"] == "failed").groupby(FACTORS, sort=False)
    index, ratio = cells.size().index, cells["overlap"].mean().to_numpy()[:, None]
    mean, variance, count = (cells[list(METRICS)].agg(name).to_numpy() for name in ("mean", "var", "count"))
    with np.errstate(divide="ignore", invalid="ignore"):
        margin = half_width(variance, count, ratio)
    least = np.where(np.array(METRICS) == "mcc", -1, 0)
    parts = {
        "mean": mean,
        "low": (mean - margin).clip(least, 1),
        "high": (mean + margin).clip(least, 1),
        "count": count,
    }
    columns = {
        f"{metric}_{name}": part[:, place] for place, metric in enumerate(METRICS) for name, part in parts.items()
    }
    return pd.DataFrame({"splits": cells.size(), "failed": cells["failed"].sum(), **columns}, index).reset_index()
