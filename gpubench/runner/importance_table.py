"""The table of importance: each model's leading features in each condition, as means over its splits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gpubench.io.dataset import Dataset
from gpubench.runner.plan import Cells, Plan
from gpubench.stats.intervals import FACTORS

MOST_LISTED = 250  # features of one model in one condition
COLUMNS = ["feature", "importance", "effect", "allele", "chosen", "rank", "chromosome", "position", "stands_for"]


def importance_table(
    plan: Plan, rows: pd.DataFrame, units: Iterable[tuple[Cells, NDArray[np.int32], list[pa.Array]]]
) -> pd.DataFrame:
    """`rows` has every cell of the plan, in its order. A split that did not use a feature counts as 0."""
    cells, entries = plan.cells(), rows.groupby(FACTORS, sort=False).ngroup().to_numpy()
    width, sums, twins = max(len(pool.table.features) for pool in plan.pools), [], []
    for own, lengths, fields in units:
        if lengths.any():
            feature, importance, effect, stand_in = (field.to_numpy() for field in fields)
            start, kept = np.repeat(entries[np.searchsorted(cells, own)] * width, lengths), stand_in < 0
            found = pd.DataFrame({"importance": importance[kept], "effect": effect[kept], "chosen": 1.0}, dtype="f8")
            sums.append(found.groupby((start + feature)[kept]).sum(min_count=1))
            twins.append(np.unique(((start + stand_in) * width + feature)[~kept]))
    if not sums:
        return pd.DataFrame(columns=[*FACTORS, *COLUMNS])
    table = pd.concat(sums).groupby(level=0).sum(min_count=1)
    entry, feature = np.divmod(table.index.to_numpy(), width)
    table = table.div(np.bincount(entries, rows["status"] != "failed")[entry], axis=0)
    # Rounded, since the last digits depend on how the splits were batched.
    table = table.astype("f4").assign(entry=entry, feature=feature)
    table = table.sort_values(["entry", "importance"], ascending=[True, False], kind="stable")
    table = table.assign(rank=table.groupby("entry").cumcount() + 1).query(f"rank <= {MOST_LISTED}")
    first_row = np.unique(entries, return_index=True)[1][table["entry"]]
    pairs = np.divmod(np.unique(np.concatenate(twins)), width)
    datasets = [pool.table for pool in plan.pools]
    # Grouped by number: pandas would write out an array of the datasets themselves as text, which takes seconds.
    first_pool = np.array([datasets.index(own) for own in datasets])[plan.axes(cells[first_row]).pool]
    parts = [_named(own, datasets[pool], *pairs) for pool, own in table.groupby(first_pool, sort=False)]
    keys = rows[FACTORS].take(first_row).set_axis(table.index)
    return keys.join(pd.concat(parts)[COLUMNS]).reset_index(drop=True)


def _named(
    table: pd.DataFrame, dataset: Dataset, stand_in: NDArray[np.intp], dropped: NDArray[np.intp]
) -> pd.DataFrame:
    """`stand_in` is in terms of the table's index."""
    column, listed = table["feature"].to_numpy(), np.isin(stand_in, table.index)
    stands_for = pd.Series(dataset.features[dropped[listed]], dtype="str").groupby(stand_in[listed]).agg(";".join)
    alleles = None if dataset.alleles is None else dataset.alleles[:, 0]
    facts = {"feature": dataset.features, "allele": alleles, "chromosome": dataset.chromosomes}
    words = {name: pd.Series(None if own is None else own[column], table.index, "str") for name, own in facts.items()}
    position = pd.Series(None if dataset.positions is None else dataset.positions[column], table.index, "Int64")
    words["allele"] = words["allele"].where(table["effect"].notna())
    return table.assign(**words, position=position.where(position > 0), stands_for=stands_for.astype("str"))
