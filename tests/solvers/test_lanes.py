"""The logic that a GPU runs: every solver on several lanes, under a race check."""

import inspect

import numpy as np
import pytest

from gpubench.solvers import forest, lasso_descent, mlp, working_set
from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import check_kept_model, check_preparation
from tests.solvers.lanes import Lanes, RaceError
from tests.support import continuous, flipped, genotypes, problem, solve

GRIDS = {
    "lasso": {"lambda": (0.1, 0.04)},
    "svm-linear": {"C": (0.05, 0.2)},
    "svm-radial": {"C": (1, 4), "relative_gamma": (1,)},
    "knn": {"k": (1, 2, 5)},
    "forest": {"trees": (10,), "mtry": (1, 4)},
    "tree": {"min_leaf": (1, 3)},
    "naive-bayes": {},
    "mlp": {"hidden": (3,), "steps": (4,)},
    "one-class": {"nu": (0.3,)},
}


def small(algorithm, kind, **options):
    values, labels = genotypes(36, 7, carriers=0.4) if kind == "calls" else continuous(36, 5)
    return problem(algorithm, values, flipped(labels, 0.1), **GRIDS[algorithm], **options)


@pytest.mark.parametrize("kind", ["calls", "continuous"])
@pytest.mark.parametrize("algorithm", GRIDS)
def test_several_lanes_do_not_race_and_agree_with_one(algorithm, kind):
    problems = small(algorithm, kind), small(algorithm, kind, seed=1, test_rows=5, balanced=algorithm != "knn")
    for several, one in zip(solve(algorithm, *problems, device=Lanes()), solve(algorithm, *problems), strict=True):
        assert several.converged.all()
        exact = algorithm in ("knn", "forest", "tree")
        np.testing.assert_allclose(several.values, one.values, atol=0 if exact else 5e-3)


@pytest.mark.parametrize("kind", ["calls", "numbers"])
def test_several_lanes_prepare_the_same_matrices(kind):
    check_preparation(kind, Lanes(), [(30, 7)])


@pytest.mark.parametrize("algorithm", GRIDS)
def test_several_lanes_keep_the_same_model(algorithm):
    check_kept_model(algorithm, small(algorithm, "calls"), Lanes())


def test_lanes_close_up_ranks_that_span_many_words():
    values, labels = continuous(420, 2)
    fold = problem("forest", values.round(2), flipped(labels, 0.1), test_rows=4, trees=(2,), mtry=(1,))
    assert np.array_equal(solve("forest", fold, device=Lanes()).values, solve("forest", fold).values)


def test_lanes_share_a_full_cache_of_kernel_rows(monkeypatch):
    monkeypatch.setattr("gpubench.solvers.gram.CACHE_SHARE", 0)
    several, one = (solve("one-class", small("one-class", "continuous"), device=device) for device in (Lanes(), Cpu()))
    np.testing.assert_allclose(several.values, one.values, atol=5e-3)


def test_smo_finishes_an_admm_start_on_several_lanes(monkeypatch):
    expected = solve("svm-linear", small("svm-linear", "calls"))
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    found = solve("svm-linear", small("svm-linear", "calls"), device=Lanes())
    np.testing.assert_allclose(found.values, expected.values, atol=0.01)


@pytest.mark.parametrize(
    ("algorithm", "function"),
    [
        ("lasso", lasso_descent.descend),
        ("svm-linear", working_set.move_pair),
        ("forest", forest.grow_tree_group),
        ("tree", forest.grow_tree),
        ("mlp", mlp.update),
    ],
)
def test_the_race_check_notices_a_missing_barrier(algorithm, function):
    lines, first = inspect.getsourcelines(function)
    line = first + max(place for place, text in enumerate(lines) if text.strip() == "sync()")
    with pytest.raises(RaceError):
        solve(algorithm, small(algorithm, "calls"), device=Lanes(skipped_line=(function.__name__, line)))
