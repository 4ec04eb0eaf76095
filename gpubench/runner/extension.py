"""Whether a study may use a folder: only if it is the folder's own study, or adds to it."""

from itertools import count
from pathlib import Path
from typing import Any

from gpubench.errors import InputError
from gpubench.io import Source
from gpubench.protocol.splits import turns
from gpubench.runner.folder import DamagedRecordError, RunFolder
from gpubench.runner.inputs import Pools
from gpubench.runner.plan import COMMON_SETTINGS, Plan
from gpubench.runner.saved_units import done_stamps
from gpubench.study import Study
from gpubench.study.schema import FILE_KEYS

DEFAULT_PARENT = Path("runs")


def check_extends(folder: RunFolder, study: Study, plan: Plan | None = None) -> None:
    """Without `plan`, the settings alone are compared."""
    try:
        record = folder.record()
    except DamagedRecordError:
        # The units can vouch for the study in the record's place, since a stamp holds all that decides a cell.
        if plan and not done_stamps(folder) <= set(map(plan.stamp, plan.cells())):
            raise
        return
    if record is None:
        return
    change = _changed_setting(record, study) or (plan is not None and _changed_data(record, study, plan.pools))
    if change:
        raise InputError(
            f"{folder.path} holds another study: {change}. A folder can only gain levels, models or repeats. "
            "Choose another --out."
        )


def default_folder(plan: Plan) -> RunFolder:
    """runs/NAME, or the first of NAME-2, NAME-3 and so on that this study may use."""
    datasets = {dataset for dataset, _ in plan.pools}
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
    old, new = record["study"], study.to_plain()
    if change := _first_difference(old, new, COMMON_SETTINGS):
        return change
    for name in ("noise", "remedies", "schemes", "negatives", "feature_sets", "models"):
        if lost := [level for level in old[name] if level not in new[name]]:
            return f"its {name} include {lost[0]!r}, which this one leaves out"
    for name, model in old["models"].items():
        if change := _first_difference(model, new["models"][name], [*model, *new["models"][name]]):
            return f"{name}.{change}"
    if change := _first_difference(old["feature_sets"], new["feature_sets"], old["feature_sets"]):
        return f"feature_sets.{change}"
    if not {tuple(turn) for turn in record["last_turns"]} <= set(turns(study)):
        return f"it has more repeats (repeats is {old['repeats']} there, and {study.repeats} here)"
    return ""


def _changed_data(record: dict[str, Any], study: Study, pools: Pools) -> str:
    """Data is known by its content, so a file may move. Reading settings only help to name the cause."""
    for saved in record["inputs"]:
        pool = pools.get((saved["dataset"], saved["negatives"]))
        if pool is None:
            return f"it has the dataset {saved['dataset']!r}, which this one leaves out"
        if pool.fingerprint != saved["sha256"]:
            reading = [name for name in Source.model_fields if name not in FILE_KEYS]
            cause = _first_difference(record["study"], study.to_plain(), reading)
            return cause or f"the data or labels of {pool.dataset!r} have changed"
    return ""


def _first_difference(old: dict[str, Any], new: dict[str, Any], names: Any) -> str:
    for name in names:
        if old.get(name) != new.get(name) and (name in old or new[name] not in ([], {})):
            return f"{name} is {old.get(name, 'not set')} there, and {new.get(name, 'not set')} here"
    return ""
