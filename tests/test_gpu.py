"""CUDA against the CPU. These need a GPU, and the later ones RAPIDS: `scripts/test -m gpu`."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench.engines import NOT_IN_CUML, open_device
from gpubench.models import ALGORITHMS
from tests.support import continuous, flipped, genotypes, problem, solve, without_timings

pytestmark = pytest.mark.gpu
STUDY = {"noise": "0,0.2", "repeats": 4, "inner_folds": 3, "report": False, "quiet": True}


def folds(algorithm, make):
    for seed, shape in enumerate([(700, 200), (333, 141), (90, 9)]):
        values, labels = make(*shape, seed=seed)
        first = problem(algorithm, values, labels, seed=seed)
        yield from (replace(first, labels=flipped(first.labels, 0.1 * turn, turn)) for turn in range(3))


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_cuda_agrees_with_the_cpu_and_with_itself(algorithm, make):
    problems, cuda = list(folds(algorithm, make)), open_device("cuda")
    together = solve(algorithm, *problems, device=cuda)
    for found, expected in zip(together, solve(algorithm, *problems), strict=True):
        assert found.converged.all()
        if algorithm == "mlp":  # RProp follows signs, so rounding sends it down another path
            assert np.mean((found.values > 0.5) == (expected.values > 0.5)) > 0.6
        elif algorithm == "knn":
            assert np.mean(found.values == expected.values) > 0.999
        else:
            np.testing.assert_allclose(
                found.values, expected.values, atol=0 if algorithm in ("forest", "tree") else 0.05
            )
    assert np.array_equal(solve(algorithm, problems[4], device=cuda).values, together[4].values)


def test_a_small_memory_cap_changes_nothing(tmp_path):
    import cupy

    data, pool, allocator = genotypes(1000, 200), cupy.cuda.MemoryPool(), cupy.cuda.get_allocator()
    expected = gpubench.run(*data, **STUDY, device="cuda", out=tmp_path / "free")
    pool.set_limit(60 * 10**6)
    cupy.cuda.set_allocator(pool.malloc)
    try:
        found = gpubench.run(*data, **STUDY, device="cuda", out=tmp_path / "capped")
    finally:
        cupy.cuda.set_allocator(allocator)
    pd.testing.assert_frame_equal(without_timings(found.rows), without_timings(expected.rows))


def test_cupy_and_cudf_inputs(tmp_path):
    cudf, cupy = pytest.importorskip("cudf"), pytest.importorskip("cupy")
    values, labels = continuous()
    inputs = [
        (values, labels),
        (cupy.asarray(values), cupy.asarray(labels)),
        (cudf.DataFrame(values), cudf.Series(labels)),
    ]
    aucs = [
        gpubench.run(*data, **STUDY, models="lasso", out=tmp_path / str(n)).rows["auc"].tolist()
        for n, data in enumerate(inputs)
    ]
    assert aucs[0] == aucs[1] == aucs[2]


@pytest.mark.parametrize("real", [False, True], ids=["simulated", "1000 Genomes"])
def test_cuml_on_a_cuda_cluster_agrees_with_scikit_learn(tmp_path, request, real):
    pytest.importorskip("dask_cuda")
    study = STUDY | {
        "repeats": 1,
        "models": [name for name in ALGORITHMS if name not in NOT_IN_CUML],
        "set": "forest.trees=50",
    }
    data = continuous(600)
    if real:
        data = [request.getfixturevalue("public_data") / "genotypes" / "1kg_chr15_66Mb.bed"]
        study |= {"carriers_of": "rs74597156", "preset": "noise", "models": None}
    found = gpubench.run(*data, **study, engine="cuml", workers=1, out=tmp_path / "cuml")
    expected = gpubench.run(*data, **study, engine="sklearn", out=tmp_path / "sklearn")
    assert set(found.rows["engine"]) == {"cuml"}
    assert found.failed.empty
    both = found.predictions.merge(expected.predictions, on=["noise", "model", "sample"])
    agreement = (both["predicted_x"] == both["predicted_y"]).groupby(both["model"]).mean()
    assert agreement.drop("tree", errors="ignore").min() > 0.85


def test_batched_on_two_dask_cuda_workers(tmp_path):
    pytest.importorskip("dask_cuda")
    from distributed import Client, LocalCluster

    from gpubench.runner.cluster import LOOPBACK

    with LocalCluster(n_workers=0, **LOOPBACK) as cluster, Client(cluster) as client, ExitStack() as workers:
        command = [sys.executable, "-m", "dask", "cuda", "worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        for _ in range(2):
            worker = subprocess.Popen([*command, "--no-dashboard"], env=os.environ | {"CUDA_VISIBLE_DEVICES": "0"})
            workers.enter_context(worker)
            workers.callback(worker.terminate)
        client.wait_for_workers(2, timeout=120)
        found = gpubench.run(*genotypes(), **STUDY, device="cuda", scheduler=client, out=tmp_path / "cluster")
    expected = gpubench.run(*genotypes(), **STUDY, device="cuda", out=tmp_path / "alone")
    pd.testing.assert_frame_equal(without_timings(found.rows), without_timings(expected.rows))
