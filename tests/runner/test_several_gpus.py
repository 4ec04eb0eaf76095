"""More GPUs join only a long study. CPU workers stand in for them; `tests/cuda/test_rapids.py` uses a real one."""

import pytest

from gpubench import InputError
from gpubench.runner import executors, plan, several_gpus
from gpubench.runner.cluster import Cluster
from tests.runner.test_resume import assert_same
from tests.support import genotypes

STUDY = {"models": "knn,naive-bayes", "repeats": 12}


@pytest.fixture
def starts(monkeypatch):
    """On a machine that seems to have four GPUs: each time that a cluster was asked for."""
    asked = []
    monkeypatch.setattr(executors, "visible_gpus", lambda: list("0123"))
    monkeypatch.setattr(executors, "find_spec", lambda name: True)
    monkeypatch.setattr(plan.Plan, "uses_gpu", True)
    monkeypatch.setattr(plan.Plan, "splits_to_fill", lambda self: 1)
    monkeypatch.setattr(several_gpus, "other_gpus", lambda: asked.append(True) or list("123"))
    return asked


def test_a_short_study_and_a_dry_run_start_no_cluster(run, cli, table, starts):
    assert run(*genotypes(), **STUDY).info["hardware"]["workers"] == 1
    assert cli("run", table, "--label", "status", "--repeats", 5000, "--dry-run")[0] == 0
    assert not starts


def test_workers_join_a_long_study_and_change_no_row(run, starts, monkeypatch):
    expected, own_jobs, run_job = run(*genotypes(), **STUDY), [], several_gpus.run_job
    with Cluster(with_gpu=False, workers=2) as helpers:
        assert helpers.workers() == 2

        def wait_for_the_helpers(plan, job, prepared):
            own_jobs.append(job)
            while len(own_jobs) == 2 and not helpers.client.futures:
                helpers.client.nthreads()
            return run_job(plan, job, prepared)

        monkeypatch.setattr(several_gpus, "start_helpers", lambda: helpers)
        monkeypatch.setattr(several_gpus, "run_job", wait_for_the_helpers)
        monkeypatch.setattr(several_gpus, "WORTH_A_CLUSTER", 1e-9)
        found = run(*genotypes(), **STUDY)
        assert helpers.client.status == "closed"
    assert found.info["hardware"]["workers"] == 3
    assert 2 <= len(own_jobs) < 12
    assert_same(found, expected)


def test_the_study_goes_on_if_the_other_gpus_cannot_start(run, starts, monkeypatch, caplog):
    def fail(cluster, options):
        raise InputError("all are busy")

    monkeypatch.setattr(Cluster, "_cuda_cluster", fail)
    monkeypatch.setattr(several_gpus, "WORTH_A_CLUSTER", 1e-9)
    found = run(*genotypes(), **STUDY)
    assert (len(starts), len(found.rows), len(found.failed)) == (1, 24, 0)
    assert "The other GPUs cannot be used: all are busy" in caplog.text
