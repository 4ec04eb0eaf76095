"""Ways in which batched float32 solvers are known to go wrong."""

from dataclasses import replace

import numpy as np
import pytest

from gpubench._utils.threads import using_threads
from gpubench.learners import LEARNERS
from gpubench.solvers import smo, svm
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.team import decay
from tests.engines.references import reference_scores
from tests.support import continuous, flipped, genotypes, problem, solve

QUICK = {"forest": {"trees": (40,)}}


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_one_class_in_training_fails_alone(algorithm):
    good = problem(algorithm, *genotypes(80, 20), **QUICK.get(algorithm, {}))
    bad = replace(good, labels=np.zeros_like(good.labels))
    with using_threads(1):
        for library in (None, "sklearn"):
            failed, solved = solve(algorithm, bad, good, library=library)
            assert (failed.failure, solved.failure) == ("the training labels are all of one class", "")
            assert np.ptp(solved.values) > 0


@pytest.mark.parametrize("algorithm", ["forest", "tree", "mlp"])
def test_a_far_offset_changes_nothing(algorithm):
    values, labels = continuous()
    values = np.round(values * 1024) / 1024
    near, far = (problem(algorithm, values + offset, labels, **QUICK.get(algorithm, {})) for offset in (0, 1e9))
    assert np.mean(np.abs(solve(algorithm, near).values - solve(algorithm, far).values) > 0.01) < 0.05


