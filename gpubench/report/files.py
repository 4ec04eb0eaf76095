"""A run's report, and the files that it adds to the run folder."""

from functools import cached_property
from pathlib import Path

from gpubench._utils.files import atomically, write_text
from gpubench._utils.spreadsheet import write_csv
from gpubench._utils.threads import using_threads
from gpubench.report.distrust import cautions
from gpubench.report.findings import findings
from gpubench.report.painters import Painters
from gpubench.report.phrases import Note
from gpubench.stats.run_tables import RunTables
from gpubench.store.folder import RunFolder

PAGE, FIGURES = "report.html", "figures"
TABLES = ("comparisons", "breakdown", "remedies", "groups", "rank_sums", "variance_shares")


def write_report(folder: str | Path) -> Path:
    """Write a finished run's statistics tables, figures and page. Returns the page's path."""
    Report(RunTables(folder)).write()
    return Path(folder) / PAGE


class Report:
    def __init__(self, results: RunTables) -> None:
        self.results = results

    @cached_property
    def findings(self) -> list[Note]:
        return findings(self.results)

    @cached_property
    def distrust(self) -> list[Note]:
        return cautions(self.results)

    def write(self, *, page: bool = True, threads: int | None = None, painters: Painters | None = None) -> None:
        """An earlier page and its figures go even where no new ones are wanted: they may describe other results."""
        folder = self.results.folder
        with RunFolder(folder).locked(), using_threads(threads), painters or Painters() as painters:
            if page:
                painters.start()
            for name in TABLES:
                with atomically(folder / f"{name}.csv") as partial:
                    write_csv(getattr(self.results, name), partial)
            written = self._write_page(folder, painters) if page else []
            for path in [folder / PAGE, *RunFolder(folder).own_files(FIGURES)]:
                if path not in written:
                    path.unlink(missing_ok=True)

    def _write_page(self, folder: Path, painters: Painters) -> list[Path]:
        from gpubench.report.page import render_page

        html, charts = render_page(self.results, self.findings, self.distrust, painters)
        images = {
            folder / FIGURES / f"{own.name}.{kind}": content
            for own in charts
            for kind, content in (("svg", own.svg), ("png", own.png))
        }
        for path, content in images.items():
            with atomically(path) as partial:
                partial.write_bytes(content)
        write_text(folder / PAGE, html)
        return [folder / PAGE, *images]
