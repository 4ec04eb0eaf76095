"""Three questions that the paired test answers: which model, which remedy, and how much noise is too much."""

from itertools import combinations

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.stats.paired import contrasts, factors_but, holm
from gpubench.tasks.metrics import METRICS

KEPT_SHARE = 0.8  # of the clean TPR
LEAST_CLEAN_TPR = 0.2
BREAKS, NOT_SHOWN, LOW_TPR, UNTESTED = "breaks down", "not shown", "clean TPR under 0.2", "too few splits"


def compare_models(rows: pd.DataFrame, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Every pair of models in each setting. One setting's pairs are a family."""
    if metric not in METRICS:
        raise InputError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
    table = contrasts(rows, "model", list(combinations(rows["model"].unique(), 2)), metric)
    return table.assign(p_holm=holm(table, factors_but("model")))


def baseline_remedy(rows: pd.DataFrame) -> str:
    """`none`, or else a remedy that every model takes."""
    return min(rows["remedy"].unique(), key=lambda remedy: (remedy != "none", remedy == "class-weights"))


def compare_remedies(rows: pd.DataFrame) -> pd.DataFrame:
    """Each remedy's gain in balanced accuracy. All models and remedies at one rate of one setting are a family."""
    baseline = baseline_remedy(rows)
    pairs = [(remedy, baseline) for remedy in rows["remedy"].unique() if remedy != baseline]
    table = contrasts(rows if pairs else rows.head(1), "remedy", pairs, "balanced_accuracy")
    return table.assign(p_holm=holm(table, factors_but("model", "remedy")))


def breakdown_points(rows: pd.DataFrame) -> pd.DataFrame:
    """The lowest rate from which the paired interval of TPR - 0.8 x clean TPR stays below 0."""
    keys, rates = factors_but("noise"), sorted(set(rows["noise"].unique()) - {0})
    rows = rows if rates else rows.head(1)
    tests = contrasts(rows, "noise", [(rate, 0.0) for rate in rates], "tpr", KEPT_SHARE).dropna(subset="high")
    tests = tests.sort_values("noise", ascending=False)
    stays_below = tests.assign(below=tests["high"] < 0).groupby(keys)["below"].cummin().astype(bool)
    clean = rows[(rows["noise"] == 0) & bool(rates)].groupby(keys, sort=False)["tpr"].mean().dropna()
    table = clean.to_frame("clean_tpr")
    table["highest_rate"] = tests.groupby(keys)["noise"].max().reindex(table.index)
    table["breakdown"] = tests[stays_below].groupby(keys)["noise"].min().reindex(table.index)
    too_low = clean.round(12) < LEAST_CLEAN_TPR
    table.loc[too_low, "breakdown"] = np.nan
    cases = [too_low, table["highest_rate"].isna(), table["breakdown"].notna()]
    return table.assign(verdict=np.select(cases, [LOW_TPR, UNTESTED, BREAKS], NOT_SHOWN)).reset_index()