def test_a_step_limit_is_reported(monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    monkeypatch.setattr(svm, "MOST_STEPS", 0)
    monkeypatch.setattr("gpubench.solvers.admm.ROUNDS", 0)
    assert not solve("svm-linear", problem("svm-linear", *genotypes())).converged.any()


@pytest.mark.parametrize("markers", [300, 100], ids=["square projector", "thin projector"])
def test_a_noisy_linear_problem_needs_few_smo_steps_after_admm(monkeypatch, markers):
    calls, labels = genotypes(700, markers)
    fold = problem("svm-linear", calls, flipped(labels, 0.2), C=(0.3,))
    monkeypatch.setattr(Cpu, "smo_patience", 10)
    monkeypatch.setattr(svm, "MOST_STEPS", 10)
    assert solve("svm-linear", fold).converged.all()
    monkeypatch.setattr("gpubench.solvers.admm.ROUNDS", 0)
    assert not solve("svm-linear", fold).converged.any()


def test_smo_ends_on_identical_rows_with_opposite_labels():
    calls, labels = genotypes(20, 10)
    fold = problem("svm-linear", np.tile(calls, (10, 1)), flipped(np.tile(labels, 10), 0.4), C=(0.01, 1, 10))
    found = solve("svm-linear", fold)
    assert found.converged.all()
    np.testing.assert_allclose(found.values, reference_scores("svm-linear", fold), atol=0.02)


def test_the_stopping_test_holds_in_float64(monkeypatch):
    seen = []
    monkeypatch.setattr(svm, "smo_paths", lambda *args: seen.append(smo.smo_paths(*args)) or seen[-1])
    monkeypatch.setattr(Cpu, "smo_patience", 10**5)
    calls, labels = genotypes(500, 200)
    solve("svm-linear", problem("svm-linear", calls, flipped(labels, 0.25), C=(1.0,)))
    (paths,) = seen
    sign, coef = paths.problems.sign[0].astype("f8"), paths.coef[0]
    gradient = sign - paths.gram.values[0, :, : len(sign)].astype("f8") @ coef
    assert (
        gradient[coef < np.maximum(sign, 0)].max() - gradient[coef > np.minimum(sign, 0)].min() < 1.001 * smo.TOLERANCE
    )
    assert abs(coef.sum()) < 1e-9


@pytest.mark.parametrize("algorithm", ["svm-linear", "svm-radial", "lasso", "knn"])
def test_the_order_of_candidates_does_not_matter(algorithm):
    fold = problem(algorithm, *genotypes())
    backwards = solve(algorithm, replace(fold, candidates=fold.candidates[::-1]))
    assert np.array_equal(backwards.values[::-1], solve(algorithm, fold).values)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_lasso_does_not_diverge_on_lognormal_features():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        values = rng.lognormal(0, 2, (125, 10))
        fold = problem("lasso", values, flipped(values[:, 0] > 2, 0.05, seed), test_rows=0, **{"lambda": (0.002,)})
        fold = replace(fold, test_index=np.flatnonzero(fold.fitted))
        found = solve("lasso", fold)
        assert found.converged.all()
        np.testing.assert_allclose(found.values, reference_scores("lasso", fold), atol=0.05, rtol=0.01)


def test_the_default_path_starts_where_no_feature_is_kept():
    fold = problem("lasso", *genotypes())
    first, second, *_ = solve("lasso", replace(fold, fitted=np.ones_like(fold.fitted))).values
    assert np.ptp(first) < 1e-3 < np.ptp(second)


@pytest.mark.parametrize("dtype", ["i1", "f8"])
def test_forests_are_right_beyond_65_535_rows(dtype):
    calls = np.random.default_rng(0).integers(3, size=(140_000, 4)).astype(dtype)
    labels = (calls[:, 0] == 2) & (calls[:, 1] >= 1)
    fold = problem("forest", calls, labels, trees=(3,), mtry=(4,))
    assert np.array_equal(solve("forest", fold).values[0], labels[fold.test_index])


@pytest.mark.parametrize("dtype", ["i1", "f8"])
def test_a_forest_draws_on_until_a_feature_splits(dtype):
    """One marker decides the label; the others vary in one held-out row alone, so they can split no node."""
    calls = np.zeros((200, 150), dtype)
    calls[0], calls[::3, 70] = 1, 2
    fold = problem("forest", calls, calls[:, 70] == 2, trees=(50,), mtry=(1,))
    assert np.array_equal(solve("forest", fold).values[0], calls[fold.test_index, 70] == 2)


@pytest.mark.parametrize("decimals", [1, 3, 9])
def test_a_tree_is_scikit_learns_through_nodes_of_every_size(decimals):
    """On one feature only equal gains could part them, and a full tree's leaves are the same either way."""
    values, labels = continuous(6000, 3)
    fold = problem("tree", values[:, :1].round(decimals).astype("f4").astype("f8"), flipped(labels, 0.1))
    fold = replace(fold, test_index=np.flatnonzero(fold.fitted))
    with using_threads(1):
        expected = solve("tree", fold, scale=False, library="sklearn")
    assert np.mean(np.abs(solve("tree", fold).values - expected.values) > 1e-6) < 0.002


def test_calls_and_the_same_numbers_as_floats_give_the_same_tree():
    calls, labels = genotypes(200, 1)
    labels = flipped(labels, 0.2)
    as_calls, as_floats = (solve("tree", problem("tree", calls.astype(kind), labels)).values for kind in ("i1", "f8"))
    assert np.array_equal(as_calls, as_floats)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_score_does_not_depend_on_other_rows_asked(algorithm, make):
    fold = problem(algorithm, *make(), **QUICK.get(algorithm, {}))
    assert np.array_equal(
        solve(algorithm, replace(fold, test_index=fold.test_index[::7])).values, solve(algorithm, fold).values[:, ::7]
    )


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_result_does_not_depend_on_its_batch_or_threads(algorithm, make, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 2)
    folds = []
    for seed, shape in enumerate([(150, 30), (333, 41), (90, 9)]):
        values, labels = make(*shape, seed=seed)
        first = problem(algorithm, values, labels, seed=seed, **QUICK.get(algorithm, {}))
        folds += [replace(first, labels=flipped(first.labels, 0.2, turn)) for turn in range(7)]
    with using_threads(3):
        together = solve(algorithm, *folds)
    with using_threads(1):
        for place in (0, 6, 12, 20):
            assert np.array_equal(solve(algorithm, folds[place]).values, together[place].values)


class Cramped(Cpu):
    """Says that it has `claimed` bytes, and runs out of memory on more than `room` problems."""

    def __init__(self, claimed, room):
        self.claimed, self.room, self.sizes = claimed, room, []

    def free_bytes(self):
        return self.claimed

    def launch(self, kernel, tasks, *arguments):
        if kernel.name in ("lasso", "knn"):
            if tasks > self.room:
                raise MemoryError("no room")
            self.sizes.append(tasks)
        return super().launch(kernel, tasks, *arguments)


@pytest.mark.parametrize(("claimed", "room"), [(400_000, 99), (10**10, 3)], ids=["sized ahead", "halved"])
def test_little_memory_gives_smaller_batches_and_the_same_scores(claimed, room):
    folds = [problem("lasso", *genotypes(seed=seed)) for seed in range(10)]
    device = Cramped(claimed, room)
    for found, expected in zip(solve("lasso", *folds, device=device), solve("lasso", *folds), strict=True):
        assert np.array_equal(found.values, expected.values)
    assert 1 < max(device.sizes) < 10


def test_a_problem_that_never_fits_fails_with_its_reason():
    assert "out of memory" in solve("knn", problem("knn", *genotypes()), device=Cramped(10**10, 0)).failure


@pytest.mark.parametrize(
    ("algorithm", "grid"), [("svm-radial", {"C": (4,), "relative_gamma": (1,)}), ("one-class", {})]
)
def test_a_kernel_on_demand_is_the_same_with_room_for_two_rows(algorithm, grid, monkeypatch):
    fold = problem(algorithm, *continuous(features=7), **grid)
    roomy = solve(algorithm, fold).values
    np.testing.assert_allclose(roomy, reference_scores(algorithm, fold), atol=0.01)
    monkeypatch.setattr("gpubench.solvers.gram.CACHE_SHARE", 0)
    assert np.array_equal(solve(algorithm, fold).values, roomy)


def test_decay_is_the_exponential():
    x = np.linspace(0, 30, 3001, dtype="f4")
    np.testing.assert_allclose([decay(each) for each in x], np.exp(-x.astype("f8")), rtol=3e-6)


def test_a_forest_is_a_majority_vote():
    fold = problem("forest", np.tile(genotypes(20, 10)[0], (10, 1)), flipped(np.zeros(200, bool), 0.3), trees=(7,))
    doubled = solve("forest", fold).values * 14
    np.testing.assert_allclose(doubled, doubled.round(), atol=1e-5)
