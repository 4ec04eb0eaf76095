"""A folder only ever gains cells, and survives whatever stops a run."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from gpubench import InputError, Results
from gpubench.runner import jobs
from gpubench.store.folder import RunFolder
from tests.support import continuous, genotypes, without_timings

SMALL = {"label": "status", "models": "knn,lasso", "noise": "0,0.1", "repeats": 2}


@pytest.fixture
def computed(monkeypatch):
    """How many cells each call has evaluated."""
    counts, evaluate = [], jobs.evaluate
    monkeypatch.setattr(jobs, "evaluate", lambda *args: counts.append(len(args[-1].matrix)) or evaluate(*args))
    return counts


def assert_same(found, expected):
    pd.testing.assert_frame_equal(without_timings(found.rows), without_timings(expected.rows), check_exact=True)
    for name in ("predictions", "tuning", "splits"):
        tables = [getattr(own, name) for own in (found, expected)]
        pd.testing.assert_frame_equal(
            *(own.sort_values(list(own), ignore_index=True) for own in tables), check_exact=True
        )


def test_adding_rates_repeats_and_models_does_only_the_new_cells(run, table, computed):
    out = run(table, **SMALL).folder
    computed.clear()
    run(table, **SMALL, out=out)
    assert computed == []
    larger = SMALL | {"models": "tree,knn,lasso", "noise": "0,0.05,0.1", "repeats": 3}
    extended = run(table, **larger, out=out)
    assert sum(computed) == 27 - 8
    assert_same(extended, run(table, **larger))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed is 0 there, and 1 here"),
        ({"inner_folds": 4}, "inner_folds"),
        ({"engine": "sklearn"}, "engine"),
        ({"set": "knn.k=3"}, "knn.k"),
        ({"noise": "0,0.2"}, "noise include 0.1"),
        ({"models": "knn"}, "models include 'lasso'"),
        ({"repeats": 1}, "repeats"),
        ({"positive": "0"}, "positive"),
        ({"ignore": "m3"}, "ignore"),
    ],
)
def test_any_other_change_is_refused_by_name_and_touches_nothing(run, table, change, named):
    out = run(table, **SMALL).folder
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=named):
        run(table, **SMALL | change, out=out)
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before


def test_changed_data_is_refused_and_moved_data_is_not(run, table, computed):
    out = run(table, **SMALL).folder
    computed.clear()
    moved = table.parent / "elsewhere" / table.name
    moved.parent.mkdir()
    run(table.rename(moved), **SMALL, out=out)
    assert computed == []
    data = pd.read_csv(moved)
    data.loc[5, "m5"] = (data.loc[5, "m5"] + 1) % 3
    data.to_csv(moved, index=False)
    with pytest.raises(InputError, match="data or labels of 'herd' have changed"):
        run(moved, **SMALL, out=out)


def test_units_of_another_study_are_never_served(run, table):
    first, second = run(table, **SMALL), run(table, **SMALL, seed=1)
    expected = without_timings(second.rows)
    for unit in (second.folder / "units").iterdir():
        unit.unlink()
    for unit in (first.folder / "units").iterdir():
        unit.rename(second.folder / "units" / unit.name)
    pd.testing.assert_frame_equal(without_timings(run(table, **SMALL, seed=1, out=second.folder).rows), expected)


def test_a_folder_that_is_not_a_run_is_left_alone(run, table):
    with pytest.raises(InputError, match="not a run folder"):
        run(table, **SMALL, out=table.parent)
    assert list(table.parent.iterdir()) == [table]


def test_the_default_folder_steps_aside_for_another_study(run, table, monkeypatch):
    monkeypatch.chdir(table.parent)
    names = [run(table, **SMALL, out=None, seed=seed).folder.name for seed in (0, 1, 0)]
    assert names == ["herd", "herd-2", "herd"]


def test_a_second_run_on_a_busy_folder_is_refused(run, table):
    out = run(table, **SMALL).folder
    with RunFolder(out).locked(), pytest.raises(InputError, match="Another run is using"):
        run(table, **SMALL, out=out)


def test_a_later_format_is_refused(run, table):
    out = run(table, **SMALL).folder
    (out / "run.json").write_text(json.dumps({"gpubench_format": 99}))
    with pytest.raises(InputError, match="later gpubench"):
        Results(out)


@pytest.mark.parametrize(
    ("stop", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_loses_only_the_unit_in_hand(cli, run, table, computed, monkeypatch, stop, status):
    command = ["run", table, "--label", "status", "--models", "knn,lasso", "--noise", "0,0.1"]
    command += ["--repeats", 2, "--inner-folds", 3, "--out", "out", "--no-report"]
    write = Path.write_bytes

    def write_half(path, content):
        if RunFolder(Path("out")).own_files("units"):
            write(path, content[:100])
            raise stop
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert cli(*command)[0] == status
    with pytest.raises(InputError, match="has not finished"):
        Results("out")
    computed.clear()
    assert cli(*command)[0] == 0
    assert computed == [4]
    assert_same(Results("out"), run(table, **SMALL))


def test_a_damaged_unit_is_done_again(run, table):
    first = run(table, **SMALL)
    unit = next((first.folder / "units").iterdir())
    unit.write_bytes(unit.read_bytes()[:100])
    assert_same(run(table, **SMALL, out=first.folder), run(table, **SMALL))


@pytest.mark.parametrize("where", [[], ["--workers", "2"]], ids=["in process", "cluster"])
def test_a_killed_run_goes_on_from_its_units(run, table, tmp_path, computed, where):
    settings = SMALL | {"repeats": 120, "device": "cpu"}
    expected, out = run(table, **settings), tmp_path / "killed"
    options = [f"--{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "gpubench", "run", table, *options, "--inner-folds=3", "--out", out, *where]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not RunFolder(out).own_files("units") and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    computed.clear()
    assert_same(run(table, **settings, out=out), expected)
    assert 0 < sum(computed) < len(expected.rows)


def test_ctrl_c_stops_a_local_cluster_quietly(table, tmp_path):
    options = "--label status --models knn --inner-folds 3 --repeats 3000 --workers 2 --device cpu --out"
    command = [sys.executable, "-m", "gpubench", "run", table, *options.split(), tmp_path / "out"]
    as_in_a_terminal = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **as_in_a_terminal) as process:
        while not RunFolder(tmp_path / "out").own_files("units") and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


class Fussy(GaussianNB):
    broken = True

    def fit(self, x, y):
        if Fussy.broken and y.mean() > 0.35:
            raise RuntimeError("too many positives")
        return super().fit(x, y)


def test_a_failing_cell_is_reported_while_the_rest_finish_and_is_tried_again(run, computed, monkeypatch):
    settings = {"models": {"fussy": Fussy(), "knn": {}}, "noise": "0,0.45", "repeats": 2, "threads": 1}
    results = run(*genotypes(), **settings)
    assert results.failed[["model", "noise", "message"]].drop_duplicates().to_numpy().tolist() == [
        ["fussy", 0.45, "RuntimeError: too many positives"]
    ]
    assert results.failed["tpr"].isna().all()
    assert (results.rows["status"] == "ok").sum() == 6
    monkeypatch.setattr(Fussy, "broken", False)
    computed.clear()
    assert (run(*genotypes(), **settings, out=results.folder).rows["status"] == "ok").all()
    assert computed == [2]


def test_failed_cells_give_exit_status_1(cli, tmp_path):
    pd.DataFrame({"flat": 1.5, "status": continuous()[1]}).to_csv(tmp_path / "flat.csv", index=False)
    status, out, _ = cli("run", "flat.csv", "--label", "status", "--repeats", 1, "--no-report")
    assert status == 1
    assert "no feature varies on the training rows" in out
