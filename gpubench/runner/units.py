"""From a model's outcomes to a unit: an Arrow table with a row for each cell, which its stamp names."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled
from gpubench._utils.threads import blocks, parallel_map
from gpubench.learners.batch import Batch
from gpubench.preprocessing.preprocessor import FEATURE_COUNTS
from gpubench.resampling.evaluation import Outcomes, Refits
from gpubench.resampling.importance import entries_of
from gpubench.resampling.tuning import edges
from gpubench.runner.plan import Cells, Plan
from gpubench.study.model import plain
from gpubench.tasks import Task
from gpubench.tasks.metrics import sign_of

SCORES_AT_ONCE = 2**16  # one thread's share
TUNING = pa.struct({"params": pa.string(), "merit": pa.float64(), "chosen": pa.bool_()})
TEST_ROWS = {
    "binary": pa.struct({"sample": pa.int32(), "score": pa.float32(), "predicted": pa.int8()}),
    "multiclass": pa.struct(
        {"sample": pa.int32(), "score": pa.float32(), "predicted": pa.int16(), "scores": pa.list_(pa.float32())}
    ),
    "regression": pa.struct({"sample": pa.int32(), "score": pa.float64(), "predicted": pa.float64()}),
}
"""A sample is known by its place in the pool. With many classes, `score` is that of the predicted one."""
IMPORTANCE = pa.struct(
    {"feature": pa.int32(), "importance": pa.float32(), "effect": pa.float32(), "stand_in": pa.int32()}
)


def row_fields(task: Task) -> dict[str, pa.DataType]:
    """A unit's columns, before those that hold lists."""
    return {
        "stamp": pa.uint64(),
        **dict.fromkeys(("engine", "device", "params", "status", "message"), pa.string()),
        **dict.fromkeys(task.count_names, pa.int32()),
        **dict.fromkeys((*task.measure_names, "seconds", *task.size_names), pa.float64()),
        **({"real_tnr": pa.float64()} if task.name == "binary" else {}),
        **dict.fromkeys(("train_rows", *(f"features_{name}" for name in FEATURE_COUNTS)), pa.int32()),
        "edge": pa.string(),
    }


def failed_unit(plan: Plan, cells: Cells, reason: str) -> pa.Table:
    same = {"status": "failed", "message": reason, "seconds": 0.0}
    return _unit(plan, cells, {name: pa.repeat(value, len(cells)) for name, value in same.items()})


