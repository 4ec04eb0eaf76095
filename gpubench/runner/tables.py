"""The folder's tables, all derived from its units and the plan."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpubench.protocol.intervals import summarise
from gpubench.protocol.metrics import METRICS, Confusion
from gpubench.protocol.splits import Partition, partition, turns
from gpubench.runner.folder import RunFolder
from gpubench.runner.plan import CellKey, Plan
from gpubench.runner.saved_units import read_unit
from gpubench.runner.units import KEY_FIELDS, PREDICTION_FIELDS, ROW_FIELDS, TUNING_FIELDS
from gpubench.spreadsheet import write_csv
from gpubench.threads import parallel_map

KEYS = list(CellKey._fields)
RESULT_COLUMNS = [*KEYS, "engine", "device", "params", "status", "message", *Confusion._fields, *METRICS, "seconds"]
SPLIT_KEYS = [field for field in KEY_FIELDS if field[0] not in ("feature_set", "remedy", "model")]
SPLIT_FIELDS = [
    ("sample", pa.string()),
    ("part", pa.string()),
    ("label", pa.int8()),
    ("noisy_label", pa.int8()),
    ("inner_fold", pa.int16()),
]
ROW_GROUP = 2**17


def write_tables(folder: RunFolder, plan: Plan, draft: Callable[[str], Path]) -> pd.DataFrame:
    """Write each table to `draft(name)`, and return the result rows. The long tables are streamed, a unit at a time."""
    stamps = pd.Index(np.fromiter(map(plan.stamp, plan.cells()), "u8"))
    rows, units = _rows(folder, stamps)
    tuning = _unnested(units if plan.study.needs_inner_folds else {}, "tuning", TUNING_FIELDS)
    writers: dict[str, Callable[[Path], object]] = {
        "splits.parquet": partial(_stream, [*SPLIT_KEYS, *SPLIT_FIELDS], _splits(plan)),
        "results.csv": partial(write_csv, rows[RESULT_COLUMNS]),
        "results.parquet": partial(rows.to_parquet, index=False),
        "summary.csv": partial(write_csv, summarise(rows)),
        "tuning.parquet": partial(_stream, [*KEY_FIELDS, *TUNING_FIELDS], tuning),
    }
    if plan.study.predictions:
        predictions = _unnested(units, "test", PREDICTION_FIELDS)
        writers["predictions.parquet"] = partial(_stream, [*KEY_FIELDS, *PREDICTION_FIELDS], predictions)
    paths = {name: draft(name) for name in writers}
    parallel_map(lambda name: writers[name](paths[name]), writers)
    return rows


def _rows(folder: RunFolder, stamps: pd.Index) -> tuple[pd.DataFrame, dict[Path, np.ndarray]]:
    """The plan's rows in its order; and for each unit, in that order too, which of its rows they are."""
    tables, units, seen = [], [], np.zeros(len(stamps), bool)
    for path in folder.own_files("units"):
        table = read_unit(path, [name for name, _ in ROW_FIELDS])
        places = stamps.get_indexer(table["stamp"].to_numpy())
        if len(wanted := np.flatnonzero((places >= 0) & ~seen[places])):
            seen[places[wanted]] = True
            tables.append(table.take(wanted).append_column("place", pa.array(places[wanted])))
            units.append((places[wanted].min(), path, wanted))
    rows = pa.concat_tables(tables).sort_by("place").drop_columns(["stamp", "place"]).to_pandas()
    rows = rows.assign(**Confusion(*(rows[name] for name in Confusion._fields)).metrics())
    counts = [name for name, kind in ROW_FIELDS if kind == pa.int32() and name not in KEYS]
    rows = rows.astype(dict.fromkeys(counts, "Int32"))
    ordered = rows[[*RESULT_COLUMNS, *rows.columns.difference(RESULT_COLUMNS, sort=False)]]
    return ordered, {path: wanted for _, path, wanted in sorted(units, key=lambda unit: unit[0])}


def _unnested(units: dict[Path, np.ndarray], prefix: str, fields: list) -> Iterator[list[pa.Array]]:
    nested = [f"{prefix}.{name}" for name, _ in fields]
    for path, wanted in units.items():
        unit = read_unit(path, KEYS + nested).take(wanted).combine_chunks()
        owners = pc.list_parent_indices(unit[nested[0]])
        yield [*(unit[key].take(owners) for key in KEYS), *(pc.list_flatten(unit[name]) for name in nested)]


def _splits(plan: Plan) -> Iterator[list[pa.Array]]:
    study, with_folds = plan.study, plan.study.needs_inner_folds
    for pool in plan.pools.values():
        samples = pa.array(pool.samples, pa.string())
        for turn in turns(study):
            own = partition(study, pool, turn)
            yield from (_split(own, samples, noise, with_folds) for noise in study.noise)


def _split(own: Partition, samples: pa.Array, noise: float, with_folds: bool) -> list[pa.Array]:
    pool, members = own.pool, np.concatenate([own.train, own.test])
    is_test = np.arange(len(members)) >= len(own.train)
    keys = zip((pool.dataset, pool.negatives, noise, *own.turn), SPLIT_KEYS, strict=True)
    folds = own.inner_folds(noise) + 1 if with_folds else np.zeros(len(own.train), int)
    return [
        *(pa.repeat(pa.scalar(value, kind), len(members)) for value, (_, kind) in keys),
        samples.take(members),
        pa.array(["train", "test"]).take(is_test.view("i1")),
        pa.array(pool.labels[members].view("i1")),
        pa.array(np.concatenate([own.labels(noise), pool.labels[own.test]]).view("i1")),
        pa.array(np.concatenate([folds, np.zeros(len(own.test), int)]).astype("i2"), mask=is_test | (not with_folds)),
    ]


def _stream(fields: list, parts: Iterable[list[pa.Array]], path: Path) -> None:
    schema = pa.schema(fields)
    with pq.ParquetWriter(path, schema, write_statistics=False) as writer:
        waiting, rows = [schema.empty_table()], 0
        for columns in parts:
            waiting.append(pa.table(columns, schema=schema))
            if (rows := rows + len(waiting[-1])) >= ROW_GROUP:
                writer.write_table(pa.concat_tables(waiting))
                waiting, rows = waiting[:1], 0
        writer.write_table(pa.concat_tables(waiting))
