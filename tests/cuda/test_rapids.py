"""Whole studies on a GPU, with CuPy, cuDF, cuML and Dask-CUDA: `scripts/test -m gpu`.

RAPIDS is imported inside the tests, since importing it changes CuPy's allocator for the whole process.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench.learners import LEARNERS
from gpubench.runner import executors, plan, several_gpus
from gpubench.solvers.backends import open_device
from tests.support import BATCHED, continuous, genotypes, problem, solve, without_timings

pytestmark = pytest.mark.gpu
STUDY = {"noise": "0,0.2", "repeats": 4, "inner_folds": 3, "report": False, "quiet": True}


def agreement_by_class(found, expected):
    """For each model, the share of equal predictions in the class where that is lower."""
    both = found.predictions.merge(expected.predictions, on=["noise", "repeat", "model", "sample"])
    equal = both["predicted_x"] == both["predicted_y"]
    return equal.groupby([both["model"], both["predicted_y"]]).mean().groupby("model").min()


def assert_same_rows(found, expected):
    pd.testing.assert_frame_equal(without_timings(found.rows), without_timings(expected.rows))


def test_a_study_predicts_as_on_the_cpu(tmp_path):
    study = STUDY | {"models": BATCHED}
    found, expected = (gpubench.run(*genotypes(600), **study, device=on, out=tmp_path / on) for on in ("cuda", "cpu"))
    assert set(found.rows["device"]) == {"cuda"}
    agreement = agreement_by_class(found, expected)
    assert agreement.drop("mlp").min() > 0.98
    assert agreement["mlp"] > 0.7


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
    assert_same_rows(found, expected)


def test_cupy_and_cudf_inputs(tmp_path):
    import cudf
    import cupy

    values, labels = continuous()
    inputs = [
        (values, labels),
        (cupy.asarray(values), cupy.asarray(labels)),
        (cudf.DataFrame(values, index=np.arange(1, 241)), cudf.Series(labels, index=np.arange(1, 241))),
    ]
    aucs = [
        gpubench.run(*data, **STUDY, models="lasso", out=tmp_path / str(n)).rows["auc"].tolist()
        for n, data in enumerate(inputs)
    ]
    assert aucs[0] == aucs[1] == aucs[2]


def test_after_cudf_is_imported_memory_is_pooled_counted_and_given_back():
    import cudf  # noqa: F401
    import rmm

    device, size = open_device("cuda"), 2**28
    runtime = device.xp.cuda.runtime
    assert isinstance(rmm.mr.get_current_device_resource(), rmm.mr.CudaAsyncViewMemoryResource)

    def held():
        runtime.deviceSynchronize()
        return runtime.memPoolGetAttribute(
            runtime.deviceGetDefaultMemPool(0), runtime.cudaMemPoolAttrReservedMemCurrent
        )

    device.xp.zeros(size, "u1")
    assert (before := held()) >= size
    device.release_memory()
    assert held() <= before - size / 2


@pytest.mark.parametrize("algorithm", ["lasso", "svm-linear", "svm-radial", "knn", "naive-bayes"])
def test_cuml_scores_are_the_batched_engines(algorithm):
    fold = problem(algorithm, *continuous(400, 20))
    found, expected = solve(algorithm, fold, device=open_device("cuda"), library="cuml"), solve(algorithm, fold)
    assert not found.failure
    assert found.converged.all()
    np.testing.assert_allclose(found.values, expected.values, atol=0.05)


def test_cuml_on_a_cuda_cluster_predicts_as_scikit_learn(tmp_path):
    models = [name for name, learner in LEARNERS.items() if learner.cuml_dtype]
    study = STUDY | {"noise": 0, "repeats": 1, "models": models, "set": ["forest.trees=50", "lasso.lambda=0.01"]}
    found = gpubench.run(*continuous(600), **study, engine="cuml", workers=1, out=tmp_path / "cuml")
    expected = gpubench.run(*continuous(600), **study, engine="sklearn", threads=1, out=tmp_path / "sklearn")
    assert set(found.rows["engine"]) == {"cuml"}
    assert found.failed.empty
    agreement = agreement_by_class(found, expected)
    assert agreement.drop("tree").min() > 0.85
    assert agreement["tree"] > 0.7


def test_a_second_gpu_joins_a_long_study(tmp_path, monkeypatch):
    """The first GPU stands in for the second, and this process waits for it, so that it gets some of the jobs."""
    study = STUDY | {"repeats": 12, "device": "cuda"}
    expected, start = gpubench.run(*genotypes(), **study, out=tmp_path / "alone"), several_gpus.start_helpers
    monkeypatch.setattr(several_gpus, "other_gpus", lambda: executors.visible_gpus()[:1])
    with start() as helpers:
        monkeypatch.setattr(several_gpus, "start_helpers", lambda: helpers)
        monkeypatch.setattr(several_gpus, "WORTH_A_CLUSTER", 1e-9)
        monkeypatch.setattr(executors, "visible_gpus", lambda: ["0", "0"])
        monkeypatch.setattr(plan, "GPU_PROBLEMS", 1)
        monkeypatch.setattr(plan, "LEAST_VALUES", 1)
        found = gpubench.run(*genotypes(), **study, out=tmp_path / "helped")
    assert found.info["hardware"]["workers"] == 2
    assert_same_rows(found, expected)


def test_the_cuml_engine_leaves_a_chosen_allocator_alone():
    script = """
import cupy
from gpubench.engines import Placement, open_engine
from gpubench.learners import LEARNERS
cupy.cuda.set_allocator((pool := cupy.cuda.MemoryPool()).malloc)
open_engine(Placement("cuml", "cuda"), LEARNERS["knn"])
assert cupy.cuda.get_allocator() == pool.malloc
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
