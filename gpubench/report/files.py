"""What the report adds to a run folder."""

from pathlib import Path

from gpubench.destination import atomically, write_text
from gpubench.results import Results
from gpubench.runner.folder import RunFolder
from gpubench.spreadsheet import write_csv

PAGE, FIGURES = "report.html", "figures"
TABLES = ("comparisons", "breakdown", "remedies", "rank_sums", "variance_shares")


def write_report(folder: str | Path) -> Path:
    """Write a finished run's statistics tables, figures and page. Returns the page's path."""
    write_answers(Results(folder))
    return Path(folder) / PAGE


def write_answers(results: Results, *, page: bool = True) -> None:
    """An earlier page and its figures go even where no new ones are wanted: they may describe other results."""
    folder = results.folder
    with RunFolder(folder).locked():
        for name in TABLES:
            with atomically(folder / f"{name}.csv") as partial:
                write_csv(getattr(results, name), partial)
        written = _write_page(results) if page else []
        for path in [folder / PAGE, *RunFolder(folder).own_files(FIGURES)]:
            if path not in written:
                path.unlink(missing_ok=True)


def _write_page(results: Results) -> list[Path]:
    from gpubench.report.page import render_page

    html, charts = render_page(results)
    images = {
        results.folder / FIGURES / f"{chart.name}.{kind}": content
        for chart in charts
        for kind, content in (("svg", chart.svg), ("png", chart.png))
    }
    for path, content in images.items():
        with atomically(path) as partial:
            partial.write_bytes(content)
    write_text(results.folder / PAGE, html)
    return [results.folder / PAGE, *images]
