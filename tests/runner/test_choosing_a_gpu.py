"""`auto` takes a GPU only if it works, and says why it does not."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import gpubench
from gpubench._utils.terminal import Terminal
from gpubench.runner import in_process
from gpubench.solvers.backends.cpu import Cpu
from gpubench.study import hardware
from gpubench.timing import comparison, peak_memory
from tests.runner.test_machines import HERD, WORKSTATION, placed, plan_on


class TooOld(Cpu):
    def launch(self, *_):
        raise RuntimeError("nvrtc: error: invalid value for --gpu-architecture\nand a long log")


class Exclusive(Cpu):
    def free_bytes(self):
        raise RuntimeError("cudaErrorDevicesUnavailable: CUDA-capable device(s) is/are busy or unavailable")


class Full(Cpu):
    def free_bytes(self):
        return 90 * 10**6


class Idle(Cpu):
    def launch(self, *_):
        pass


BROKEN = {
    TooOld: ("--gpu-architecture)", "cuda12"),
    Exclusive: ("busy or unavailable", "Another program holds it"),
    Full: ("only 90 MB", "Another program holds it"),
    Idle: ("a wrong answer", "Check that the install"),
}


@pytest.fixture(params=BROKEN)
def broken_gpu(request, monkeypatch):
    """What must be said of it."""
    monkeypatch.setattr(hardware, "count_gpus", lambda: (1, ""))
    monkeypatch.setattr(hardware, "open_device", lambda name: request.param())
    return BROKEN[request.param]


def test_a_gpu_that_cannot_work_is_passed_over_with_the_reason(cli, table, broken_gpu):
    status, _, err = cli("run", table, "--label", "status", "--models", "naive-bayes", "--no-report", "--out", "out")
    assert status == 0
    assert set(pd.read_csv("out/results.csv")["device"]) == {"cpu"}
    assert all(words in err for words in ("No GPU is used: the GPU does not work", *broken_gpu))


def test_a_gpu_that_cannot_work_is_refused_when_asked_for(cli, table, broken_gpu):
    status, _, err = cli("run", table, "--label", "status", "--device", "cuda")
    assert status == 2
    assert broken_gpu[0] in err


def test_doctor_names_what_is_wrong_with_it(cli, broken_gpu):
    status, out, _ = cli("doctor")
    assert status == 0
    assert broken_gpu[0] in next(line for line in out.splitlines() if line.startswith("no batched on cuda"))


def test_nothing_is_said_of_a_gpu_to_someone_who_asked_for_the_cpu(cli, table):
    assert "GPU" not in cli("run", table, "--label", "status", "--device", "cpu", "--dry-run")[2]


def test_a_model_too_large_for_the_gpu_runs_batched_on_the_cpu(cli, table, monkeypatch):
    small = replace(WORKSTATION, gpu_bytes=10**5, has_cuml=False)
    assert placed(small, HERD, models="svm-radial") == {"svm-radial": "batched on cpu"}
    monkeypatch.setattr(in_process, "probe", lambda with_gpu: small)
    assert "Too large for the GPU" in cli("run", table, "--label", "status", "--models", "knn", "--dry-run")[2]


def test_time_gives_back_the_gpus_memory_before_it_starts(monkeypatch):
    events = []
    monkeypatch.setattr(comparison, "open_device", lambda _: SimpleNamespace(release_memory=lambda: events.append(1)))
    monkeypatch.setattr(comparison, "ProcessPoolExecutor", lambda *_: sys.exit(len(events)))
    with pytest.raises(SystemExit, match="1"):
        comparison.compare([plan_on(WORKSTATION, models="knn")], None, None, Terminal(quiet=True))


def test_the_gpus_peak_leaves_out_what_was_in_use_before(monkeypatch):
    monkeypatch.setattr(peak_memory, "gpu_bytes_in_use", lambda: 900)
    with peak_memory.watching_memory(gpu_baseline=600) as peak:
        pass
    assert peak.gpu_bytes == 300


def test_a_checkout_that_is_not_installed_writes_its_report(table, tmp_path):
    script = """
import importlib.metadata, runpy
installed = importlib.metadata.distribution
importlib.metadata.distribution = lambda name: installed("no-such-package" if name == "gpubench" else name)
runpy.run_module("gpubench", run_name="__main__")
"""
    options = f"run {table} --label status --models naive-bayes --repeats 2 --out {tmp_path / 'out'}"
    environment = os.environ | {"PYTHONPATH": str(Path(gpubench.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", script, *options.split()], env=environment, check=True)
    assert f"gpubench {gpubench.__version__}," in (tmp_path / "out" / "report.html").read_text()
