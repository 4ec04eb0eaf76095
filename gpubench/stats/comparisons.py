"""Three questions that the paired test answers: which model, which remedy, and how much noise is too much."""

from itertools import combinations

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.stats.intervals import FACTORS
from gpubench.stats.paired import contrasts, factors_but, holm
from gpubench.stats.splits import split_sizes, task_of_rows
from gpubench.tasks import MulticlassTask
from gpubench.tasks.metrics import sign_of

KEPT_SHARE = 0.8  # of the task's noise metric, with clean labels
LEAST_CLEAN = 0.2  # TPR or correlation
LEAST_TIMES_GUESSING = 1.5  # for the balanced accuracy of many classes; 80% of much less would be guessing
BREAKS, HOLDS, CANNOT_TELL = "breaks down", "holds", "cannot tell"
UNTESTED = "too few splits"
TOO_WEAK = {
    "tpr": "clean TPR under 0.2",
    "pearson": "clean correlation under 0.2",
    "balanced_accuracy": "near guessing",
}


def compare_models(rows: pd.DataFrame, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Every pair of models in each condition.

    `p_holm` takes all of a condition's pairs as a family, and `p_leader` only those of the leading model.
    """
    if metric not in (metrics := task_of_rows(rows).metric_names):
        raise InputError(f"There is no metric {metric!r}. Choose from {', '.join(metrics)}.")
    table, condition = (
        contrasts(rows, "model", list(combinations(rows["model"].unique(), 2)), metric),
        factors_but("model"),
    )
    lead = table["difference"] * sign_of(metric)
    sides = [
        table[condition].assign(model=table[side], lead=sign * lead) for side, sign in (("model", 1), ("against", -1))
    ]
    leads = pd.concat(sides).groupby(FACTORS, sort=False)["lead"].mean().round(12).reset_index()
    leaders = leads.sort_values("lead", ascending=False, kind="stable").drop_duplicates(condition)
    leader = table[condition].merge(leaders, how="left")["model"]
    of_leader = table[(table["model"] == leader) | (table["against"] == leader)]
    return table.assign(p_holm=holm(table, condition), p_leader=holm(of_leader, condition, against_leader=True))


def baseline_remedy(rows: pd.DataFrame) -> str:
    """`none`, or else a remedy that every model takes."""
    return min(rows["remedy"].unique(), key=lambda remedy: (remedy != "none", remedy == "class-weights"))


def compare_remedies(rows: pd.DataFrame, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Each remedy's change in the metric. All models and remedies at one rate of one condition are a family."""
    baseline = baseline_remedy(rows)
    pairs = [(remedy, baseline) for remedy in rows["remedy"].unique() if remedy != baseline]
    table = contrasts(rows if pairs else rows.head(1), "remedy", pairs, metric)
    return table.assign(p_holm=holm(table, factors_but("model", "remedy")))


def breakdown_points(rows: pd.DataFrame) -> pd.DataFrame:
    """By the paired interval of the task's noise metric, less 0.8 x its clean value, at each rate.

    `holds_to` is the highest rate up to which it stays above 0, and `breakdown` the lowest from which it stays below.
    """
    keys, rates = factors_but("noise"), sorted(set(rows["noise"].unique()) - {0})
    metric = task_of_rows(rows).noise_metric
    rows = rows if rates else rows.head(1)
    tests = contrasts(rows, "noise", [(rate, 0.0) for rate in rates], metric, KEPT_SHARE).dropna(subset="high")
    rising, falling = tests.sort_values("noise"), tests.sort_values("noise", ascending=False)
    stays_above = rising.assign(above=rising["low"] > 0).groupby(keys)["above"].cummin().astype(bool)
    stays_below = falling.assign(below=falling["high"] < 0).groupby(keys)["below"].cummin().astype(bool)
    clean, least = _without_noise(rows[(rows["noise"] == 0) & bool(rates)], metric)
    table = clean.to_frame(f"clean_{metric}")
    table["highest_rate"] = tests.groupby(keys)["noise"].max().reindex(table.index)
    table["holds_to"] = rising[stays_above].groupby(keys)["noise"].max().reindex(table.index)
    table["breakdown"] = falling[stays_below].groupby(keys)["noise"].min().reindex(table.index)
    too_low = clean.round(12) < least
    table.loc[too_low, ["holds_to", "breakdown"]] = np.nan
    holds = table["holds_to"] == table["highest_rate"]
    cases = [too_low, table["highest_rate"].isna(), table["breakdown"].notna(), holds]
    return table.assign(
        verdict=np.select(cases, [TOO_WEAK[metric], UNTESTED, BREAKS, HOLDS], CANNOT_TELL)
    ).reset_index()


def _without_noise(rows: pd.DataFrame, metric: str) -> tuple[pd.Series, pd.Series | float]:
    """Each condition's mean, and the least that could break down."""
    rows = rows.dropna(subset=metric)
    sizes, keys = split_sizes(rows), [rows[name] for name in factors_but("noise")]
    weights = sizes["test_positives" if metric == "tpr" else "rows"]
    means = (rows[metric] * weights).groupby(keys, sort=False).sum() / weights.groupby(keys, sort=False).sum()
    if task_of_rows(rows) is MulticlassTask:
        return means, LEAST_TIMES_GUESSING / sizes["classes"].groupby(keys, sort=False).mean()
    return means, LEAST_CLEAN
