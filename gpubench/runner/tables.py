"""The folder's tables, all derived from its units and the plan. Long ones are streamed, so memory stays flat."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench._utils.spreadsheet import write_csv
from gpubench._utils.threads import blocks, parallel_map
from gpubench.resampling.splits import draw_splits
from gpubench.runner.importance_table import importance_table
from gpubench.runner.plan import Cells, Plan
from gpubench.runner.units import row_fields
from gpubench.stats.intervals import summarise
from gpubench.store.folder import RunFolder
from gpubench.store.units import read_unit

ROW_GROUP = 2**18
Columns = dict[str, Any]
Units = list[tuple[Path, NDArray[np.intp], Cells]]
"""For each unit, which of its rows belong to the plan, and which cells they are."""


def write_tables(folder: RunFolder, plan: Plan, draft: Callable[[str], Path]) -> pd.DataFrame:
    """Write each table of results to `draft(name)`, and return the result rows."""
    rows, units = _rows(folder, plan)
    writers: dict[str, Callable[[Path], object]] = {
        "results.csv": partial(write_csv, rows.loc[:, : "real_tnr" if "real_tnr" in rows else "seconds"]),
        "results.parquet": partial(rows.to_parquet, index=False),
        "summary.csv": lambda path: write_csv(summarise(rows), path),
        "tuning.parquet": partial(_stream, _tuning(plan, units if plan.study.needs_inner_folds else units[:1])),
    }
    if plan.study.predictions:
        writers = {"predictions.parquet": partial(_stream, _predictions(plan, units)), **writers}
    if plan.study.importance != "none":
        in_csv = draft("importance.csv")
        writers = {"importance.parquet": lambda path: _write_importance(plan, rows, units, path, in_csv), **writers}
    paths = {name: draft(name) for name in writers}
    parallel_map(lambda name: writers[name](paths[name]), writers)
    return rows


def write_splits(plan: Plan, path: Path, cancelled: Event) -> None:
    """It needs no result, so it is written while the models run."""
    _stream(takewhile(lambda _: not cancelled.is_set(), _splits(plan)), path)


def _rows(folder: RunFolder, plan: Plan) -> tuple[pd.DataFrame, Units]:
    cells, task = plan.cells(), plan.task
    stamps, seen, tables, units = pd.Index(plan.stamps(cells)), np.zeros(len(cells), bool), [], Units()
    for path in folder.own_files("units"):
        table = read_unit(path, len(row_fields(task)))
        places = stamps.get_indexer(table["stamp"].to_numpy())
        if len(wanted := np.flatnonzero((places >= 0) & ~seen[places])):
            seen[places[wanted]] = True
            tables.append(table.take(wanted))
            units.append((path, wanted, cells[places[wanted]]))
    found = np.concatenate([own for _, _, own in units])
    saved = pa.concat_tables(tables).take(np.argsort(found)).drop_columns("stamp")
    keys = pa.table({name: pa.array(levels).take(at) for name, (levels, at) in plan.keys(np.sort(found)).items()})
    rows = keys.to_pandas().join(saved.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get))
    metrics = task.metrics({name: saved[name].to_numpy() for name in task.count_names})
    first = [*rows.loc[:, : task.count_names[-1]], *task.metric_names]
    ordered = rows.assign(**metrics)[[*first, *rows.loc[:, "seconds":]]]
    return ordered, sorted(units, key=lambda unit: unit[2].min())


def _write_importance(plan: Plan, rows: pd.DataFrame, units: Units, parquet: Path, csv: Path) -> None:
    has = [plan.study.importance == "permutation" or own.learner.has_importance for own in plan.study.models.values()]
    table = importance_table(plan, rows, _unnested([own for own in units if has[own[2][0] % len(has)]], "importance"))
    table.to_parquet(parquet, index=False)
    write_csv(table, csv)


def _tuning(plan: Plan, units: Units) -> Iterator[Columns]:
    for cells, lengths, (*fields,) in _unnested(units, "tuning"):
        yield _keys(plan, cells, lengths) | dict(
            zip(("params", plan.task.tuning_metric, "chosen"), fields, strict=True)
        )


def _predictions(plan: Plan, units: Units) -> Iterator[Columns]:
    samples, labels = _Samples(plan), np.concatenate([pool.with_external.labels for pool in plan.pools])
    for cells, lengths, (place, score, predicted, *scores) in _unnested(units, "test_rows"):
        pool = np.repeat(plan.axes(cells).pool, lengths)
        sample = samples.starts[pool] + place.to_numpy()
        label, called = (samples.labels(own, pool) for own in (labels[sample], predicted.to_numpy()))
        own = {"sample": samples.names(sample), "label": label, "score": score, "predicted": called}
        yield _keys(plan, cells, lengths) | own | dict(zip(["scores"], scores, strict=False))


def _unnested(units: Units, column: str) -> Iterator[tuple[Cells, NDArray[np.int32], list[pa.Array]]]:
    for path, wanted, cells in units:
        lists = read_unit(path)[column].combine_chunks().take(wanted)
        yield cells, pc.list_value_length(lists).fill_null(0).to_numpy(), lists.flatten().flatten()


def _splits(plan: Plan) -> Iterator[Columns]:
    study, shape, samples = plan.study, plan.shape, _Samples(plan)
    size, by_classes = (
        -(-ROW_GROUP // (shape.noise * plan.largest.n_rows)),
        runs([len(own.classes) for own in plan.pools]),
    )
    numbers = (np.arange(run.start * shape.split, run.stop * shape.split) for run in by_classes)
    for some in (own[block] for own in numbers for block in blocks(len(own), size)):
        pool, split_id = np.divmod(some, shape.split)
        splits = draw_splits(study, plan.pools, pool, plan.split_ids.take(split_id))
        split, rate = np.indices((len(pool), shape.noise)).reshape(2, -1)
        noise, is_row, is_training = np.array(study.noise)[rate], splits.index[split] >= 0, splits.is_training()[split]
        y, noisy, folds = splits.training_labels(split, noise), splits.y[split], np.zeros(is_row.shape, "i2")
        np.copyto(noisy[:, : y.shape[1]], y, where=is_training[:, : y.shape[1]])
        if study.needs_inner_folds:
            folds[:, : y.shape[1]] = splits.inner_folds(split, noise, y) + 1
        cells = np.ravel_multi_index((pool[split], split_id[split], 0, rate, 0, 0), shape)
        pool_of_row = pool[split].repeat(splits.n_rows[split])
        yield _keys(plan, cells, splits.n_rows[split], without=("feature_set", "remedy", "model")) | {
            "sample": samples.names((splits.index + samples.starts[pool, None])[split][is_row]),
            "part": pa.DictionaryArray.from_arrays(is_training[is_row].view("i1"), ["test", "train"]),
            "label": samples.labels(splits.y[split][is_row], pool_of_row),
            "noisy_label": samples.labels(noisy[is_row], pool_of_row),
            "inner_fold": pa.array(folds[is_row], mask=folds[is_row] == 0),
        }


class _Samples:
    """The samples of all pools, end to end."""

    def __init__(self, plan: Plan) -> None:
        self.starts = np.cumsum([0, *(len(pool.with_external.samples) for pool in plan.pools)])
        self._names = pa.concat_arrays(
            [pa.array(pool.with_external.samples) for pool in plan.pools]
        ).dictionary_encode()
        self._task, self._first_class = plan.task.name, np.cumsum([0, *(len(pool.classes) for pool in plan.pools)])
        self._classes = pa.array(
            [name for pool in plan.pools for name in pool.classes], pa.string()
        ).dictionary_encode()

    def labels(self, labels: NDArray[Any], pool: NDArray[np.intp]) -> Any:
        """0 and 1 for two classes, the names of many, or a trait's values."""
        if self._task == "multiclass":
            return self._classes.take(self._first_class[pool] + labels)
        return labels.view("i1") if self._task == "binary" else labels

    def names(self, places: NDArray[np.intp]) -> pa.Array:
        return self._names.take(places)


def _keys(plan: Plan, cells: Cells, lengths: NDArray[np.int32], without: tuple[str, ...] = ()) -> Columns:
    """Each cell's keys, repeated. As dictionaries they spare Parquet a search for each row's value."""
    columns = {}
    for name, (levels, at) in plan.keys(cells).items():
        if name not in without and levels.dtype.kind == "U":
            distinct, code = np.unique(levels[at], return_inverse=True)
            columns[name] = pa.DictionaryArray.from_arrays(code.astype("i4").repeat(lengths), distinct, safe=False)
        elif name not in without:
            columns[name] = levels[at].repeat(lengths)
    return columns


def _stream(parts: Iterable[Columns], path: Path) -> None:
    tables = map(pa.table, parts)
    if (first := next(tables, None)) is None:
        return
    with pq.ParquetWriter(path, first.schema, write_statistics=False, store_schema=False) as writer:
        waiting, rows = [first], len(first)
        for table in tables:
            if rows >= ROW_GROUP // 2:
                writer.write_table(pa.concat_tables(waiting).combine_chunks())
                waiting, rows = [], 0
            waiting.append(table)
            rows += len(table)
        writer.write_table(pa.concat_tables(waiting).combine_chunks())
