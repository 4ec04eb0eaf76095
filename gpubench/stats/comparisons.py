"""Three questions that the paired test answers: which model, which remedy, and how much noise is too much."""

from itertools import combinations

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.stats.intervals import FACTORS
from gpubench.stats.paired import contrasts, factors_but, holm
from gpubench.tasks.metrics import METRICS, sign_of

KEPT_SHARE = 0.8  # of the clean TPR
LEAST_CLEAN_TPR = 0.2
BREAKS, HOLDS, CANNOT_TELL = "breaks down", "holds", "cannot tell"
LOW_TPR, UNTESTED = "clean TPR under 0.2", "too few splits"


def compare_models(rows: pd.DataFrame, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Every pair of models in each setting.

    `p_holm` takes all of a setting's pairs as a family, and `p_leader` only those of the model that is furthest ahead.
    """
    if metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
    table, setting = (
        contrasts(rows, "model", list(combinations(rows["model"].unique(), 2)), metric),
        factors_but("model"),
    )
    lead = table["difference"] * sign_of(metric)
    sides = [
        table[setting].assign(model=table[side], lead=sign * lead) for side, sign in (("model", 1), ("against", -1))
    ]
    leads = pd.concat(sides).groupby(FACTORS, sort=False)["lead"].mean().round(12).reset_index()
    leaders = leads.sort_values("lead", ascending=False, kind="stable").drop_duplicates(setting)
    leader = table[setting].merge(leaders, how="left")["model"]
    of_leader = table[(table["model"] == leader) | (table["against"] == leader)]
    return table.assign(p_holm=holm(table, setting), p_leader=holm(of_leader, setting, against_leader=True))


def baseline_remedy(rows: pd.DataFrame) -> str:
    """`none`, or else a remedy that every model takes."""
    return min(rows["remedy"].unique(), key=lambda remedy: (remedy != "none", remedy == "class-weights"))


def compare_remedies(rows: pd.DataFrame, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Each remedy's change in the metric. All models and remedies at one rate of one setting are a family."""
    baseline = baseline_remedy(rows)
    pairs = [(remedy, baseline) for remedy in rows["remedy"].unique() if remedy != baseline]
    table = contrasts(rows if pairs else rows.head(1), "remedy", pairs, metric)
    return table.assign(p_holm=holm(table, factors_but("model", "remedy")))


def breakdown_points(rows: pd.DataFrame) -> pd.DataFrame:
    """By the paired interval of TPR - 0.8 x clean TPR at each rate.

    `holds_to` is the highest rate up to which it stays above 0, and `breakdown` the lowest from which it stays below.
    """
    keys, rates = factors_but("noise"), sorted(set(rows["noise"].unique()) - {0})
    rows = rows if rates else rows.head(1)
    tests = contrasts(rows, "noise", [(rate, 0.0) for rate in rates], "tpr", KEPT_SHARE).dropna(subset="high")
    rising, falling = tests.sort_values("noise"), tests.sort_values("noise", ascending=False)
    stays_above = rising.assign(above=rising["low"] > 0).groupby(keys)["above"].cummin().astype(bool)
    stays_below = falling.assign(below=falling["high"] < 0).groupby(keys)["below"].cummin().astype(bool)
    counts = rows[(rows["noise"] == 0) & bool(rates)].groupby(keys, sort=False)[["tp", "fn"]].sum().astype("f8")
    clean = (counts["tp"] / counts.sum(axis=1)).dropna()
    table = clean.to_frame("clean_tpr")
    table["highest_rate"] = tests.groupby(keys)["noise"].max().reindex(table.index)
    table["holds_to"] = rising[stays_above].groupby(keys)["noise"].max().reindex(table.index)
    table["breakdown"] = falling[stays_below].groupby(keys)["noise"].min().reindex(table.index)
    too_low = clean.round(12) < LEAST_CLEAN_TPR
    table.loc[too_low, ["holds_to", "breakdown"]] = np.nan
    holds = table["holds_to"] == table["highest_rate"]
    cases = [too_low, table["highest_rate"].isna(), table["breakdown"].notna(), holds]
    return table.assign(verdict=np.select(cases, [LOW_TPR, UNTESTED, BREAKS, HOLDS], CANNOT_TELL)).reset_index()
