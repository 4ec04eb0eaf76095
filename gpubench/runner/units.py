"""A unit: one model's finished cells, a row each, saved and read back whole."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpubench.engines.base import Failure
from gpubench.protocol.evaluation import Outcome
from gpubench.protocol.features import Split
from gpubench.protocol.metrics import Confusion, auc, confusion
from gpubench.protocol.preparation import FeatureCounts
from gpubench.protocol.tuning import edges
from gpubench.runner.plan import CellKey, Plan
from gpubench.study.model import plain

_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int32()}
KEY_FIELDS = [(name, _TYPES[kind]) for name, kind in CellKey.__annotations__.items()]
TUNING_FIELDS = [("params", pa.string()), ("balanced_accuracy", pa.float64()), ("chosen", pa.bool_())]
PREDICTION_FIELDS = [("sample", pa.string()), ("label", pa.int8()), ("score", pa.float32()), ("predicted", pa.int8())]
ROW_FIELDS = [
    ("stamp", pa.uint64()),
    *KEY_FIELDS,
    *((name, pa.string()) for name in ("engine", "device", "params", "status", "message")),
    *((name, pa.int32()) for name in Confusion._fields),
    ("auc", pa.float64()),
    ("seconds", pa.float64()),
    ("train_rows", pa.int32()),
    *((f"features_{name}", pa.int32()) for name in FeatureCounts._fields),
    ("edge", pa.string()),
]
SCHEMA = pa.schema(
    [
        *ROW_FIELDS,
        *((f"tuning.{name}", pa.list_(kind)) for name, kind in TUNING_FIELDS),
        *((f"test.{name}", pa.list_(kind)) for name, kind in PREDICTION_FIELDS),
    ]
)

Finished = tuple[CellKey, Split | None, Outcome | Failure]


def unit_table(plan: Plan, finished: Sequence[Finished], seconds: float = 0.0) -> pa.Table:
    rows = []
    for cell, split, outcome in finished:
        row = {"stamp": plan.stamp(cell), **cell._asdict(), **plan.placements[cell.model]._asdict()}
        row["seconds"] = seconds / len(finished)
        if split is not None:
            row["train_rows"] = split.matrix.train_rows
            row |= {f"features_{name}": count for name, count in zip(FeatureCounts._fields, split.counts, strict=True)}
        if isinstance(outcome, Failure):
            row |= {"status": "failed", "message": outcome.reason}
        elif split is not None:
            row |= _status(outcome) | _tuning(outcome) | _test(split, outcome, plan.study.predictions)
        rows.append(row)
    return pa.Table.from_pylist(rows, SCHEMA)


def _status(outcome: Outcome) -> dict[str, Any]:
    inner = outcome.tuned.unconverged if outcome.tuned else 0
    stopped = ["the refit"] * (not outcome.converged) + [f"{inner} of the tuning fits"] * bool(inner)
    return {
        "params": _json(outcome.params),
        "status": "unconverged" if stopped else "ok",
        "message": f"{' and '.join(stopped)} reached the step limit" if stopped else None,
    }


def _tuning(outcome: Outcome) -> dict[str, Any]:
    if (tuned := outcome.tuned) is None:
        return {}
    return {
        "edge": ",".join(edges(outcome.candidates, tuned.merits, tuned.winner)) or None,
        "tuning.params": [_json(candidate) for candidate in outcome.candidates],
        "tuning.balanced_accuracy": tuned.merits,
        "tuning.chosen": np.arange(len(tuned.merits)) == tuned.winner,
    }


def _test(split: Split, outcome: Outcome, keep_predictions: bool) -> dict[str, Any]:
    pool, test = split.partition.pool, split.partition.test
    labels = pool.labels[test]
    row = confusion(labels, outcome.predicted)._asdict() | {"auc": auc(labels, outcome.scores)}
    if keep_predictions:
        row |= {"test.sample": pool.samples[test].tolist(), "test.label": labels.view("i1")}
        row |= {"test.score": outcome.scores, "test.predicted": outcome.predicted.view("i1")}
    return row


def _json(candidate: Any) -> str:
    return json.dumps({name: plain(value) for name, value in candidate.items()})
