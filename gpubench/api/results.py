"""A finished run folder, opened."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.api.keywords import File, FitKeywords, keywords_of, with_keywords
from gpubench.report import Report
from gpubench.report.phrases import Note
from gpubench.stats.run_tables import RunTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpubench.estimators.fitted_model import FittedModel


class Results(RunTables):
    """A run's tables, statistics, findings and figures. Each is read or made when it is first asked for."""

    def __init__(self, folder: File, estimators: dict[str, Any] | None = None) -> None:
        """`estimators` are the user's own by name, which a folder only describes."""
        super().__init__(folder)
        self._estimators = estimators or {}

    @with_keywords
    def fit(self, **settings: Unpack[FitKeywords]) -> "FittedModel":
        """One of the run's models, tuned and fitted on all its labelled data: to predict with, or to save."""
        from gpubench.api.fit import fit_from

        for name in settings.keys() - keywords_of(FitKeywords):
            raise InputError(f"{unknown('setting', name, keywords_of(FitKeywords))}.")
        return fit_from(self, self._estimators, dict(settings))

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
        from gpubench.report.sections import drawings_in, sections_of

        charts = [drawing.chart() for drawing in drawings_in(sections_of(self))]
        return {chart.name: chart for chart in charts}

    def _repr_html_(self) -> str:
        from gpubench.report.page import render_notebook

        return render_notebook(self, self.findings, self.distrust)

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"
