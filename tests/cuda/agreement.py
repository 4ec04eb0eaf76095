"""What it means for CUDA to agree with the CPU. The same checks run on a GPU and through the PTX executor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gpubench import Study
from gpubench.data.pool import Pool
from gpubench.engines.batched import Batched
from gpubench.io.dataset import Dataset
from gpubench.learners.launching import problems_of
from gpubench.resampling.matrices import prepare_matrices
from gpubench.resampling.splits import SplitIds, draw_splits
from gpubench.solvers import pairwise
from gpubench.solvers.admm import admm_starts
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.projector import Projector
from tests.support import awkward, batch_of, classes_of, flipped, learner_for, problem, solve, trait_of

SMALL = [(175, 70), (90, 9)]
LARGE = [(700, 200), (333, 141), (90, 9)]
TALL = [(1703, 14)]  # several rows for every lane, which reaches the unrolled loops


@dataclass(frozen=True)
class Case:
    algorithm: str
    settings: dict = field(default_factory=dict)  # of `problem`
    device: dict = field(default_factory=dict)  # attributes to set on the CUDA device
    shapes: Sequence[tuple[int, int]] = ()  # by default, as large as the device can run quickly
    tolerance: float = 0.05  # of a score

    def problems(self, make, shapes):
        for seed, shape in enumerate(self.shapes or shapes):
            clean = problem(self.algorithm, *make(*shape, seed=seed), seed=seed, **self.settings)
            yield from (clean, replace(clean, labels=flipped(clean.labels, 0.2)))


RADIAL = {"C": (4,), "relative_gamma": (1,)}
CASES = {
    "lasso": Case("lasso"),
    "lasso, many rows": Case("lasso", {"lambda": (0.03, 0.003)}, shapes=TALL),
    "svm-linear": Case("svm-linear"),
    "svm-linear, from ADMM": Case("svm-linear", {"C": (0.01, 0.3)}, {"smo_patience": 0}),
    "svm-radial": Case("svm-radial"),
    "svm-radial, many rows": Case("svm-radial", RADIAL, shapes=TALL),
    "svm-radial, rows evicted": Case("svm-radial", RADIAL, {"free_bytes": lambda: 10**6}, [(397, 45)]),
    "one-class": Case("one-class"),
    "knn": Case("knn", tolerance=0),
    "forest": Case("forest", {"trees": (11,)}, tolerance=0),
    "forest, balanced": Case("forest", {"trees": (9,), "mtry": (3, 70), "balanced": True}, tolerance=0),
    "tree": Case("tree", {"min_leaf": (1, 5), "balanced": True}, tolerance=0),
    "tree, many rows": Case("tree", shapes=TALL, tolerance=0),
    "gblup": Case("gblup", tolerance=1e-3),
    "gblup, many markers": Case("gblup", {"balanced": True}, shapes=[(90, 200), (400, 500)], tolerance=1e-3),
    "naive-bayes": Case("naive-bayes", tolerance=1e-3),
    # RProp follows signs, so in a long run rounding sends it down another path. In five steps it must not.
    "mlp": Case("mlp", {"hidden": (3, 10), "steps": (5,)}, tolerance=0.02),
    "mlp, many rows": Case("mlp", {"steps": (5,)}, shapes=TALL, tolerance=0.02),
}


def check_scores(case, make, cuda, shapes):
    """Every score is the CPU's, and a problem solved alone gets the very same as in company."""
    vars(cuda).update(case.device)
    problems = list(case.problems(make, shapes))
    together = solve(case.algorithm, *problems, device=cuda)
    for found, expected in zip(together, solve(case.algorithm, *problems), strict=True):
        assert not found.failure
        assert found.converged.all()
        np.testing.assert_allclose(found.values, expected.values, rtol=1e-6, atol=case.tolerance)
    assert np.array_equal(solve(case.algorithm, problems[-1], device=cuda).values, together[-1].values)


def check_admm_starts(make, cuda, shapes):
    """SMO would mend a bad start, so the scores cannot show that ADMM works. Its starts are compared instead."""
    problems = list(Case("svm-linear").problems(make, shapes))

    def starts(device):
        batch, costs = batch_of(problems, device), device.xp.full(len(problems), 0.05)
        products = pairwise.pairwise_of(batch.stack, True, pairwise.products, "f4")

        def projector_of(matrix):
            rows = batch.stack.n_train[matrix]
            return Projector(device, products[matrix, :rows, :rows])

        return device.to_host(admm_starts(device, projector_of, problems_of(batch), costs))

    np.testing.assert_allclose(starts(cuda), starts(Cpu()), atol=2e-3)


def check_lambdas(make, cuda, shapes):
    """The Lasso's default path, which the device works out from the data."""
    values, labels = make(*shapes[0])
    for y in (labels, classes_of(values), trait_of(values)):
        fold, learner = problem("lasso", values, y), learner_for("lasso", y)
        found, expected = (learner.with_candidates(batch_of([fold], own), {}).params["lambda"] for own in (cuda, Cpu()))
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, rtol=1e-9)


def check_preparation(kind, cuda, shapes):
    """Two repeats of real and of shuffled negatives, with all features and with the least varying."""
    study = Study(repeats=2, feature_sets="all,low-variance", min_call_rate=0.9, max_correlation=0.9)
    pools = []
    for seed, (rows, features) in enumerate(shapes):
        names, values = np.arange(rows + features).astype(str), awkward(kind, seed, rows, features)
        real = Pool.of("data", Dataset("data", names[:rows], names[rows:], values, labels=np.arange(rows) % 5 > 1))
        pools += [real, real.with_shuffled_negatives("colshuf", pooled=False)]
    pool, repeat = np.indices((len(pools), 2)).reshape(2, -1)
    splits = draw_splits(study, pools, pool, SplitIds.of(study.repeats_by_scheme).take(repeat))
    each = np.arange(len(pool)).repeat(2), np.tile(list(study.feature_sets), len(pool))
    found, expected = (prepare_matrices(device, splits, *each).stack for device in (cuda, Cpu()))
    assert np.array_equal(found.feature_index, expected.feature_index)
    for matrix in range(len(expected)):
        ours, theirs = cuda.to_host(found.columns_of(matrix)), expected.columns_of(matrix)
        assert np.mean(ours != theirs) <= (0.001 if kind == "calls" else 0)  # markers may tie as LD partners


def check_kept_model(algorithm, fold, device):
    """On the host, the solver's state gives the scores that the solver itself gave. Importance is the CPU's."""
    fold, engine = replace(fold, candidates=fold.candidates[-1:]), Batched(learner_for(algorithm, fold.labels), device)
    batch = replace(batch_of([fold], device), keep_state=True, explain=engine.learner.has_importance)
    found = engine.predictor(batch, solution := engine.solve(batch)).decision_function(fold.X[fold.test_index])
    if batch.explain:
        on_cpu = replace(batch_of([fold]), keep_state=True, explain=True)
        expected = engine.learner.importance(on_cpu, Batched(engine.learner, Cpu()).solve(on_cpu).weights).size
        np.testing.assert_allclose(
            engine.learner.importance(batch, solution.weights).size, expected, atol=0.02 * expected.max()
        )
    np.testing.assert_allclose(found, solve(algorithm, fold, device=device).values[0], rtol=1e-5, atol=2e-4)
