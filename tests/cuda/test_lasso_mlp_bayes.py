"""The Lasso, the perceptron and naive Bayes for many classes and for a trait: on CUDA, and on several lanes."""

from dataclasses import replace

import numpy as np
import pytest

from gpubench._utils.threads import using_threads
from gpubench.solvers.backends import open_device
from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import LARGE, SMALL, check_kept_model, check_lambdas
from tests.cuda.emulated import emulated_cuda
from tests.solvers.lanes import Lanes
from tests.support import classes_of, continuous, genotypes, problem, solve, trait_of

GRIDS = {"lasso": {"relative_lambda": (0.5, 0.1)}, "mlp": {"hidden": (3, 10), "steps": (5,)}, "naive-bayes": {}}
TOLERANCE = {"lasso": 0.05, "mlp": 0.02, "naive-bayes": 1e-3}  # of a score, or of a trait's SD
each_model = pytest.mark.parametrize(
    ("algorithm", "labels_of"),
    [(name, labels_of) for name in ("lasso", "mlp") for labels_of in (classes_of, trait_of)]
    + [("naive-bayes", classes_of)],
)


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu), pytest.param("ptx", marks=pytest.mark.ptx)])
def cuda_and_shapes(request):
    return (open_device("cuda"), LARGE) if request.param == "gpu" else (emulated_cuda(), SMALL)


def problems(algorithm, labels_of, make, shapes):
    for seed, shape in enumerate(shapes):
        values = make(*shape, seed=seed)[0]
        fold = problem(algorithm, values, labels_of(values, seed=seed), seed=seed, **GRIDS[algorithm])
        yield from (fold, replace(fold, balanced=True, fitted=np.roll(fold.fitted, 1)))


def check(algorithm, folds, device):
    together = solve(algorithm, *folds, device=device)
    for fold, found, expected in zip(folds, together, solve(algorithm, *folds), strict=True):
        assert not found.failure
        assert found.converged.all()
        unit = fold.labels.std() if fold.labels.dtype.kind == "f" else 1
        np.testing.assert_allclose(found.values, expected.values, rtol=1e-6, atol=unit * TOLERANCE[algorithm])
    with using_threads(1):
        assert np.array_equal(solve(algorithm, folds[-1], device=device).values, together[-1].values)
    check_kept_model(algorithm, folds[-1], device)


@pytest.mark.parametrize("make", [genotypes, continuous])
@each_model
def test_cuda_gives_the_cpus_scores_and_models(algorithm, labels_of, make, cuda_and_shapes):
    cuda, shapes = cuda_and_shapes
    check(algorithm, list(problems(algorithm, labels_of, make, shapes)), cuda)


@pytest.mark.parametrize("make", [genotypes, continuous])
@each_model
def test_on_the_cpu_the_batch_changes_nothing_and_the_kept_model_agrees(algorithm, labels_of, make):
    with using_threads(3):
        check(algorithm, list(problems(algorithm, labels_of, make, LARGE)), Cpu())


@each_model
def test_several_lanes_do_not_race_and_agree_with_one(algorithm, labels_of):
    values = continuous(36, 5)[0]
    labels = classes_of(values, 3) if labels_of is classes_of else trait_of(values)
    grid = {"lasso": {"relative_lambda": (0.5,)}, "mlp": {"hidden": (3,), "steps": (3,)}}.get(algorithm, {})
    fold = problem(algorithm, values, labels, **grid)
    several, one = (solve(algorithm, fold, device=device).values for device in (Lanes(), Cpu()))
    np.testing.assert_allclose(several, one, rtol=1e-3, atol=5e-3)


@pytest.mark.parametrize("make", [genotypes, continuous])
def test_the_lassos_path_is_the_cpus(make, cuda_and_shapes):
    check_lambdas(make, *cuda_and_shapes)
