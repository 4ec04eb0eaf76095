"""A finished run folder, opened."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.protocol.intervals import summarise
from gpubench.report.statistics.comparisons import breakdown_points, compare_models, compare_remedies
from gpubench.report.statistics.factors import rank_sums, variance_shares
from gpubench.runner.folder import RunFolder
from gpubench.spreadsheet import unescape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpubench.report.wording import Note

TIMING_COLUMNS = (
    *("engine", "device", "model", "noise", "fits", "warm_seconds", "cold_seconds", "speedup"),
    *("peak_host_mb", "peak_gpu_mb", "agreement", "max_score_difference", "estimate"),
)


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

    def compare(self, metric: str) -> pd.DataFrame:
        """Every pair of models in each setting: the paired difference in `metric`, its interval, and Holm's p."""
        return compare_models(self.rows, metric)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self.compare("balanced_accuracy")

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Each model's breakdown point: the noise rate from which its TPR is clearly under 0.8 of the clean one."""
        return breakdown_points(self.rows)

    @cached_property
    def remedies(self) -> pd.DataFrame:
        """Each remedy's paired gain in balanced accuracy."""
        return compare_remedies(self.rows)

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
            return pd.read_csv(path, usecols=TIMING_COLUMNS, **options)
        except ValueError:
            raise InputError(f"{path} is damaged. Run `gpubench time` again, or delete the file.") from None

    @cached_property
    def findings(self) -> list["Note"]:
        from gpubench.report.findings import findings

        return findings(self)

    @cached_property
    def distrust(self) -> list["Note"]:
        from gpubench.report.distrust import cautions

        return cautions(self)

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures, newly drawn, by the names of their files."""
        from gpubench.report.sections import charts_in, sections_of

        return {chart.name: chart for chart in charts_in(sections_of(self))}

    def _repr_html_(self) -> str:
        from gpubench.report.page import render_notebook

        return render_notebook(self)

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    def _table(self, name: str) -> pd.DataFrame:
        with RunFolder(self.folder).reading(f"{name}.parquet") as path:
            return pd.read_parquet(path)
