"""A finished run's study again, on two Dask-CUDA workers: python benchmarks/two_workers.py RUN

With one GPU, both workers share it. That tests the path, and cannot be faster.
"""

import logging
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from distributed import Client, LocalCluster
from harness import gpubench, machine, print_table

from gpubench import Results
from gpubench.runner.cluster import LOOPBACK
from gpubench.study.hardware import visible_gpus

START_SECONDS = 120


def main(run):
    gpus, start = visible_gpus()[:2], time.perf_counter()
    with ExitStack() as running:
        cluster = running.enter_context(LocalCluster(n_workers=0, silence_logs=logging.CRITICAL, **LOOPBACK))
        for gpu in (gpus[0], gpus[-1]):
            worker = running.enter_context(_start_worker(cluster.scheduler_address, gpu))
            running.callback(worker.terminate)
        with Client(cluster) as client:
            client.wait_for_workers(2, timeout=START_SECONDS)
        rows = [("starting the workers", time.perf_counter() - start)]
        for name in ("first", "second"):
            out = run.with_name(f"{run.name}-{name}-on-workers")
            cost = gpubench("run", run / "study.toml", "--scheduler", cluster.scheduler_address, "--out", out)
            rows.append((f"the whole command, {name} time", cost.seconds))
    pd.testing.assert_frame_equal(*(Results(folder).rows.drop(columns="seconds") for folder in (out, run)))
    title = f"Two workers on {len(gpus)} x {machine(out)}. Their rows equal those of one process."
    print_table(title, ["part", "s"], rows)


def _start_worker(scheduler, gpu):
    command = [sys.executable, "-m", "dask", "cuda", "worker", scheduler, "--host", "127.0.0.1", "--no-dashboard"]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "error"}
    return subprocess.Popen(command, env=os.environ | quiet | {"CUDA_VISIBLE_DEVICES": gpu})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
