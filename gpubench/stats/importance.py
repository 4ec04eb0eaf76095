"""How well a model's leading features stand up to noise."""

from collections.abc import Sequence

import pandas as pd

TOP = 10


def still_leading(table: pd.DataFrame, rates: Sequence[float]) -> pd.DataFrame:
    """[models, rates] for one context: the share of the TOP features at the first rate that are among the TOP."""
    top = table[table["rank"] <= TOP]
    first = top.loc[top["noise"] == rates[0], ["model", "feature"]]
    counts = top.merge(first).groupby(["model", "noise"], sort=False).size().unstack(fill_value=0)
    return counts.reindex(columns=rates, fill_value=0).div(first["model"].value_counts(), axis=0).loc[counts.index]
