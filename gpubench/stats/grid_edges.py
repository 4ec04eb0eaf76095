"""Where a wider grid would matter. A winner on an edge is no sign of that: on a flat grid, any value wins by luck."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpubench.stats.intervals import FACTORS
from gpubench.tasks.metrics import IN_TRAIT_UNITS, sign_of

LEAST_GAIN = 0.01  # in the study's metric, expected of one more step
LEAST_Z = 3  # for the last step's gain, over an entry's splits
SPLIT = [*FACTORS, "repeat", "fold"]


class RisingEdge(NamedTuple):
    model: str
    parameter: str
    is_largest: bool  # or the smallest value
    value: float
    gain: float  # of the last step
    noise: float


def rising_edges(rows: pd.DataFrame, tuning: pd.DataFrame, metric: str) -> Iterator[RisingEdge]:
    """For each model and parameter whose inner result still climbs at an end of the grid, the steepest entry."""
    edged = rows[[*FACTORS, "edge"]].assign(edge=rows["edge"].str.split(",")).explode("edge")
    wins = edged.value_counts().rename("wins").reset_index().join(rows.groupby(FACTORS).size().rename("of"), on=FACTORS)
    for (model, name), entries in wins[2 * wins["wins"] >= wins["of"]].groupby(["model", "edge"], sort=False):
        tried = tuning.merge(entries[FACTORS]).assign(merit=lambda own: sign_of(metric) * own[metric])
        if metric in IN_TRAIT_UNITS:  # as a share of the best error, which a gain of LEAST_GAIN suits
            tried["merit"] /= tried.groupby(FACTORS)[metric].transform("min")
        values = {text: json.loads(text)[name] for text in tried["params"].unique()}
        profile = tried.assign(value=tried["params"].map(values)).groupby([*SPLIT, "value"])["merit"].max()
        for is_largest in (False, True):
            if len(rising := _rising(profile.reset_index(), is_largest)):
                steepest = rising.loc[rising["gain"].idxmax()]
                yield RisingEdge(model, name, is_largest, *steepest[["value", "gain", "noise"]])


def _rising(profile: pd.DataFrame, is_largest: bool) -> pd.DataFrame:
    """The next step is taken to gain less than the last by as much as the last gained less than the one before."""
    inwards = profile.sort_values("value", ascending=not is_largest).groupby(SPLIT)
    edge, second, third = (inwards.nth(step).set_index(SPLIT) for step in range(3))
    steps = {
        "value": edge["value"],
        "gain": edge["merit"] - second["merit"],
        "before": second["merit"] - third["merit"],
    }
    entries = pd.DataFrame(steps).groupby(FACTORS)
    means, error = entries.mean(), entries["gain"].sem().fillna(LEAST_GAIN)
    expected = means["gain"] ** 2 / np.maximum(means["gain"], means["before"])
    return means[(means["gain"] > LEAST_Z * error) & (expected >= LEAST_GAIN)].reset_index()
