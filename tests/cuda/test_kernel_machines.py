"""SVMs and nearest neighbours on CUDA: many classes, traits, working sets, and kernels that are not stored."""

from dataclasses import replace

import numpy as np
import pytest

from gpubench.learners.svm import Svm
from gpubench.solvers import smo
from tests.cuda.agreement import check_kept_model
from tests.cuda.test_kernels import cuda_and_shapes  # noqa: F401
from tests.support import classes_of, continuous, flipped, genotypes, problem, solve, trait_of

LABELS = {
    "two classes": lambda values: flipped(classes_of(values, 2) == 1, 0.1),
    "classes": classes_of,
    "trait": trait_of,
}
GRIDS = {"svm-linear": {"C": (0.01, 0.1)}, "svm-radial": {"C": (1, 8), "relative_gamma": (0.5,)}, "knn": {}}


@pytest.fixture
def cuda(cuda_and_shapes, monkeypatch):  # noqa: F811
    monkeypatch.setattr("gpubench.solvers.admm.ROUNDS", 1)  # its launches are many, and slow without a GPU
    return cuda_and_shapes[0]


def check(algorithm, task, cuda, shapes=((175, 70), (90, 9))):
    matrices = [genotypes(*shape)[0] for shape in shapes]
    folds = [problem(algorithm, values, LABELS[task](values), **GRIDS[algorithm]) for values in matrices]
    together = solve(algorithm, *folds, device=cuda)
    for found, expected in zip(together, solve(algorithm, *folds), strict=True):
        assert found.converged.all()
        is_close = np.isclose(found.values, expected.values, rtol=1e-6, atol=0.05 * (algorithm != "knn"))
        assert is_close.mean() >= (
            0.995 if task == "classes" and algorithm != "knn" else 1
        )  # a margin of 0 may turn a vote
    assert np.array_equal(solve(algorithm, folds[-1], device=cuda).values, together[-1].values)
    check_kept_model(algorithm, folds[-1], cuda)


@pytest.mark.parametrize("task", ["classes", "trait"])
@pytest.mark.parametrize("algorithm", GRIDS)
def test_scores_and_kept_models_are_the_cpus(algorithm, task, cuda):
    check(algorithm, task, cuda)


@pytest.mark.parametrize("task", ["classes", "trait"])
def test_from_admm(task, cuda, monkeypatch):
    monkeypatch.setattr(cuda, "smo_patience", 0)
    check("svm-linear", task, cuda)


@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize("stored", [True, False], ids=["stored", "on demand"])
@pytest.mark.parametrize("algorithm", ["svm-linear", "svm-radial"])
def test_with_working_sets(algorithm, stored, task, cuda, monkeypatch):
    monkeypatch.setattr(smo, "SET_SIZE", 24)
    monkeypatch.setattr(Svm, "may_store_kernels", stored)
    check(algorithm, task, cuda, [(90, 20), (80, 9)])


def test_neighbours_of_unscaled_calls_in_several_tiles_and_beyond_the_lists(cuda, monkeypatch):
    monkeypatch.setattr(cuda, "tile", 150**2)
    calls, labels = genotypes(400, 40)
    calls[:80] = calls[0]
    fold = problem("knn", calls, labels, k=(1, 4))
    fold = replace(fold, fitted=np.arange(fold.n_train) >= 80, test_index=np.arange(80))
    assert np.array_equal(solve("knn", fold, scale=False, device=cuda).values, solve("knn", fold, scale=False).values)


def test_more_members_than_a_working_set_holds(cuda):
    values, labels = continuous(900, 6)
    fold = problem("svm-radial", values, flipped(labels, 0.1), C=(4,), relative_gamma=(1,))
    np.testing.assert_allclose(
        solve("svm-radial", fold, device=cuda).values, solve("svm-radial", fold).values, atol=0.05
    )
