"""SVMs for many classes and for traits against libsvm; working sets; and SVMs with no room for a kernel."""

from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from bed_reader import open_bed
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR

from gpubench._utils.threads import using_threads
from gpubench.engines.batched import Batched
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.learners import LEARNERS
from gpubench.solvers import smo, svm
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.pairs import class_scores
from gpubench.solvers.stack import Shape
from gpubench.store.model_files import read_model, write_model
from tests.cuda.agreement import check_kept_model
from tests.engines.references import gamma, parts, reference_scores
from tests.solvers.lanes import Lanes
from tests.support import batch_of, classes_of, continuous, flipped, genotypes, learner_for, problem, solve, trait_of

SVMS = ["svm-linear", "svm-radial"]
LABELS = {
    "two classes": lambda values: flipped(classes_of(values, 2) == 1, 0.1),
    "classes": classes_of,
    "trait": trait_of,
}
NEW_TASKS = ["classes", "trait"]


def fold_of(algorithm, task, make=continuous, rows=240, features=12, seed=0, **settings):
    values = make(rows, features, seed)[0]
    return problem(algorithm, values, LABELS[task](values), **settings)


def libsvm(fold, candidate):
    """The tightly converged model, and its scores: for many classes each class's least margin over another."""
    x, y, weights, asked = parts(replace(fold, labels=fold.labels.astype(int)))
    is_radial = candidate.keys() & {"gamma", "relative_gamma"}
    options = {
        "C": candidate["C"],
        "tol": 1e-5,
        **({"gamma": gamma(candidate, x)} if is_radial else {"kernel": "linear"}),
    }
    if fold.labels.dtype.kind == "f":
        y = fold.labels[fold.fitted]
        model = SVR(epsilon=candidate["epsilon"], **options).fit(x, (y - y.mean()) / y.std())
        return model, y.mean() + y.std() * model.predict(asked)
    model = SVC(decision_function_shape="ovo", **options).fit(x, y, weights)
    if len(model.classes_) == 2:
        return model, model.decision_function(asked)
    margins = np.full((len(asked), *2 * model.classes_.shape), np.inf)
    for (first, second), own in zip(combinations(model.classes_, 2), model.decision_function(asked).T, strict=True):
        margins[:, first, second], margins[:, second, first] = own, -own
    return model, margins.min(axis=2)


def assert_is_libsvms(found, fold):
    assert found.converged.all()
    expected = np.array([libsvm(fold, candidate)[1] for candidate in fold.candidates])
    close = np.abs(found.values - expected) < 0.02 * (fold.labels.std() if fold.labels.dtype.kind == "f" else 1)
    if expected.ndim == 3:  # where no class beats all others, the winner of the vote is raised
        is_winner = np.arange(expected.shape[2]) == found.values.argmax(axis=2)[..., None]
        close |= is_winner & (expected.max(axis=2, keepdims=True) < 0.02)
    assert close.all()


