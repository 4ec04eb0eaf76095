import itertools
import sys

import pytest

import gpubench
from gpubench.cli import main
from tests.support import frame, genotypes


@pytest.fixture
def run(tmp_path):
    """`gpubench.run`, small and silent, into a new folder unless told where."""
    numbers = itertools.count()

    def run(data=None, labels=None, **settings):
        defaults = {"out": tmp_path / f"run-{next(numbers)}", "inner_folds": 3, "report": False, "quiet": True}
        return gpubench.run(data, labels, **defaults | settings)

    return run


@pytest.fixture
def table(tmp_path):
    frame(*genotypes()).to_csv(tmp_path / "herd.csv", index=False)
    return tmp_path / "herd.csv"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """The command, in this process and a scratch folder. Returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["gpubench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return cli
