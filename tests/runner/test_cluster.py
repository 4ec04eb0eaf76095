"""On a real `distributed` cluster of worker processes."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.naive_bayes import GaussianNB

from gpubench import InputError
from gpubench.learners import LEARNERS
from gpubench.runner import cluster
from gpubench.runner.executors import Resources, open_executor
from gpubench.store import units
from gpubench.timing.peak_memory import watching_memory
from tests.runner.test_machines import WORKSTATION, plan_on
from tests.runner.test_resume import assert_same
from tests.support import continuous, frame, genotypes

STUDY = {"noise": "0,0.2", "repeats": 6, "device": "cpu"}
MODELS = {name: {"trees": 20} if name == "forest" else {} for name in LEARNERS}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": 50, **cluster.LOOPBACK}
    with (
        LocalCluster(**options, env={"PYTHONPATH": str(Path(__file__).parents[2])}) as workers,
        Client(workers) as client,
    ):
        yield client


def test_rows_equal_an_in_process_runs_and_the_client_is_left_clean(run, client):
    models = MODELS | {"own": {"estimator": GaussianNB(), "var_smoothing": [1e-9, 1.0]}}
    found = run(*genotypes(), **STUDY, models=models, scheduler=client)
    assert_same(found, run(*genotypes(), **STUDY, models=models, threads=1))
    assert found.info["hardware"]["workers"] == 2
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if name.startswith("gpubench")]


def test_rows_are_the_same_when_a_worker_is_killed_midway(run, client, monkeypatch):
    expected, before = run(*genotypes(), **STUDY, models=MODELS), set(client.run(os.getpid).values())
    save, victims = units.save_unit, [min(before)]

    def save_then_kill(folder, unit):
        save(folder, unit)
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr("gpubench.runner.run.save_unit", save_then_kill)
    assert_same(run(*genotypes(), **STUDY, models=MODELS, scheduler=client.scheduler.address), expected)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before


def test_features_are_the_same_on_a_cluster(cli, client, tmp_path, monkeypatch):
    (tmp_path / "in.fa").write_text(">a\nGGGGAAAACCCCAUAUGC\n>b\nGCGCGCUUUUGCGCGCAA\n")
    for name, where in (("here", []), ("there", ["--scheduler", client.scheduler.address])):
        monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path / name))
        assert cli("features", "in.fa", f"{name}.csv", "--shuffles", 3, *where)[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("here.csv"), pd.read_csv("there.csv"))


def test_a_local_cluster_listens_on_loopback_only():
    me = psutil.Process()
    with open_executor(Resources(workers=1), with_gpu=False) as executor:
        assert executor.workers() == 1
        sockets = [own for process in (me, *me.children(recursive=True)) for own in process.net_connections()]
    assert {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_scheduler_that_has_stopped_is_bad_input(run, monkeypatch):
    with LocalCluster(n_workers=0, **cluster.LOOPBACK) as stopped:
        address = stopped.scheduler_address
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        run(*genotypes(), scheduler=address)


def test_memory_stays_flat_over_ten_times_the_cells(run, tmp_path):
    """The larger run's test scores and splits would take over 500 MB if they were held."""
    frame(*continuous(2000)).to_csv(data := tmp_path / "data.csv", index=False)
    run(data, label="status", models="naive-bayes", repeats=1)  # compiling takes memory too

    def peak(repeats):
        options = f"--label status --models naive-bayes --noise 0,0.1,0.2,0.3,0.4 --repeats {repeats} --workers 1"
        command = [sys.executable, "-m", "gpubench", "run", data, *options.split(), "--device=cpu", "--no-report"]
        with (
            subprocess.Popen([*command, "--out", tmp_path / str(repeats)]) as process,
            watching_memory(pid=process.pid) as seen,
        ):
            assert process.wait() == 0
        return seen.host_bytes

    assert peak(600) < 1.25 * peak(60)


@pytest.mark.skipif(not find_spec("dask_cuda"), reason="Dask-CUDA is not installed")
def test_dask_cuda_takes_our_arguments():
    import inspect

    from dask_cuda import LocalCUDACluster

    named = {*inspect.signature(LocalCUDACluster).parameters, *inspect.signature(LocalCluster).parameters}
    assert named >= {*cluster.LOOPBACK, "n_workers", "threads_per_worker", "silence_logs", "memory_limit"}


def test_one_worker_on_each_machine_compiles_before_any_job(run, client):
    with get_task_stream(client) as stream:
        run(*genotypes(), **STUDY, models="lasso", scheduler=client)
    first, *later = [task["key"] for task in stream.data]
    assert first.startswith("compile_side_by_side")
    assert all(key.startswith("gpubench") for key in later)


def test_a_gpu_worker_prepares_its_next_job_during_a_run_but_runs_one_at_a_time(monkeypatch):
    next_is_ready, running, seen = threading.Event(), [], []
    plan = plan_on(WORKSTATION, models="knn")

    def run_job(plan, job, prepared):
        running.append(job)
        seen.append((next_is_ready.wait(20), len(running)))
        running.remove(job)
        return [job]

    prepared = itertools.count(1)
    monkeypatch.setattr(cluster, "prepare_job", lambda plan, job: next(prepared) > 1 and next_is_ready.set())
    monkeypatch.setattr(cluster, "run_job", run_job)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **cluster.LOOPBACK) as one,
        Client(one, set_as_default=False) as own,
        cluster.Cluster(with_gpu=True, scheduler=own) as executor,
    ):
        assert sorted(executor.units(plan, ["a", "b", "c"])) == ["a", "b", "c"]
    assert seen == [(True, 1)] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("import gpubench.runner.same_software as own; own.__version__ = '9.9'", "A worker has gpubench 9.9"),
        ("import sys; sys.modules['gpubench.runner.same_software'] = None", "A worker has no gpubench, or an older"),
        (
            "import gpubench.runner.same_software as own; own.version = lambda name: '0.1'",
            "A worker has Python .* with scikit-learn 0.1",
        ),
    ],
    ids=["another", "none", "another scikit-learn"],
)
def test_a_worker_with_other_software_is_named(run, change, message):
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **cluster.LOOPBACK) as one,
        Client(one, set_as_default=False) as own,
    ):
        own.run(exec, change, {})
        with pytest.raises(InputError, match=message):
            run(*genotypes(), **STUDY, models={"own": {"estimator": GaussianNB()}}, scheduler=own)
