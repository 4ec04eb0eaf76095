"""Reading a folder of format 1 as one of today's. Nothing on disk changes."""

from typing import Any

import pandas as pd

FORMAT_1_MTRY = [2 / 3, 1.0, 4 / 3]  # the forest's default grid, which those folders used and did not record


def current_record(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 grouped the relatives of hairpins alone, though it recorded `group` for all data."""
    record = record | {"study": {"task": "binary"} | record["study"]}  # the only task of folders that name none
    if record["gpubench_format"] > 1:
        return record
    study = record["study"]
    relatives = study["relatives"] if record["hairpin_features"] else "ignore"
    has_groups = any("group" in own for own in (study, *study["datasets"].values()))
    models = {name: _with_its_grid(model) for name, model in study["models"].items()}
    return record | {
        "study": study
        | {"relatives": [relatives], "models": models, "metric": "balanced_accuracy", "importance": "none"},
        "inputs": [
            own | {"relatives": relatives, "families": None, "test": None, "has_groups": has_groups}
            for own in record["inputs"]
        ],
    }


def _with_its_grid(model: dict[str, Any]) -> dict[str, Any]:
    by_default = model["algorithm"] == "forest" and not {"mtry", "relative_mtry"} & set(model)
    return model | {"relative_mtry": FORMAT_1_MTRY} if by_default else model


def current_table(table: pd.DataFrame, record: dict[str, Any]) -> pd.DataFrame:
    """`record` is current."""
    if "relatives" not in table:
        table.insert(table.columns.get_loc("negatives") + 1, "relatives", *record["study"]["relatives"])
    if "tp" in table and "real_tnr" not in table:
        table.insert(table.columns.get_loc("seconds"), "average_precision", float("nan"))
        table.insert(table.columns.get_loc("seconds") + 1, "real_tnr", float("nan"))
    return table
