"""A finished run folder, opened."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.protocol.intervals import summarise
from gpubench.runner.folder import RunFolder


class Results:
    """Each table is read when it is first asked for."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        record = RunFolder(Path(folder)).record()
        if record is None:
            raise InputError(f"There is no run in {folder}. Name the folder that `gpubench run` wrote.")
        if not record["complete"]:
            raise InputError(
                f"The run in {folder} has not finished. Finish it: gpubench run {folder}/study.toml --out {folder}"
            )
        self.info: dict[str, Any] = record
        """What `run.json` holds."""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each cell and split: the columns of `results.csv`, then the split's size and QC counts."""
        return self._table("results")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell: each metric's mean, interval and count."""
        return summarise(self.rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if not self.info["study"]["predictions"]:
            raise InputError("This study kept no predictions. Run it with --predictions, in a new folder.")
        return self._table("predictions")

    @cached_property
    def tuning(self) -> pd.DataFrame:
        return self._table("tuning")

    @cached_property
    def splits(self) -> pd.DataFrame:
        return self._table("splits")

    @property
    def failed(self) -> pd.DataFrame:
        return self.rows[self.rows["status"] == "failed"]

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    def _table(self, name: str) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.folder / f"{name}.parquet")
        except (OSError, ValueError):
            raise InputError(
                f"{self.folder} has lost {name}.parquet. Run its study again: that rebuilds the tables."
            ) from None
