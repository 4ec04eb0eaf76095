"""Whether a study may use a folder: only if it is the folder's own study, or adds to it."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from gpubench._utils.errors import InputError
from gpubench.data.pool import POOL_FACTORS
from gpubench.io import Source
from gpubench.runner.plan import COMMON_SETTINGS, Plan
from gpubench.store.folder import DamagedRecordError, RunFolder
from gpubench.store.units import done_stamps
from gpubench.study import Study
from gpubench.study.schema import FILE_KEYS

DEFAULT_PARENT = Path("runs")


def check_extends(folder: RunFolder, study: Study, plan: Plan | None = None) -> None:
    """Without `plan`, the settings alone are compared."""
    if folder.is_format_1:
        raise InputError(
            f"{folder.path} was written by an earlier gpubench, which recorded no versions of its methods, so new rows "
            "could not be shown to match its own. It still opens, reports and predicts. To run or extend its study, "
            f"use a new folder: {folder.how_to_run_again(True)}"
        )
    try:
        record = folder.record()
    except DamagedRecordError:
        # The units can vouch for the study in the record's place, since a stamp holds all that decides a cell.
        if plan and not np.isin(done_stamps(folder), plan.stamps(plan.cells())).all():
            raise
        return
    if record is None or (plan is None and record["study"].get("task", "binary") != "binary"):
        return  # some defaults depend on the task, which is known once the labels are read
    change = _changed_setting(record, study) or (plan is not None and _changed_data(record, plan))
    if change:
        raise InputError(
            f"{folder.path} holds another study: {change}. A folder can only gain levels, models or repeats. "
            "Choose another --out."
        )
    if plan and (change := _changed_method(record["methods"], plan.methods)):
        raise InputError(
            f"{folder.path} was made by other methods than this gpubench has: {change}. It still opens, reports and "
            "predicts, but its rows and new ones must not mix. Choose another --out."
        )


def default_folder(plan: Plan) -> RunFolder:
    """runs/NAME, or the first of NAME-2, NAME-3 and so on that this study may use."""
    datasets = {pool.dataset for pool in plan.pools}
    name = Path(datasets.pop()).name.strip(".") if len(datasets) == 1 else ""
    for number in count(1):
        folder = RunFolder(DEFAULT_PARENT / ((name or "study") + (f"-{number}" if number > 1 else "")))
        try:
            check_extends(folder, plan.study, plan)
        except InputError:
            continue
        return folder
    raise AssertionError


def _changed_setting(record: dict[str, Any], study: Study) -> str:
    old, new = {"task": "binary"} | record["study"], study.to_plain()
    if study.task is None:
        new = {"task": old["task"], "metric": old["metric"]} | new
    if change := _first_difference(old, new, ("task", *COMMON_SETTINGS)):
        return change
    for name in ("noise", "remedies", "schemes", "negatives", "relatives", "feature_sets", "models"):
        if lost := [level for level in old[name] if level not in new[name]]:
            return f"its {name} include {lost[0]!r}, which this one leaves out"
    for name, model in old["models"].items():
        if change := _first_difference(model, new["models"][name], [*model, *new["models"][name]]):
            return f"{name}.{change}"
    if change := _first_difference(old["feature_sets"], new["feature_sets"], old["feature_sets"]):
        return f"feature_sets.{change}"
    if any(scheme not in study.repeats_by_scheme for scheme, *_ in record["last_turns"]):
        return "it has a test set, which this one leaves out"
    if any(repeats > study.repeats_by_scheme[scheme] for scheme, repeats, _ in record["last_turns"]):
        return f"it has more repeats (repeats is {old['repeats']} there, and {study.repeats} here)"
    return ""


def _changed_data(record: dict[str, Any], plan: Plan) -> str:
    """Data is known by its content, so a file may move. Reading settings only help to name the cause."""
    study, pools = plan.study, {tuple(pool.levels.values()): pool for pool in plan.pools}
    for saved in record["inputs"]:
        pool = pools.get(tuple(saved[name] for name in POOL_FACTORS))
        if pool is None:
            return f"it has the dataset {saved['dataset']!r}, which this one leaves out"
        if pool.fingerprint != saved["sha256"]:
            reading = [name for name in Source.model_fields if name not in (*FILE_KEYS, "task")]
            cause = _first_difference(record["study"], study.to_plain(), reading)
            return cause or f"the data or labels of {pool.dataset!r} have changed"
        if saved["test"] and pool.external and pool.external.fingerprint != saved["test"]["sha256"]:
            return "it has another test set"
    return ""


def _changed_method(old: dict[str, Any], new: dict[str, Any]) -> str:
    if change := _first_difference(old, new, old.keys() - {"models"}):
        return f"the version of the {change}"
    for name, method in old["models"].items():
        if change := _first_difference(method, new["models"][name], method):
            return f"for {name}, the {change}"
    return ""


def _first_difference(old: dict[str, Any], new: dict[str, Any], names: Any) -> str:
    for name in names:
        if old.get(name) != new.get(name) and (name in old or new.get(name) not in ([], {})):
            return f"{name} is {old.get(name, 'not set')} there, and {new.get(name, 'not set')} here"
    return ""
