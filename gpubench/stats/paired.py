"""The paired t-test over shared splits, as uncertain as the intervals are, and Holm's correction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from gpubench.stats.intervals import FACTORS, TAIL
from gpubench.stats.splits import (
    CONFIDENCE,
    Entries,
    Floats,
    as_share,
    parts_of,
    split_sizes,
    task_of_rows,
    variance_of_mean,
    worth,
)
from gpubench.tasks import RegressionTask

ALPHA = round(1 - CONFIDENCE, 9)

Sides = tuple[NDArray[np.intp], NDArray[np.intp]]
"""For each shared split, the places of the two rows that are compared."""


def factors_but(*names: str) -> list[str]:
    return [factor for factor in FACTORS if factor not in names]


def majority_share(sizes: pd.DataFrame) -> pd.Series:
    """The accuracy of always naming the largest class."""
    return sizes["largest"] / sizes["rows"]


def contrasts(
    rows: pd.DataFrame, factor: str, pairs: Sequence[tuple[Any, Any]], metric: str, share: float = 1.0
) -> pd.DataFrame:
    """For each pair of `factor`'s levels, in each condition of the other factors: first - `share` x second.

    Only splits on which both have a value count, and a pair with no such split has no row.
    """
    others, columns = factors_but(factor), [*FACTORS, "against", "splits", "difference", "low", "high", "p"]
    first, second, pair = _paired_rows(rows, factor, pairs)
    condition = rows.groupby(others, sort=False).ngroup().to_numpy()[first]
    _, leading, entry = np.unique(condition * len(pairs) + pair, return_index=True, return_inverse=True)
    known = rows[metric].notna().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        tests = _tested(Entries(entry, known[first] & known[second]), rows, first, second, metric, share)
    table = rows[FACTORS].iloc[first[leading]].assign(against=rows[factor].array[second[leading]], **tests)
    return table.loc[table["splits"] > 0, columns].reset_index(drop=True)


def holm(table: pd.DataFrame, family: list[str], against_leader: bool = False) -> pd.Series:
    """The column `p`, adjusted within each group of rows that agree in the columns `family`.

    A leader is picked after the fact, so any pair of those still tied with it might have been the one tested.
    """
    tested = table.dropna(subset="p").sort_values("p")
    families = tested.groupby(family, sort=False)
    left = families.cumcount(ascending=False) + 1
    scaled = tested["p"] * (left * (left + 1) / 2 if against_leader else left)
    return scaled.groupby(families.ngroup()).cummax().clip(upper=1).reindex(table.index)


def _paired_rows(rows: pd.DataFrame, factor: str, pairs: Sequence[tuple[Any, Any]]) -> tuple[NDArray[np.intp], ...]:
    """For each split and pair: the place of the first level's row, of the second's, and of the pair."""
    splits, (codes, levels) = (
        rows.groupby([*factors_but(factor), "repeat", "fold"], sort=False),
        pd.factorize(rows[factor]),
    )
    places = np.full((splits.ngroups, len(levels) + 1), -1)  # the last column is for a level with no rows
    places[splits.ngroup(), codes] = np.arange(len(rows))
    first, second = (places[:, levels.get_indexer([pair[side] for pair in pairs])] for side in (0, 1))
    both = (first >= 0) & (second >= 0)
    return first[both], second[both], np.nonzero(both)[1]


def _tested(
    entries: Entries, rows: pd.DataFrame, first: NDArray[np.intp], second: NDArray[np.intp], metric: str, share: float
) -> dict[str, Floats]:
    """Results do not say on which samples two models err. Apart gives the most variance, and together the least."""
    sizes = split_sizes(rows)
    overlap = entries.mean(sizes["overlap"].to_numpy()[first])
    tests, compared = (
        worth(entries.splits, overlap),
        _of_a_trait if task_of_rows(rows) is RegressionTask else _of_classes,
    )
    difference, deviations, apart, together = compared(entries, rows, sizes, (first, second), metric, share, tests)
    variance, freedom = variance_of_mean(entries, deviations, apart, overlap)
    error, units = np.sqrt(np.maximum(variance, together / tests)), 2 if metric == "mcc" else 1
    margin = stdtrit(freedom, 1 - TAIL) * error
    ends = {"difference": difference, "low": difference - margin, "high": difference + margin}
    p = 2 * stdtr(freedom, -np.abs(difference) / error)
    return {"splits": entries.splits.astype(int), **{name: units * own for name, own in ends.items()}, "p": p}


def _of_classes(
    entries: Entries, rows: pd.DataFrame, sizes: pd.DataFrame, sides: Sides, metric: str, share: float, tests: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean difference, each split's deviation from it, and one split's variance if they err apart or together."""
    (first, second), parts = sides, parts_of(metric, task_of_rows(rows))
    (difference, apart, together), deviations = np.zeros((3, len(tests))), np.zeros(len(first))
    for part in parts:
        values, weights = as_share(rows[part.column].to_numpy("f8"), metric), sizes[part.weight].to_numpy()[first]
        one, other = (entries.mean(values[side], weights).clip(0, 1) for side in sides)
        trials = entries.mean(sizes[part.trials].to_numpy()[first])
        each = one * (1 - one) + share**2 * other * (1 - other)
        shared = 2 * share * (np.minimum(one, other) - one * other)
        difference += (one - share * other) / len(parts)
        apart += each / trials / len(parts) ** 2
        # As if they disagreed on one more sample, so that equal results are not taken for certainty.
        together += (each - shared + 1 / (trials * tests)) / trials / len(parts) ** 2
        deviations += entries.deviations(values[first] - share * values[second], weights) / len(parts)
    return difference, deviations, apart, together


def _of_a_trait(
    entries: Entries, rows: pd.DataFrame, sizes: pd.DataFrame, sides: Sides, metric: str, share: float, tests: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    (first, second), values = sides, rows[metric].to_numpy("f8")
    gaps, weights = values[first] - share * values[second], sizes["rows"].to_numpy()[first]
    one, other = (np.sqrt(entries.mean(sizes[f"{metric}_variance"].to_numpy()[side], weights)) for side in sides)
    apart = one**2 + (share * other) ** 2 + np.finfo("f8").tiny
    together = (one - share * other) ** 2 + apart / (entries.mean(weights) * tests)
    return entries.mean(gaps, weights), entries.deviations(gaps, weights), apart, together
