"""The copy of a study's data in its folder, which lets the folder serve `report` and `predict` alone."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpubench import io
from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically
from gpubench.data.draws import key_of
from gpubench.data.pool import POOL_FACTORS, Pool
from gpubench.io.dataset import Dataset
from gpubench.store.folder import RunFolder
from gpubench.store.migrations import current_record, current_table

POOLS = "data/pools.parquet"


def table_files(pools: list[Pool]) -> dict[Dataset, str]:
    """Each table's path within the folder, named by its content."""
    users: dict[Dataset, list[str]] = {}
    for pool in pools:
        users.setdefault(pool.table, []).extend((pool.dataset, pool.fingerprint))
    return {
        table: f"data/{key_of(json.dumps([own, table.features.tolist()])):016x}.dataset" for table, own in users.items()
    }


def save_pools(folder: RunFolder, pools: list[Pool], index: Path, say: Callable[[str], None]) -> None:
    """Save each table that the folder lacks, and write to `index` which of their rows each pool has."""
    files = table_files(pools)
    for table, name in files.items():
        if (path := folder.path / name).exists():
            if _is_whole(path):
                continue
            say(f"{path} is damaged, so it is written again.")
        with atomically(path) as draft:
            io.save(table, draft)
    pd.concat([_members(pool, files[pool.table]) for pool in pools]).to_parquet(index, index=False)


def _is_whole(path: Path) -> bool:
    """A saved dataset is a ZIP archive, whose checksums are tested as it is read."""
    try:
        io.read(io.Source(data=path))
    except InputError:
        return False
    return True


def load_pools(folder: Path, **wanted: str) -> Iterator[Pool]:
    """Those at the `wanted` levels; `shuffle=""` asks for real negatives. A table that several share is read once."""
    run = RunFolder(folder)
    record = current_record(run.record() or {})
    classes = {own["dataset"]: tuple(own["classes"]) for own in record["inputs"]}
    with run.reading(POOLS) as path:
        members = current_table(pd.read_parquet(path), record)
    for name, level in wanted.items():
        members = members[members[name] == level]
    for file, sharers in members.groupby("table", sort=False):
        with run.reading(f"data/{Path(file).name}") as path:
            table = io.read(io.Source(data=path))
        for (dataset, negatives, relatives, shuffle), own in sharers.groupby([*POOL_FACTORS, "shuffle"], sort=False):
            samples, groups = (own[name].to_numpy(str) for name in ("sample", "group"))
            rows, labels = own["row"].to_numpy(np.intp), own["label"].to_numpy()
            pool = Pool(dataset, negatives, table, rows, samples, labels, groups, classes=classes[dataset])
            yield replace(pool, shuffle=shuffle or None, relatives=relatives)


def _members(pool: Pool, table: str) -> pd.DataFrame:
    facts = {**pool.levels, "table": table, "shuffle": pool.shuffle or ""}
    return pd.DataFrame({**facts, "row": pool.rows, "sample": pool.samples, "label": pool.labels, "group": pool.groups})
