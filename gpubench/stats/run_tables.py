"""A finished run folder's tables, and the statistics that follow from them."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.spreadsheet import unescape
from gpubench.stats.comparisons import breakdown_points, compare_models, compare_remedies
from gpubench.stats.factors import rank_sums, variance_shares
from gpubench.stats.groups import by_group, group_columns
from gpubench.stats.intervals import FACTORS, summarise
from gpubench.store.datasets import load_pools
from gpubench.store.folder import RunFolder
from gpubench.store.migrations import current_record, current_table
from gpubench.study.layers import SHUFFLES
from gpubench.tasks import TASKS, RegressionTask

TIMING_COLUMNS = (
    *("engine", "device", "model", "noise", "fits", "warm_seconds", "cold_seconds", "speedup"),
    *("peak_host_mb", "peak_gpu_mb", "agreement", "max_score_difference", "estimate"),
)
LATER_TIMING_COLUMNS = (
    *("runs", "warm_seconds_min", "warm_seconds_max", "speedup_min", "speedup_max", "cpu_seconds"),
    *("processor", "threads", "gpu"),
)
"""Blank for a folder that was timed before they were recorded."""


class RunTables:
    """Each table is read when it is first asked for."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        record = (run := RunFolder(Path(folder))).record()
        if record is None:
            raise InputError(f"There is no run in {folder}. Name the folder that `gpubench run` wrote.")
        if not record["complete"]:
            raise InputError(f"The run in {folder} has not finished. Run: {run.how_to_run_again(run.is_format_1)}")
        self.info: dict[str, Any] = current_record(record)
        """What `run.json` holds."""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each cell: the columns of `results.csv`, then the split's size and QC counts."""
        return self._table("results")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each model in each condition: each metric's mean, interval and count."""
        return summarise(self.rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if not self.info["study"]["predictions"]:
            raise InputError("This study kept no predictions. Run it with --predictions, in a new folder.")
        return self._table("predictions")

    def first_predictions(self, noise: float, repeats: int) -> pd.DataFrame:
        """At one rate, and of the first repeats. All of a large study's may not fit in memory."""
        return self._table("predictions", [("noise", "==", noise), ("repeat", "<=", repeats)])

    @cached_property
    def tuning(self) -> pd.DataFrame:
        return self._table("tuning")

    @cached_property
    def splits(self) -> pd.DataFrame:
        return self._table("splits")

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Each model's leading features, in each condition. It is empty for a run that has none."""
        if self.info["study"]["importance"] == "none":
            return pd.DataFrame(columns=[*FACTORS, "feature", "importance"])
        return self._table("importance")

    @property
    def metric(self) -> str:
        """What the winner and the tests go by."""
        return str(self.info["study"].get("metric") or TASKS[self.task].main_metric)

    @property
    def tuning_metric(self) -> str:
        """The study's metric, but RMSE for a trait whose study names none."""
        return str(self.info["study"].get("metric") or RegressionTask.tuning_metric)

    @property
    def task(self) -> str:
        """binary, multiclass or regression."""
        return str(self.info["study"]["task"])

    @property
    def real_negatives(self) -> list[str]:
        """The names of the negative sets that were not made by shuffling."""
        return [name for name in self.rows["negatives"].unique() if name not in self.shuffled_negatives]

    @property
    def shuffled_negatives(self) -> list[str]:
        return [name for name, files in self.info["study"]["negatives"].items() if files[0] in SHUFFLES]

    @property
    def failed(self) -> pd.DataFrame:
        return self.rows[self.rows["status"] == "failed"]

    def compare(self, metric: str) -> pd.DataFrame:
        """Every pair of models in each condition: the paired difference in `metric`, its interval, and Holm's p."""
        return compare_models(self.rows, metric)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self.compare(self.metric)

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """For each model: up to which noise rate it clearly keeps 0.8 of its clean result, and from which not."""
        return breakdown_points(self.rows)

    @cached_property
    def remedies(self) -> pd.DataFrame:
        """Each remedy's paired change in the study's metric."""
        return compare_remedies(self.rows, self.metric)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Results for each of the user's groups. It is empty for a study with none, or that kept no predictions."""
        if not (self.info["study"]["predictions"] and any(own["has_groups"] for own in self.info["inputs"])):
            return pd.DataFrame(columns=group_columns(self.task))
        return by_group(self.predictions, list(load_pools(self.folder)), self.task)

    @cached_property
    def rank_sums(self) -> pd.DataFrame:
        return rank_sums(self.rows)

    @cached_property
    def variance_shares(self) -> pd.DataFrame:
        return variance_shares(self.rows)

    @cached_property
    def timings(self) -> pd.DataFrame | None:
        """What `gpubench time` measured, if it wrote this folder."""
        path = self.folder / "timings.csv"
        if not path.exists():
            return None
        try:
            options = {"converters": {"model": unescape}, "keep_default_na": False, "na_values": [""]}
            timings = pd.read_csv(path, **options)
            return timings[list(TIMING_COLUMNS)].join(timings.reindex(columns=LATER_TIMING_COLUMNS))
        except (ValueError, KeyError):
            raise InputError(f"{path} is damaged. Run `gpubench time` again, or delete the file.") from None

    def _table(self, name: str, filters: list[tuple[str, str, Any]] | None = None) -> pd.DataFrame:
        with RunFolder(self.folder).reading(f"{name}.parquet") as path:
            return current_table(pd.read_parquet(path, filters=filters), self.info)


def portable(tables: RunTables) -> RunTables:
    """A copy to send to another process, without a subclass's objects or the tables that may be very large."""
    shareable = {"folder", "info", *vars(RunTables)} - {"predictions", "splits", "tuning"}
    copy = RunTables.__new__(RunTables)
    vars(copy).update({name: own for name, own in vars(tables).items() if name in shareable})
    return copy
