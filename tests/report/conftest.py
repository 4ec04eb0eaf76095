import shutil

import pytest
from sklearn.naive_bayes import GaussianNB

from gpubench import Results
from tests.report.made_up import small_study
from tests.support import continuous, frame

HOSTILE = ["<script>alert(1)</script>", "$x_1$ and $\\bad{", "=1+1", "_under [bold]牛\x1b[2J"]


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A study with every section, whose data, a feature and models have names that could be taken for code."""
    folder = tmp_path_factory.mktemp("hostile")
    values, labels = continuous(rows=150, features=5)
    values[:, 0] += 4 * labels
    frame(values, labels).rename(columns={"m0": "<img src=x onerror=alert(2)>"}).to_csv(folder / "t.csv", index=False)
    results = small_study(
        folder / "run",
        False,
        datasets={"=simulated <b>$a$": {"data": str(folder / "t.csv")}},
        models={name: {"estimator": GaussianNB()} for name in HOSTILE},
        noise=[0, 0.2],
        remedies=["none", "threshold"],
        report=True,
    )
    return results, HOSTILE


@pytest.fixture(scope="session")
def plain_run(tmp_path_factory):
    return small_study(tmp_path_factory.mktemp("plain") / "run")


@pytest.fixture
def copied_run(plain_run, tmp_path):
    return shutil.copytree(plain_run.folder, tmp_path / "run")


@pytest.fixture
def with_rows(plain_run):
    """A real folder's `Results`, with made-up rows in place of its own."""

    def opened(rows):
        results = Results(plain_run.folder)
        results.rows = rows.assign(engine="sklearn", device="cpu", params="{}")
        return results

    return opened
