"""What it means for CUDA to agree with the CPU. The same checks run on a GPU and through the PTX executor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gpubench.engines.batched.shelf import Shared
from gpubench.engines.batched.stack import Stack
from gpubench.solvers.admm import admm_starts
from gpubench.solvers.cpu import Cpu
from gpubench.solvers.projector import Projector
from tests.support import flipped, problem, solve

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
        assert hasattr(found, "values"), found
        assert found.converged.all()
        np.testing.assert_allclose(found.values, expected.values, rtol=1e-6, atol=case.tolerance)
    assert np.array_equal(solve(case.algorithm, problems[-1], device=cuda).values, together[-1].values)


def check_admm_starts(make, cuda, shapes):
    """SMO would mend a bad start, so the scores cannot show that ADMM works. Its starts are compared instead."""
    problems = list(Case("svm-linear").problems(make, shapes))

    def starts(device):
        stack = Stack(Shared(device, list(dict.fromkeys(own.matrix for own in problems))), True)
        costs = device.xp.full(len(problems), 0.05)
        return device.to_host(admm_starts(device, partial(_projector, stack), stack.pack(problems), costs))

    np.testing.assert_allclose(starts(cuda), starts(Cpu()), atol=2e-3)


def _projector(stack, place):
    rows = stack.matrices[place].train_rows
    return Projector(stack.device, stack.products[place, :rows, :rows])
