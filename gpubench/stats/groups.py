"""Results for each of the user's own groups, such as herds."""

import pandas as pd

from gpubench.data.pool import POOL_FACTORS, Pool
from gpubench.stats.intervals import FACTORS
from gpubench.tasks.metrics import Confusion

GROUP_METRICS = {
    "binary": ("accuracy", "tpr", "tnr", "balanced_accuracy"),
    "multiclass": ("accuracy",),
    "regression": ("pearson", "rmse", "mae", "bias"),
}
COUNTS = {"binary": Confusion._fields, "multiclass": ("n_test", "correct"), "regression": ("n_test",)}


def group_columns(task: str) -> list[str]:
    return [*FACTORS, "group", "samples", *COUNTS[task], *GROUP_METRICS[task]]


def by_group(predictions: pd.DataFrame, pools: list[Pool], task: str) -> pd.DataFrame:
    """A row for each condition and group. `samples` counts each tested sample once, and the other counts each test."""
    members = [
        pd.DataFrame({**pool.levels, "sample": pool.samples, "group": pool.table.groups[pool.rows]})
        for pool in pools
        if pool.table.groups is not None
    ]
    if not members:
        return pd.DataFrame(columns=group_columns(task))
    tested = predictions.merge(pd.concat(members), on=[*POOL_FACTORS, "sample"])
    keys = [tested[name] for name in (*FACTORS, "group")]
    measure = {"binary": _of_two_classes, "multiclass": _of_many_classes, "regression": _of_a_trait}[task]
    table = measure(tested["label"], tested["predicted"], keys)
    return table.assign(samples=tested["sample"].groupby(keys).nunique()).reset_index()[group_columns(task)]


def _of_two_classes(label: pd.Series, predicted: pd.Series, keys: list[pd.Series]) -> pd.DataFrame:
    label, called = label == 1, predicted == 1
    kinds = Confusion(label & called, ~label & called, ~label & ~called, label & ~called)._asdict()
    counts = pd.DataFrame(kinds).groupby(keys).sum()
    return counts.assign(**Confusion(*counts.to_numpy().T).metrics())


def _of_many_classes(label: pd.Series, predicted: pd.Series, keys: list[pd.Series]) -> pd.DataFrame:
    return (label == predicted).groupby(keys).agg(n_test="size", correct="sum", accuracy="mean")


def _of_a_trait(label: pd.Series, predicted: pd.Series, keys: list[pd.Series]) -> pd.DataFrame:
    """The bias is by how much a group's predictions are too high, on average."""
    error, (y, x) = predicted - label, (own - own.groupby(keys).transform("mean") for own in (label, predicted))
    terms = {"bias": error, "mae": error.abs(), "squared": error**2, "xy": x * y, "xx": x * x, "yy": y * y}
    means, groups = pd.DataFrame(terms).groupby(keys).mean(), label.groupby(keys)
    pearson = (means["xy"] / means["xx"] ** 0.5 / means["yy"] ** 0.5).where(groups.nunique() > 2)
    return means.assign(n_test=groups.size(), rmse=means["squared"] ** 0.5, pearson=pearson)
