"""Results for each of the user's own groups, such as herds."""

import pandas as pd

from gpubench.data.pool import POOL_FACTORS, Pool
from gpubench.stats.intervals import FACTORS
from gpubench.tasks.metrics import Confusion

GROUP_METRICS = ("accuracy", "tpr", "tnr", "balanced_accuracy")
GROUP_COLUMNS = [*FACTORS, "group", "samples", *Confusion._fields, *GROUP_METRICS]


def by_group(predictions: pd.DataFrame, pools: list[Pool]) -> pd.DataFrame:
    """A row for each cell and group. `samples` counts each tested sample once, and the other counts each test."""
    members = [
        pd.DataFrame({**pool.levels, "sample": pool.samples, "group": pool.table.groups[pool.rows]})
        for pool in pools
        if pool.table.groups is not None
    ]
    if not members:
        return pd.DataFrame(columns=GROUP_COLUMNS)
    tested = predictions.merge(pd.concat(members), on=[*POOL_FACTORS, "sample"])
    label, called = tested["label"] == 1, tested["predicted"] == 1
    kinds = Confusion(label & called, ~label & called, ~label & ~called, label & ~called)._asdict()
    groups = tested.assign(**kinds).groupby([*FACTORS, "group"])
    counts = groups[list(kinds)].sum()
    table = counts.assign(samples=groups["sample"].nunique(), **Confusion(*counts.to_numpy().T).metrics())
    return table.reset_index()[GROUP_COLUMNS]
