"""The copy of a study's data in its folder, which lets the folder serve `report` and `predict` alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gpubench import io
from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically
from gpubench.data.draws import key_of
from gpubench.data.pool import Pool
from gpubench.io.dataset import Dataset
from gpubench.store.folder import RunFolder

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


def load_pool(folder: Path, dataset: str, negatives: str) -> Pool:
    return next(_pools(folder, dataset=dataset, negatives=negatives))


def unshuffled_pools(folder: Path) -> Iterator[Pool]:
    """The pools whose negatives are real rows. A table that several share is read once."""
    return _pools(folder, shuffle="")


def _pools(folder: Path, **wanted: str) -> Iterator[Pool]:
    run = RunFolder(folder)
    with run.reading(POOLS) as path:
        members = pd.read_parquet(path, filters=[(name, "==", value) for name, value in wanted.items()])
    for file, sharers in members.groupby("table", sort=False):
        with run.reading(f"data/{Path(file).name}") as path:
            table = io.read(io.Source(data=path))
        for (dataset, negatives, shuffle), own in sharers.groupby(["dataset", "negatives", "shuffle"], sort=False):
            samples, groups = (own[name].to_numpy(str) for name in ("sample", "group"))
            rows, labels = own["row"].to_numpy(np.intp), own["label"].to_numpy(bool)
            yield Pool(dataset, negatives, table, rows, samples, labels, groups, shuffle=shuffle or None)


def _members(pool: Pool, table: str) -> pd.DataFrame:
    facts = {"dataset": pool.dataset, "negatives": pool.negatives, "table": table, "shuffle": pool.shuffle or ""}
    return pd.DataFrame({**facts, "row": pool.rows, "sample": pool.samples, "label": pool.labels, "group": pool.groups})
