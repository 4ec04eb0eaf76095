"""The paired t-test over shared splits, corrected for their overlap as the intervals are, and Holm's correction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gpubench.stats.intervals import CONFIDENCE, FACTORS, half_width, overlap, standard_error

ALPHA = round(1 - CONFIDENCE, 9)


def factors_but(*names: str) -> list[str]:
    return [factor for factor in FACTORS if factor not in names]


def class_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Each result row's test positives and test negatives."""
    sizes = {"test_positives": rows["tp"] + rows["fn"], "test_negatives": rows["tn"] + rows["fp"]}
    return pd.DataFrame(sizes).astype("f8")


def majority_share(sizes: pd.DataFrame) -> pd.Series:
    """The accuracy of always naming the larger class."""
    classes = sizes[["test_positives", "test_negatives"]]
    return classes.max(axis=1) / classes.sum(axis=1)


def contrasts(
    rows: pd.DataFrame, factor: str, pairs: Sequence[tuple[Any, Any]], metric: str, share: float = 1.0
) -> pd.DataFrame:
    """For each pair of `factor`'s levels, in each setting of the other factors: first - `share` x second.

    Only splits on which both have a value count, and a pair with no such split has no row.
    """
    others = factors_but(factor)
    values, sizes = _by_split(rows, factor, metric)
    first, second = (values.reindex(columns=[pair[side] for pair in pairs]) for side in (0, 1))
    differences = pd.DataFrame(first.to_numpy() - share * second.to_numpy(), values.index)
    grouped, sizes = differences.groupby(others, sort=False), sizes.groupby(others, sort=False).mean()
    table = sizes.loc[sizes.index.repeat(len(pairs))].reset_index()
    table[factor], table["against"] = np.tile(first.columns, len(sizes)), np.tile(second.columns, len(sizes))
    for name, statistic in (("splits", "count"), ("difference", "mean"), ("variance", "var")):
        table[name] = grouped.agg(statistic).to_numpy().ravel() if pairs else np.nan
    return _tested(table[table["splits"] > 0])[[*FACTORS, "against", "splits", "difference", "low", "high", "p"]]


def holm(table: pd.DataFrame, family: list[str]) -> pd.Series:
    """The column `p`, adjusted within each group of rows that agree in the columns `family`."""
    tested = table.dropna(subset="p").sort_values("p")
    families = tested.groupby(family, sort=False)
    scaled = tested["p"] * (families.cumcount(ascending=False) + 1)
    return scaled.groupby(families.ngroup()).cummax().clip(upper=1).reindex(table.index)


def _by_split(rows: pd.DataFrame, factor: str, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each split and a column for each level; and those splits' sizes."""
    sized = rows.assign(overlap=overlap(rows), step=1 / class_sizes(rows).min(axis=1).clip(lower=1))
    splits = sized.groupby([*factors_but(factor), "repeat", "fold"], sort=False)
    codes, levels = pd.factorize(rows[factor])
    values = np.full((splits.ngroups, len(levels)), np.nan)
    values[splits.ngroup(), codes] = rows[metric]
    sizes = splits[["overlap", "step"]].mean()
    return pd.DataFrame(values, sizes.index, levels), sizes


def _tested(table: pd.DataFrame) -> pd.DataFrame:
    # Counts are coarse, so a few splits can agree exactly by luck. That is rounding, not certainty.
    variance = table["variance"].mask(table["variance"] < 1e-24, table["step"] ** 2 / 12)
    spread, mean = (variance, table["splits"], table["overlap"]), table["difference"]
    p = 2 * stdtr(table["splits"] - 1, -mean.abs() / standard_error(*spread))
    return table.assign(low=mean - half_width(*spread), high=mean + half_width(*spread), p=p).reset_index(drop=True)