@pytest.mark.parametrize("patience", [120, 0], ids=["SMO", "from ADMM"])
@pytest.mark.parametrize(("make", "features"), [(genotypes, 80), (continuous, 12)])
@pytest.mark.parametrize("task", NEW_TASKS)
@pytest.mark.parametrize("algorithm", SVMS)
def test_default_grids_are_libsvms(algorithm, task, make, features, patience, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", patience)
    fold = fold_of(algorithm, task, make, features=features)
    assert_is_libsvms(solve(algorithm, fold), fold)


@given(st.integers(0, 10**6), st.integers(80, 160), st.integers(2, 200), st.sampled_from(NEW_TASKS), st.booleans())
def test_random_shapes_are_libsvms(seed, rows, features, task, balanced):
    tubes = {"epsilon": (0.01, 0.5)} if task == "trait" else {"balanced": balanced}
    fold = fold_of("svm-radial", task, continuous, rows, features, seed, C=(3,), relative_gamma=(1,), **tubes)
    found = solve("svm-radial", fold)
    if found.failure:
        assert len(set(fold.labels[fold.fitted])) <= fold.labels.max()
    else:
        assert_is_libsvms(found, fold)


@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize("algorithm", SVMS)
def test_working_sets_reach_libsvms_solution(algorithm, task, monkeypatch):
    monkeypatch.setattr(smo, "SET_SIZE", 32)
    monkeypatch.setattr(Cpu, "smo_patience", 10**4)
    fold = fold_of(algorithm, task, genotypes, features=40)
    assert_is_libsvms(solve(algorithm, fold), fold)


@pytest.mark.parametrize(("task", "features"), [("two classes", 5), ("classes", 140), ("trait", 140), ("trait", 5)])
def test_working_sets_on_several_lanes_do_not_race(task, features, monkeypatch):
    monkeypatch.setattr(smo, "SET_SIZE", 8)
    monkeypatch.setattr("gpubench.solvers.gram.CACHE_SHARE", 0)
    fold = fold_of("svm-radial", task, rows=32, features=features, C=(2,), relative_gamma=(1,))
    assert_is_libsvms(solve("svm-radial", fold, device=Lanes()), fold)


@given(st.integers(2, 7), st.integers(0, 10**6))
def test_the_best_score_is_that_of_the_most_votes_and_then_of_the_least_margin(n_classes, seed):
    pairs = list(combinations(range(n_classes), 2))
    margins = np.random.default_rng(seed).normal(size=(len(pairs), 40)).astype("f4")
    for sample, scores in zip(margins.T, class_scores(np, margins), strict=True):
        duels = [
            [margin if own == pair[0] else -margin for pair, margin in zip(pairs, sample, strict=True) if own in pair]
            for own in range(n_classes)
        ]
        merits = [(sum(margin > 0 for margin in own), min(own)) for own in duels]
        assert scores.argmax() == (winner := merits.index(max(merits)))
        assert np.array_equal(np.delete(scores, winner), np.delete([min(own) for own in duels], winner))


@pytest.mark.parametrize("task", NEW_TASKS)
@pytest.mark.parametrize("algorithm", SVMS)
def test_a_result_does_not_depend_on_its_batch_its_threads_or_the_rows_asked(algorithm, task, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 2)
    monkeypatch.setattr(smo, "SET_SIZE", 64)
    folds = [fold_of(algorithm, task, genotypes, *shape) for shape in [(150, 30), (333, 141), (120, 9)]]
    with using_threads(3):
        together = solve(algorithm, *folds)
    with using_threads(1):
        for fold, expected in zip(folds, together, strict=True):
            found = solve(algorithm, replace(fold, test_index=fold.test_index[::3]))
            assert np.array_equal(found.values, expected.values[:, ::3])


@pytest.mark.parametrize("patience", [120, 0], ids=["SMO", "from ADMM"])
@pytest.mark.parametrize("task", NEW_TASKS)
@pytest.mark.parametrize("algorithm", SVMS)
def test_the_kept_model_scores_as_the_solver_does(algorithm, task, patience, monkeypatch, tmp_path):
    monkeypatch.setattr(Cpu, "smo_patience", patience)
    monkeypatch.setattr("gpubench.learners.svm_models.VALUES_AT_ONCE", 100)
    check_kept_model(algorithm, fold := fold_of(algorithm, task, genotypes, features=150), Cpu())
    batch = replace(batch_of([replace(fold, candidates=fold.candidates[-1:])]), keep_state=True)
    engine = Batched(learner_for(algorithm, fold.labels), Cpu())
    write_model(tmp_path / "kept", model := engine.predictor(batch, engine.solve(batch)))
    assert np.array_equal(read_model(tmp_path / "kept").decision_function(fold.X), model.decision_function(fold.X))


@pytest.mark.parametrize("library", [None, "sklearn"])
@pytest.mark.parametrize("task", NEW_TASKS)
def test_importance_is_of_libsvms_weights(task, library):
    fold = fold_of("svm-linear", task, genotypes, features=120, C=(0.01,))
    learner, batch = learner_for("svm-linear", fold.labels), replace(batch_of([fold]), explain=True)
    with using_threads(1):
        solution = (FitByFit(learner, Cpu(), library) if library else Batched(learner, Cpu())).solve(batch)
    found, coef = learner.importance(batch, solution.weights), libsvm(fold, *fold.candidates)[0].coef_
    if task == "trait":
        coef = coef * fold.labels[fold.fitted].std()
        np.testing.assert_allclose(found.effect * fold.X[: fold.n_train].std(axis=0), coef, atol=0.01 * coef.max())
    else:
        assert found.effect is None
    np.testing.assert_allclose(found.size[0], np.sqrt((coef**2).mean(axis=0)), atol=0.01 * coef.max())


@pytest.mark.parametrize("single", [False, True], ids=["precomputed", "from features"])
@pytest.mark.parametrize("task", NEW_TASKS)
@pytest.mark.parametrize("algorithm", SVMS)
def test_the_recipes_are_libsvms(algorithm, task, single):
    fold = fold_of(algorithm, task, balanced=task == "classes")
    fold = replace(fold, candidates=fold.candidates[-1 if single else -3 :])
    with using_threads(1):
        assert_is_libsvms(solve(algorithm, fold, library="sklearn"), fold)
        if task == "classes":  # cuML's recipe fits pair by pair, with the same calls
            engine = FitByFit(learner_for(algorithm, fold.labels), Cpu(), "sklearn")
            like_cuml = {"svm": sklearn.svm, "using_output_type": lambda _: np.errstate()}
            engine.library = SimpleNamespace(__name__="cuml", **like_cuml)
            solution = engine.solve(batch_of([fold]))
            assert_is_libsvms(SimpleNamespace(values=solution.scores[0], converged=solution.converged), fold)


def test_rounding_in_a_start_from_admm_does_not_pin_a_free_intercept(monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 0)
    fold = fold_of("svm-linear", "classes", genotypes, 90, 9, C=(0.01,))
    assert_is_libsvms(solve("svm-linear", fold), fold)


def test_a_pair_has_room_for_only_its_own_rows(monkeypatch):
    seen = []
    monkeypatch.setattr(svm, "smo_paths", lambda *args: seen.append(smo.smo_paths(*args)) or seen[-1])
    values = continuous(800)[0]
    solve("svm-linear", problem("svm-linear", values, (np.arange(800) // 5 % 30).astype("i2"), C=(0.01,)))
    (paths,) = seen
    assert (len(paths.scores), paths.machine.most_members, paths.coef.shape) == (435, 32, (29, 600))


class Small(Cpu):
    """With no room for a kernel of 900 rows."""

    def free_bytes(self):
        return 3 * 10**6

    def launch(self, kernel, tasks, batch, *scratch):
        assert kernel is not smo.KERNEL or batch[0].gram.on_demand
        return super().launch(kernel, tasks, batch, *scratch)


@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize(
    ("algorithm", "features", "grid"),
    [
        ("svm-linear", 7, {"C": (0.01, 0.1)}),
        ("svm-linear", 330, {"C": (0.0003, 0.001)}),
        ("svm-radial", 7, {"C": (1, 4), "relative_gamma": (0.5,)}),
    ],
)
def test_with_no_room_for_a_kernel_the_scores_are_still_libsvms(algorithm, features, grid, task):
    fold = fold_of(algorithm, task, genotypes if features > 100 else continuous, 1200, features, **grid)
    assert_is_libsvms(solve(algorithm, fold, device=Small()), fold)


def test_and_so_are_the_one_class_machines():
    fold = problem("one-class", *continuous(1200, 7), nu=(0.1, 0.3))
    np.testing.assert_allclose(
        solve("one-class", fold, device=Small()).values, reference_scores("one-class", fold), atol=0.01
    )


def test_one_class_resolves_a_tight_class_far_from_the_others():
    """Scaling leaves the positives nearly a point, so every margin is smaller than libsvm's default tolerance."""
    rng, labels = np.random.default_rng(0), np.arange(1600) % 2 == 0
    fold = problem("one-class", rng.normal(size=(1600, 20)) * np.where(labels, 0.002, 1)[:, None], labels)
    training = fold.X[: fold.n_train]
    X = (fold.X - training.mean(axis=0)) / training.std(axis=0)
    exact = sklearn.svm.OneClassSVM(nu=0.1, gamma=1 / 20, tol=1e-9)
    exact.fit(X[: fold.n_train][fold.fitted & fold.labels])
    found = solve("one-class", fold).values[0]
    assert np.mean((found > 0) == (exact.predict(X[fold.test_index]) > 0)) > 0.99


@pytest.mark.parametrize("algorithm", [*SVMS, "one-class", "knn"])
def test_a_hundred_thousand_rows_need_under_2_gb(algorithm):
    sizes = Shape(100_000, 70_000, 50, False), 12
    assert sum(LEARNERS[algorithm].within(8e9, *sizes).memory(*sizes)) < 2e9


def scores_on_the_test_part(algorithm, values, labels, reference, **grid):
    is_test = (reference["part"] == "test").to_numpy()
    order = np.argsort(is_test, kind="stable")
    fold = problem(algorithm, values[order], labels[order], test_rows=is_test.sum(), **grid)
    fold = replace(fold, fitted=np.ones_like(fold.fitted), test_index=np.arange(fold.n_train, len(order)))
    return solve(algorithm, fold).values[0], reference[algorithm][is_test].to_numpy()


@pytest.mark.parametrize(
    ("algorithm", "grid"), [("svm-linear", {"C": (0.01,)}), ("svm-radial", {"C": (4,), "relative_gamma": (1,)})]
)
def test_populations_are_e1071s(public_data, algorithm, grid):
    reference, bed = (
        pd.read_csv(public_data / "reference/1kg-populations.csv"),
        open_bed(public_data / "genotypes/1kg_chr15_66Mb.bed"),
    )
    labels, names = pd.factorize(reference["label"], sort=True)
    calls = bed.read(dtype="i1")[pd.Index(bed.iid).get_indexer(reference["sample"])]
    scores, expected = scores_on_the_test_part(algorithm, calls, labels.astype("i2"), reference, **grid)
    assert np.mean(names[scores.argmax(axis=1)] == expected) >= 0.99


def test_wheat_yields_are_e1071s(public_data):
    reference = pd.read_csv(public_data / "reference/wheat.csv")
    markers = pd.read_csv(public_data / "genotypes/wheat_markers.csv.gz", index_col=0).loc[reference["sample"]]
    data = markers.to_numpy("i1"), reference["label"].to_numpy(), reference
    scores, expected = scores_on_the_test_part("svm-radial", *data, C=(1,), relative_gamma=(1,))
    np.testing.assert_allclose(scores, expected, atol=0.02)
