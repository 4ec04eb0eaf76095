"""Trees of many classes and of a trait, on CUDA against the CPU."""

from dataclasses import replace

import numpy as np
import pytest

from gpubench.solvers.backends import open_device
from tests.cuda.agreement import LARGE, SMALL, check_kept_model
from tests.cuda.emulated import emulated_cuda
from tests.support import classes_of, continuous, genotypes, problem, solve, trait_of

GRIDS = {"forest": {"trees": (9,), "mtry": (3, 45)}, "tree": {"min_leaf": (1, 6)}}


def check_trees(labels_of, make, cuda, shapes):
    """The last shape has nodes of more rows than a byte can count."""
    for algorithm, grid in GRIDS.items():
        data = [make(*shape, seed=seed)[0] for seed, shape in enumerate([*shapes, (600, 10)])]
        folds = [problem(algorithm, X, labels_of(X), balanced=seed != 0, **grid) for seed, X in enumerate(data)]
        for found, expected in zip(solve(algorithm, *folds, device=cuda), solve(algorithm, *folds), strict=True):
            np.testing.assert_allclose(found.values, expected.values, rtol=1e-6)
        check_kept_model(algorithm, replace(folds[1], balanced=False), cuda)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("labels_of", [classes_of, trait_of])
@pytest.mark.parametrize("on", [pytest.param("gpu", marks=pytest.mark.gpu), pytest.param("ptx", marks=pytest.mark.ptx)])
def test_scores_and_kept_models_are_the_cpus(on, labels_of, make):
    check_trees(labels_of, make, *((open_device("cuda"), LARGE) if on == "gpu" else (emulated_cuda(), SMALL)))
