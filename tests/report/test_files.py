"""The folder, the commands, and names that could be taken for code."""

import csv
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from typer.testing import CliRunner

from gpubench import InputError
from gpubench._utils import terminal
from gpubench._utils.terminal import printable
from gpubench.cli import app
from gpubench.cli.closing import print_closing
from gpubench.report import write_report
from gpubench.report.files import TABLES
from gpubench.store.folder import RunFolder
from tests.report.made_up import rows_of


def test_names_stay_text_in_the_page_and_the_notebook(hostile):
    results, names = hostile
    for html in ((results.folder / "report.html").read_text("utf-8"), results._repr_html_()):
        page = BeautifulSoup(html, "html.parser")
        assert not page.select("script, b, [onerror]")
        assert set(map(printable, names)) <= {cell.get_text() for cell in page.select("td")}
        assert "Simulated data" in page.get_text()


def test_names_stay_text_in_every_figure(hostile):
    results, names = hostile
    figures = list((results.folder / "figures").glob("*.svg"))
    assert len(figures) == 10
    for path in figures:
        texts = {node.text for node in ElementTree.parse(path).findall(".//{*}text")}
        assert "Simulated data \N{MIDDLE DOT} =simulated <b>$a$" in texts
        assert path.stem in ("variance-shares", "best-model") or set(map(printable, names)) <= texts
        with Image.open(path.with_suffix(".png")) as image:
            assert image.width == 1440


def test_names_stay_text_in_the_statistics_tables(hostile):
    for name in TABLES:
        with (hostile[0].folder / f"{name}.csv").open(encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert not [cell for cell in cells if cell.startswith("=")]
        assert ("'=1+1" in cells) == (name not in ("variance_shares", "groups"))


def test_names_stay_text_in_the_terminal(hostile, capsys):
    results, names = hostile
    print_closing(results, results.folder)
    printed = capsys.readouterr().out
    assert all(printable(name) in printed for name in names)
    assert "\x1b" not in printed
    assert "Simulated data" in printed
    assert "What to distrust" in printed


@pytest.mark.parametrize("datasets", [["simulated-both"], ["simulated-both", "mirgenedb-zebrafish"]])
def test_the_closing_table_breaks_no_name_at_80_columns(with_rows, capsys, monkeypatch, datasets):
    monkeypatch.setenv("COLUMNS", "80")
    models = ["forest", "tree", "svm-radial", "naive-bayes", "mlp", "one-class", "svm-linear"]
    levels = {
        "dataset": datasets,
        "negatives": ["simulated-pseudo", "colshuf"],
        "feature_set": ["low-variance", "slow"],
    }
    results = with_rows(
        rows_of(model=models, splits=2, **levels).assign(
            features_kept=5, features_constant=0, features_collinear=0, features_low_call_rate=0
        )
    )
    print_closing(results, results.folder)
    table = capsys.readouterr().out.partition("Features in")[0]
    assert max(map(len, table.splitlines())) <= 80
    assert {*models, *levels["negatives"], *levels["feature_set"], *datasets[1:]} <= set(
        table.replace(",", " ").split()
    )


def test_every_table_and_figure_is_linked(hostile):
    folder = hostile[0].folder
    links = {
        link["href"] for link in BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser").select("a")
    }
    files = {path.relative_to(folder).as_posix() for path in (*folder.glob("*.csv"), *folder.glob("figures/*"))}
    assert {link for link in links if not link.startswith("#")} == files


def test_a_notebook_without_ipywidgets_gets_no_warning(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr(terminal, "find_spec", lambda name: None)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with warnings.catch_warnings(action="error"), terminal.Terminal().progress("Cells") as update:
        update(1, 2)


def test_report_then_no_report(copied_run):
    runner, page = CliRunner(), copied_run / "report.html"
    assert not page.exists()
    assert runner.invoke(app, ["report", str(copied_run)]).exit_code == 0
    first = page.read_bytes()
    assert write_report(copied_run).read_bytes() == first
    (copied_run / "figures" / "mine.png").write_bytes(b"kept")

    again = ["run", str(copied_run / "study.toml"), "--out", str(copied_run), "--threads", "1", "--repeats", "4"]
    assert runner.invoke(app, [*again, "--no-report"], catch_exceptions=False).exit_code == 0
    assert not page.exists()
    assert [path.name for path in (copied_run / "figures").iterdir()] == ["mine.png"]
    with (copied_run / "comparisons.csv").open() as file:
        assert [row["splits"] for row in csv.DictReader(file)] == ["4"]


def test_tables_and_notes_load_neither_matplotlib_nor_scipy_stats(copied_run):
    script = (
        "import sys, gpubench; results = gpubench.Results(sys.argv[1]);"
        "results.report.write(page=False); results.findings, results.distrust, results._repr_html_();"
        "print([name for name in ('matplotlib', 'scipy.stats') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, copied_run], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("results.parquet", "is damaged or lost"),
        ("data/pools.parquet", "is damaged or lost"),
        ("timings.csv", "damaged"),
        ("run.json", "is damaged or lost"),
    ],
)
def test_a_damaged_folder_gets_a_remedy(copied_run, name, words):
    (copied_run / name).write_text("junk\n1\n")
    with pytest.raises(InputError, match=words):
        write_report(copied_run)


def test_a_folder_in_use_is_left_alone(copied_run):
    with RunFolder(copied_run).locked(), pytest.raises(InputError, match="Another run"):
        write_report(copied_run)
