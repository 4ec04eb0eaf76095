"""The copy of a study's data in its folder, which lets the folder serve `report` and `predict` alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gpubench import io
from gpubench.dataset import Dataset
from gpubench.destination import atomically
from gpubench.errors import InputError
from gpubench.protocol.draws import key_of
from gpubench.protocol.pool import Pool
from gpubench.runner.inputs import Pools

INDEX = "data/pools.parquet"


def table_files(pools: Pools) -> dict[Dataset, str]:
    """Each table's path within the folder, named by its content."""
    users: dict[Dataset, list[object]] = {}
    for pool in pools.values():
        users.setdefault(pool.table, []).append((pool.dataset, pool.fingerprint))
    return {table: f"data/{key_of(own, table.features.tolist()):016x}.dataset" for table, own in users.items()}


def save_pools(folder: Path, pools: Pools) -> None:
    files = table_files(pools)
    for table, name in files.items():
        if not (folder / name).exists():
            with atomically(folder / name) as partial:
                io.save(table, partial)
    with atomically(folder / INDEX) as partial:
        pd.concat([_members(pool, files[pool.table]) for pool in pools.values()]).to_parquet(partial, index=False)


def load_pool(folder: Path, dataset: str, negatives: str) -> Pool:
    return next(_pools(folder, dataset=dataset, negatives=negatives))


def unshuffled_pools(folder: Path) -> Iterator[Pool]:
    """The pools whose negatives are real rows. A table that several share is read once."""
    return _pools(folder, shuffle="")


def _pools(folder: Path, **wanted: str) -> Iterator[Pool]:
    try:
        members = pd.read_parquet(folder / INDEX, filters=[(name, "==", value) for name, value in wanted.items()])
    except (OSError, ValueError):
        raise InputError(f"{folder} has lost {INDEX}. Run its study again: that restores it.") from None
    for file, sharers in members.groupby("table", sort=False):
        table = io.read(io.Source(data=folder / "data" / Path(file).name))
        for (dataset, negatives, shuffle), own in sharers.groupby(["dataset", "negatives", "shuffle"], sort=False):
            samples, groups = (own[name].to_numpy(str) for name in ("sample", "group"))
            rows, labels = own["row"].to_numpy(np.intp), own["label"].to_numpy(bool)
            yield Pool(dataset, negatives, table, rows, samples, labels, groups, shuffle=shuffle or None)


def _members(pool: Pool, table: str) -> pd.DataFrame:
    facts = {"dataset": pool.dataset, "negatives": pool.negatives, "table": table, "shuffle": pool.shuffle or ""}
    return pd.DataFrame({**facts, "row": pool.rows, "sample": pool.samples, "label": pool.labels, "group": pool.groups})
