"""Hosts as clusters and containers have them: nowhere to write a cache, and less memory than the machine has."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpubench
from gpubench._utils import host_memory
from tests.support import continuous, frame

GB = 10**9


def command(*arguments, environment=os.environ, **options):
    words = [sys.executable, "-m", "gpubench", *map(str, arguments)]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_with_a_read_only_install_and_home_it_runs_uncached(table, tmp_path):
    """A file where a folder is needed stops root too, which permissions do not."""
    ignored = shutil.ignore_patterns("__pycache__", "*.bed")
    package = shutil.copytree(Path(gpubench.__file__).parent, tmp_path / "site" / "gpubench", ignore=ignored)
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "in.fa").write_text(">a\nGGGGAAAACCCCAUAUGC\n")
    environment = {"PATH": os.defpath, "HOME": str(table), "PYTHONPATH": str(package.parent)}
    options = {"environment": environment, "cwd": tmp_path}
    command("run", table, "--label", "status", "--models", "knn", "--inner-folds", 2, "--no-report", **options)
    assert "1 x 311" in command("features", "in.fa", "out.csv", "--shuffles", 2, **options)


def test_a_damaged_compile_cache_is_filled_again(table, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    options = ["run", table, "--label", "status", "--models", "knn", "--set", "knn.k=3", "--device", "cpu"]
    for number, (suffix, length) in enumerate([("none", 0), ("nbi", 0), ("nbc", 100)]):
        for path in (damaged := list(tmp_path.glob(f"cache/**/*.{suffix}"))):
            os.truncate(path, length)
        command(*options, "--no-report", "--out", tmp_path / str(number), environment=environment)
        assert bool(damaged) == bool(number)
        assert all(path.stat().st_size > length for path in damaged)


def test_under_ulimit_neighbours_are_found_without_all_the_distances(tmp_path):
    values, labels = continuous(40_000, 20)
    frame(values.astype(np.float32), labels).to_parquet(data := tmp_path / "tall.parquet")
    options = ["--label", "status", "--models", "knn", "--set", "knn.k=5", "--repeats", 1, "--device", "cpu"]
    limited = {"cwd": tmp_path, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (4_096_000_000,) * 2)}
    assert "Engine batched on cpu" in command("run", data, *options, "--threads", 1, "--no-report", **limited)


def test_cores_follow_the_affinity(table):
    pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    assert "(1 thread)" in command("run", table, "--label", "status", "--device", "cpu", "--dry-run", **pinned)


@pytest.mark.parametrize(
    ("own", "limited", "files"),
    [
        ("0::/", "", ("memory.max", "memory.current", "inactive_file")),
        ("0::/slurm/job_7/step_0", "slurm/job_7", ("memory.max", "memory.current", "inactive_file")),
        (
            "5:cpu:/\n4:memory:/slurm/job_7",
            "memory/slurm/job_7",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
    ids=["Docker", "SLURM", "SLURM on version 1"],
)
def test_memory_follows_the_cgroup(tmp_path, monkeypatch, own, limited, files):
    (folder := tmp_path / limited / "step_0").mkdir(parents=True)
    (folder / files[0]).write_text("max\n")
    for name, text in ((files[0], GB), (files[1], GB * 7 // 10), ("memory.stat", f"anon 1\n{files[2]} {GB // 10}")):
        (folder.parent / name).write_text(f"{text}\n")
    (tmp_path / "own").write_text(own + "\n")
    monkeypatch.setattr(host_memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(host_memory, "ALL_GROUPS", tmp_path)
    assert host_memory.available_bytes() == GB * 4 // 10
