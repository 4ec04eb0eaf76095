"""The CUDA kernels against the CPU: on a GPU with `-m gpu`, and through the PTX executor with `-m ptx`."""

from functools import partial

import pytest

from gpubench.solvers.backends import open_device
from tests.cuda.agreement import (
    CASES,
    LARGE,
    SMALL,
    check_admm_starts,
    check_kept_model,
    check_lambdas,
    check_preparation,
    check_scores,
)
from tests.cuda.emulated import emulated_cuda
from tests.cuda.test_forest_kernels import check_trees
from tests.rna.references import check_folds
from tests.support import BATCHED, KERNELS, classes_of, continuous, genotypes, trait_of

CHECK_OF_KERNEL = {
    "admm": partial(check_admm_starts, continuous),
    "bayes": partial(check_scores, CASES["naive-bayes"], continuous),
    "forest": partial(check_scores, CASES["forest"], continuous),
    "forest_calls": partial(check_scores, CASES["forest"], genotypes),
    "forest_classes": partial(check_trees, classes_of, continuous),
    "forest_classes_calls": partial(check_trees, classes_of, genotypes),
    "forest_trait": partial(check_trees, trait_of, continuous),
    "forest_trait_calls": partial(check_trees, trait_of, genotypes),
    "knn": partial(check_scores, CASES["knn"], continuous),
    "lasso": partial(check_scores, CASES["lasso"], genotypes),
    "steepest": partial(check_lambdas, genotypes),
    "mlp": partial(check_scores, CASES["mlp"], continuous),
    "neighbours": partial(check_scores, CASES["knn"], continuous),
    "rank": partial(check_scores, CASES["tree"], continuous),
    "reml": partial(check_scores, CASES["gblup"], genotypes),
    "smo": partial(check_scores, CASES["svm-radial"], genotypes),
    "moments": partial(check_scores, CASES["mlp"], continuous),
    "count": partial(check_preparation, "calls"),
    **dict.fromkeys(("gather", "add_up", "range"), partial(check_preparation, "numbers")),
    **dict.fromkeys(("shuffle", "fold"), lambda cuda, shapes: check_folds(cuda, shuffles=1)),
}


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu), pytest.param("ptx", marks=pytest.mark.ptx)])
def cuda_and_shapes(request):
    return (open_device("cuda"), LARGE) if request.param == "gpu" else (emulated_cuda(), SMALL)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("case", CASES)
def test_scores_are_the_cpus(case, make, cuda_and_shapes):
    check_scores(CASES[case], make, *cuda_and_shapes)


@pytest.mark.parametrize("make", [genotypes, continuous])
def test_admm_starts_are_the_cpus(make, cuda_and_shapes):
    check_admm_starts(make, *cuda_and_shapes)


@pytest.mark.parametrize("kind", ["calls", "numbers"])
def test_prepared_matrices_are_the_cpus(kind, cuda_and_shapes):
    check_preparation(kind, *cuda_and_shapes)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", BATCHED)
def test_a_model_fitted_on_cuda_scores_on_the_host(algorithm, make, cuda_and_shapes):
    cuda, shapes = cuda_and_shapes
    check_kept_model(algorithm, next(CASES[algorithm].problems(make, shapes[-1:])), cuda)


@pytest.mark.ptx
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_that_does_nothing_is_caught(kernel):
    with pytest.raises(AssertionError):
        CHECK_OF_KERNEL[kernel](emulated_cuda(idle_kernel=kernel), SMALL)
