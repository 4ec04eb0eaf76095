"""A finished run folder, opened."""

from functools import cached_property
from typing import TYPE_CHECKING

from gpubench.report import Report
from gpubench.report.phrases import Note
from gpubench.stats.run_tables import RunTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(RunTables):
    """A run's tables, statistics, findings and figures. Each is read or made when it is first asked for."""

    @cached_property
    def report(self) -> Report:
        return Report(self)

    @property
    def findings(self) -> list[Note]:
        """The answers, in plain sentences."""
        return self.report.findings

    @property
    def distrust(self) -> list[Note]:
        """The ways in which the numbers may look better, or surer, than they are."""
        return self.report.distrust

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures, newly drawn, by the names of their files."""
        from gpubench.report.sections import charts_in, sections_of

        return {chart.name: chart for chart in charts_in(sections_of(self))}

    def _repr_html_(self) -> str:
        from gpubench.report.page import render_notebook

        return render_notebook(self, self.findings, self.distrust)

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"
