"""A run folder loses nothing of the user's, and damage to it is named and mended."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpubench
from gpubench import InputError, Results
from gpubench.store.folder import RunFolder
from tests.runner.test_resume import assert_same
from tests.support import frame, genotypes

COMMAND = ["--label", "status", "--models", "knn,tree", "--repeats", 2, "--inner-folds", 3, "--out", "out"]
PIECES = ["units/*", "data/*.dataset", "data/pools.parquet", "results.parquet", "splits.parquet", "run.json"]


def flip_a_bit(content, share):
    place = int(share * (len(content) - 1))
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def zero_a_block(content, share):
    place = int(share * (len(content) - 200))
    return content[:place] + bytes(200) + content[place + 200 :]


def truncate(content, share):
    return content[: int(share * (len(content) - 2))]


@pytest.fixture
def finished(cli, table):
    assert cli("run", table, *COMMAND, "--no-report")[0] == 0
    return Results(shutil.copytree("out", "as-it-was"))


def everything_in(folder):
    results = Results(folder)
    scores = gpubench.predict(results, frame(genotypes()[0]), quiet=True)
    return pd.concat([results.rows.drop(columns="seconds"), results.splits, scores])


@pytest.mark.parametrize("damage", [flip_a_bit, zero_a_block, truncate])
@pytest.mark.parametrize("piece", PIECES)
@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0, 1))
def test_damage_never_changes_an_answer_and_a_rerun_mends_it(cli, table, finished, piece, damage, share):
    path, expected = sorted(Path("out").glob(piece))[0], everything_in(finished.folder)
    path.write_bytes(damage(path.read_bytes(), share))
    try:
        pd.testing.assert_frame_equal(everything_in("out"), expected)
        complaint = ""
    except InputError as error:
        complaint = str(error)
    assert not complaint or f"{path} is damaged" in complaint
    status, _, err = cli("run", table, *COMMAND, "--no-report")
    assert status == 0
    assert f"{path} is damaged" in err or not (complaint or piece == "units/*")
    pd.testing.assert_frame_equal(everything_in("out"), expected)


@pytest.mark.parametrize("content", [None, "", "[]", '{"gpubench_format": 1}'])
def test_a_lost_record_is_made_again_but_only_by_the_folders_own_study(cli, table, finished, content):
    Path("out/run.json").unlink() if content is None else Path("out/run.json").write_text(content)
    for command in (["report", "out"], ["run", table, *COMMAND, "--seed", 1]):
        status, _, err = cli(*command)
        assert status == 2
        assert "out/run.json is damaged or lost" in err
    status, _, err = cli("run", "out/study.toml", "--out", "out", "--no-report")
    assert (status, "4 already done" in err) == (0, True)
    assert_same(Results("out"), finished)


@pytest.mark.parametrize("where", ["save_unit", "feature_qc"], ids=["among the cells", "among the tables"])
def test_a_failed_extension_leaves_the_finished_study_usable(cli, table, finished, monkeypatch, where):
    def fail(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(f"gpubench.runner.run.{where}", fail)
        assert cli("run", table, *COMMAND, "--repeats", 3)[0] == 1
    pd.testing.assert_frame_equal(everything_in("out"), everything_in(finished.folder))
    assert cli("run", table, *COMMAND, "--repeats", 3, "--no-report")[0] == 0
    assert len(Results("out").rows) == 6


def test_a_run_removes_its_own_drafts_and_nothing_of_the_users(cli, table, finished):
    users = [".download.partial", ".notes.txt.12.partial", "units/mine.parquet", "units/done-mine.parquet"]
    users += ["figures/mine.png", "data/mine.dataset", "more/.results.csv.12.partial"]
    for path in (Path("out", name) for name in (*users, ".results.csv.12.partial")):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert cli("run", table, *COMMAND, "--repeats", 3, "--no-report")[0] == 0
    assert [Path("out", name).read_text() for name in users] == ["mine"] * len(users)
    assert not Path("out/.results.csv.12.partial").exists()


@pytest.mark.parametrize("name", ["units", "figures", "data", ".lock"])
def test_nothing_is_written_or_removed_through_a_link(cli, table, finished, name):
    Path("elsewhere").mkdir()
    Path("elsewhere/noise.png").write_text("mine")
    if Path("out", name).exists():
        Path("out", name).rename("moved")
    Path("out", name).symlink_to(Path("elsewhere", "noise.png" * (name == ".lock")).absolute())
    for command in (["run", table, *COMMAND], ["report", "out"]):
        status, _, err = cli(*command)
        assert (status, f"{name} is a link" in err) == (2, True)
    assert {path.name: path.read_text() for path in Path("elsewhere").iterdir()} == {"noise.png": "mine"}


@pytest.mark.parametrize(
    "study",
    [
        'label = "status"\n[datasets]\na = {data = "d.csv"}',
        '[datasets]\na = {data = "plain.csv", labels = "d.csv", label = "status"}',
        'positives = ["plain.csv"]\nnegatives = ["d.csv"]',
        'data = "herd.csv"\nlabel = "status"\nsamples = "ids/d.csv"',
    ],
)
def test_predict_never_writes_over_a_file_that_its_study_reads(cli, table, study):
    calls, labels = genotypes()
    frame(calls).to_csv("plain.csv", index=False)
    frame(calls[::-1] if "negatives" in study else calls, labels).to_csv("d.csv", index=False)
    Path("ids").mkdir()
    frame(calls)["sample"].to_csv("ids/d.csv", index=False)
    Path("study.toml").write_text(study)
    assert cli("run", "study.toml", "--models", "tree", "--repeats", 1, "--out", "out", "--no-report")[0] == 0
    for target in ("ids/d.csv" if "ids" in study else "d.csv", "out/comparisons.csv"):
        before = Path(target).read_bytes()
        status, _, err = cli("predict", "out", table, target)
        assert (status, "would be overwritten" in err, Path(target).read_bytes()) == (2, True, before)


def test_a_run_never_writes_over_its_own_input(cli, table, finished):
    shutil.copy(table, "out/summary.csv")
    status, _, err = cli("run", table, *COMMAND, "--labels", "out/summary.csv")
    assert (status, "would overwrite it" in err) == (2, True)
    assert Path("out/summary.csv").read_bytes() == table.read_bytes()


def test_the_folders_study_file_keeps_its_comments_while_it_is_true(cli, finished):
    study = Path("out/study.toml")
    study.write_text(text := "# as sent to the journal\n" + study.read_text())
    assert cli("run", study, "--out", "out", "--no-report")[0] == 0
    assert study.read_text() == text
    assert cli("run", study, "--out", "out", "--repeats", 3, "--no-report")[0] == 0
    assert "repeats = 3" in study.read_text()


def test_every_file_that_a_run_writes_is_known_as_its_own(cli, table):
    assert cli("run", table, *COMMAND, "--noise", "0,0.1", "--remedies", "none,clean")[0] == 0
    folder = RunFolder(Path("out"))
    own = {path for subfolder in ("", "units", "data", "figures") for path in folder.own_files(subfolder)}
    assert {path for path in folder.path.rglob("*") if path.is_file()} - own <= {Path("out/.lock")}
    assert json.loads(Path("out/run.json").read_text())["gpubench_format"] == 2