def finished_unit(plan: Plan, cells: Cells, outcomes: Outcomes, seconds: float) -> pa.Table:
    refits, failed = outcomes.refits, outcomes.failure != ""
    batch, matrices = refits.batch, refits.trials.matrices
    split, is_scored = refits.split[:, None], is_filled(batch.n_test)
    is_test = is_scored & (batch.test_index < matrices.splits.n_rows[split])  # the rest are real negatives
    test_index = np.where(is_test, batch.test_index, 0)

    def measure(own: slice) -> dict[str, Any]:
        y, is_real = matrices.splits.y[split[own], test_index[own]], is_scored[own] & ~is_test[own]
        statistics = batch.task.test_statistics(y, outcomes.scores[own], outcomes.predicted[own], is_test[own])
        if batch.task.name == "binary":
            with np.errstate(invalid="ignore"):
                statistics["real_tnr"] = (is_real & ~outcomes.predicted[own]).sum(axis=1) / is_real.sum(axis=1)
        return statistics

    parts = parallel_map(measure, blocks(len(cells), -(-SCORES_AT_ONCE // is_test.shape[1])))
    results = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    counts = matrices.preprocessor.counts_[batch.matrix]
    columns = {
        **{name: pa.array(values, mask=failed | np.isnan(values)) for name, values in results.items()},
        **{f"features_{name}": own for name, own in zip(FEATURE_COUNTS, counts.T, strict=True)},
        **_status(outcomes),
        **_tuning(refits, failed),
        "params": pa.array(_chosen_params(refits), mask=failed),
        "seconds": np.full(len(cells), seconds / len(cells)),
        "train_rows": batch.stack.n_train[batch.matrix],
    }
    if plan.study.predictions:
        predicted = outcomes.predicted.view("i1") if batch.task.name == "binary" else outcomes.predicted
        fields = [matrices.splits.index[split, test_index], outcomes.scores.max(axis=2), predicted, outcomes.scores]
        kind = TEST_ROWS[batch.task.name]
        columns["test_rows"] = _lists(kind, fields[: len(kind)], is_test & ~failed[:, None])
    if outcomes.importance is not None:
        *entries, filled = entries_of(outcomes.importance, matrices, batch.matrix)
        columns["importance"] = _lists(IMPORTANCE, entries, filled & ~failed[:, None])
    return _unit(plan, cells, columns)


def _unit(plan: Plan, cells: Cells, columns: Mapping[str, Any]) -> pa.Table:
    placements = np.array(list(plan.placements.values()))[cells % plan.shape.model]
    columns = {"stamp": plan.stamps(cells), "engine": placements[:, 0], "device": placements[:, 1], **columns}
    lists = {"tuning": TUNING, "test_rows": TEST_ROWS[plan.task.name], "importance": IMPORTANCE}
    schema = pa.schema(row_fields(plan.task) | {name: pa.list_(kind) for name, kind in lists.items()})
    return pa.table([columns.get(name, pa.nulls(len(cells))) for name in schema.names], schema=schema)


def _status(outcomes: Outcomes) -> dict[str, Any]:
    inner = outcomes.refits.tuning.unconverged[outcomes.refits.trials.of_cell]
    message, failed = outcomes.failure.copy(), outcomes.failure != ""
    for cell in np.flatnonzero(stopped := ~failed & (~outcomes.converged | (inner > 0))):
        fits = ["the refit"] * (not outcomes.converged[cell]) + [f"{inner[cell]} of the tuning fits"] * bool(
            inner[cell]
        )
        message[cell] = f"{' and '.join(fits)} reached the step limit"
    status = pa.array(["ok", "unconverged", "failed"]).take(stopped + 2 * failed)
    return {"status": status, "message": pa.array(message, pa.string(), mask=~(stopped | failed))}


def _tuning(refits: Refits, failed: NDArray[np.bool_]) -> dict[str, Any]:
    tuning, trials, trial = refits.tuning, refits.trials.batch, refits.trials.of_cell
    if not (tuned := tuning.was_tuned[trial] & ~failed).any():
        return {}
    chosen = np.arange(tuning.merit.shape[1]) == tuning.winner[:, None]
    fields = [own[trial] for own in (_as_json(trials), sign_of(trials.task.tuning_metric) * tuning.merit, chosen)]
    names = np.full(len(trial), "", object)
    for name, is_at_edge in edges(trials, tuning, refits.trials.model.learner).items():
        names[is_at_edge[trial] & tuned] += f",{name}"
    return {
        "tuning": _lists(TUNING, fields, trials.is_candidate[trial] & tuned[:, None]),
        "edge": pc.utf8_ltrim(pa.array(names, pa.string(), mask=names == ""), ","),
    }


def _chosen_params(refits: Refits) -> NDArray[np.object_]:
    params = _as_json(refits.batch)[:, 0]
    for cell, settled in refits.settled.items():
        params[cell] = json.dumps(json.loads(params[cell]) | settled)
    return params


def _as_json(batch: Batch) -> NDArray[np.object_]:
    """[problems, candidates]. Most problems share their values, so each number is written out once."""
    text = np.full(batch.is_candidate.shape, "{", object)
    for place, (name, values) in enumerate(batch.params.items()):
        distinct, index = (values, ...) if values.dtype == object else np.unique(values, return_inverse=True)
        words = np.frompyfunc(lambda value: json.dumps(plain(value)), 1, 1)(distinct)
        text += (f"{', ' * bool(place)}{json.dumps(name)}: " + words)[index]
    return text + "}"


def _lists(kind: pa.StructType, fields: Any, filled: NDArray[np.bool_]) -> pa.ListArray:
    """A list of structs for each line of the padded `fields`."""
    arrays = [own[filled] for own in fields]
    arrays = [own if own.ndim == 1 else _as_lists(own) for own in arrays]
    structs = pa.StructArray.from_arrays(arrays, fields=list(kind))
    return pa.ListArray.from_arrays(np.append(0, filled.sum(axis=1).cumsum()).astype("i4"), structs)


def _as_lists(lines: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(0, lines.size + 1, lines.shape[1], dtype="i4"), lines.ravel())
