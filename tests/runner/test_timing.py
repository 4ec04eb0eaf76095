"""`gpubench time`: its repeats, its CPU time and what it records, for every task."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpubench import Results
from gpubench.study.hardware import processor_name
from gpubench.timing.comparison import over_runs
from gpubench.timing.measure import _workers_cpu_seconds
from tests.support import classes_of, continuous, trait_of


@pytest.mark.parametrize(("labels_of", "runs"), [(classes_of, 2), (trait_of, 1)])
def test_many_classes_and_traits_are_timed_with_their_conditions(cli, labels_of, runs):
    X, _ = continuous()
    pd.DataFrame(X).add_prefix("x").assign(y=labels_of(X)).to_csv("data.csv", index=False)
    task = "multiclass" if labels_of is classes_of else "regression"
    options = f"--label y --task {task} --models gblup --repeats 2 --threads 1 --device cpu --runs {runs} --out out"
    status, said, _ = cli("time", "data.csv", *options.split())
    timings = Results("out").timings
    assert status == 0
    assert timings["engine"].unique().tolist() == ["batched", "sklearn"]
    assert timings["agreement"].min() > 0.97
    assert timings["cpu_seconds"].min() > 0
    assert timings[["runs", "threads", "processor"]].drop_duplicates().to_numpy().tolist() == [
        [runs, 1, processor_name()]
    ]
    assert ((timings["warm_seconds_min"] < timings["warm_seconds_max"]) == (runs > 1)).all()
    for text in (said, page := Path("out/report.html").read_text()):
        assert f"1 thread of {processor_name()}" in text
    assert ("Its range" in page) == (runs > 1)


def test_runs_give_their_median_their_range_and_any_failure():
    rows = pd.DataFrame({"warm_seconds": [9.0, 1, 2, 4], "noise": [np.nan] * 3 + [0.1], "message": ["", "no", "", ""]})
    rows = rows.assign(engine="batched", device="cpu", model="knn", fits=5, estimate=False, agreement=[1, 0.9, 1, 1])
    rest = ("speedup", "cpu_seconds", "cold_seconds", "peak_host_mb", "peak_gpu_mb", "max_score_difference")
    found = over_runs(rows.assign(**dict.fromkeys(rest, 1.0)))
    shown = ["runs", "warm_seconds", "warm_seconds_min", "warm_seconds_max", "agreement", "message"]
    assert found[shown].to_numpy().tolist() == [[3, 2, 1, 9, 0.9, "no"], [1, 4, 4, 4, 1, ""]]


def test_cpu_time_counts_a_worker_while_it_runs_and_after_it_ends():
    work = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True); input()"
    before = _workers_cpu_seconds()
    with subprocess.Popen([sys.executable, "-c", work], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        assert _workers_cpu_seconds() - before > 0.15
        worker.communicate(b"\n")
    assert _workers_cpu_seconds() - before > 0.15


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="lscpu is Linux's")
def test_the_processor_has_the_name_that_lscpu_gives():
    listing = subprocess.check_output(["lscpu"], text=True, env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"})
    assert processor_name().rpartition(" (")[0] in listing
