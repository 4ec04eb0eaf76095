"""Small data sets and problems that many tests share."""

import importlib
import pkgutil
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpubench import solvers
from gpubench.engines.batched import Batched
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.io.dataset import GAP
from gpubench.learners import LEARNERS, LEARNERS_BY_TASK
from gpubench.learners.batch import Batch
from gpubench.preprocessing.preprocessor import FEATURE_COUNTS, Preprocessor
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.stack import Stack
from gpubench.tasks import task_of_labels

KERNELS = {
    kernel.name: kernel
    for module in pkgutil.iter_modules(solvers.__path__, "gpubench.solvers.")
    for kernel in vars(importlib.import_module(module.name)).values()
    if isinstance(kernel, Kernel)
}
BATCHED = [name for name, learner in LEARNERS.items() if learner.is_batched]
FOR_OTHER_TASKS = [(task, name) for task in ("multiclass", "regression") for name in LEARNERS_BY_TASK[task]]


def genotypes(rows=240, markers=60, seed=0, carriers=0.25):
    """Calls with LD, from mosaics of a few founders, and labels that three markers drive."""
    rng = np.random.default_rng(seed)
    founders = rng.random((12, markers)) < rng.uniform(0.15, 0.5, markers)
    blocks = rng.integers(12, size=(2, rows, markers // 10 + 1)).repeat(10, axis=2)[:, :, :markers]
    calls = (founders[blocks, np.arange(markers)] ^ (rng.random(blocks.shape) < 0.03)).sum(axis=0).astype("i1")
    risk = calls[:, [0, markers // 2, -1]].sum(axis=1) + rng.normal(0, 0.3, rows)
    return calls, risk > np.quantile(risk, 1 - carriers)


def continuous(rows=240, features=12, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, features))
    return values, values[:, :3].sum(axis=1) + rng.normal(0, 0.8, rows) > 0.4


def trait_of(values, seed=0):
    """Three features drive it. Its mean and SD are far from 0 and 1, as a real trait's are."""
    signal = values[:, [0, values.shape[1] // 2, -1]] @ np.array([1.0, -0.8, 0.6])
    return 170 + 12 * (signal / signal.std() + np.random.default_rng(seed).normal(0, 0.6, len(values)))


def classes_of(values, count=4, seed=0):
    """Classes of about equal size, in no order, that the first features tell apart with some error."""
    rng, X = np.random.default_rng(seed), values[:, :8] - values[:, :8].mean(axis=0)
    merits = X @ rng.normal(size=(X.shape[1], count))
    return (merits / merits.std(axis=0) + rng.normal(0, 0.4, merits.shape)).argmax(axis=1).astype("i2")


LABELS_OF = {"multiclass": classes_of, "regression": trait_of}


def full_sibs(families=20, size=10, markers=1500, seed=0):
    """Calls of unrelated couples' offspring, family by family. Blocks of 25 markers are inherited together."""
    rng = np.random.default_rng(seed)
    parents = rng.random((families, 1, 2, 2, markers)) < rng.uniform(0.1, 0.9, markers)
    strand = rng.integers(2, size=(families, size, 2, markers // 25 + 1)).repeat(25, axis=3)[..., :markers]
    return np.where(strand, parents[..., 1, :], parents[..., 0, :]).sum(axis=2, dtype="i1").reshape(-1, markers)


def with_gaps(calls, rate, seed=0):
    return np.where(np.random.default_rng(seed).random(calls.shape) < rate, GAP, calls).astype("i1")


def awkward(kind, seed, rows=90, features=14):
    """With gaps, a constant feature and a copy; and among numbers, extreme units and an absurd test value."""
    values = genotypes(rows, features, seed)[0] if kind == "calls" else continuous(rows, features, seed)[0]
    values[:, 1], values[:, 4] = 1, values[:, 2]
    if kind == "calls":
        values[: rows // 2, 5] = GAP
        return with_gaps(values, 0.02, seed)
    values[:, 0], values[-1, 3], values[:, 5] = values[:, 0] * 1e-200, 1e300, np.nan
    return np.where(np.random.default_rng(seed).random(values.shape) < 0.02, np.nan, values)


def flipped(labels, rate, seed=1):
    return labels ^ (np.random.default_rng(seed).random(len(labels)) < rate)


def frame(values, labels=None, **columns):
    table = pd.DataFrame(values, columns=[f"m{j}" for j in range(values.shape[1])])
    table.insert(0, "sample", [f"s{i}" for i in range(len(values))])
    return table.assign(**({} if labels is None else {"status": labels.astype(int)}), **columns)


@dataclass(frozen=True, eq=False)
class Problem:
    """One line of a batch, spelled out."""

    X: np.ndarray  # training rows, then test rows
    labels: np.ndarray  # of the training rows
    fitted: np.ndarray  # which of them it learns from
    test_index: np.ndarray
    candidates: list
    seed: int = 0
    balanced: bool = False

    @property
    def n_train(self):
        return len(self.labels)


class Scores(NamedTuple):
    values: np.ndarray  # [candidates, test rows], and with many classes a last axis for them
    converged: np.ndarray
    failure: str


def problem(algorithm, values, labels, *, scale=True, balanced=False, seed=0, test_rows=None, **grid):
    """One inner fold: every fifth training row is held out, and is scored with the test rows."""
    train = len(values) - (len(values) // 4 if test_rows is None else test_rows)
    X, fitted = values[:, np.ptp(values[:train], axis=0) > 0], np.arange(train) % 5 > 0
    test_index = np.concatenate([np.flatnonzero(~fitted), np.arange(train, len(values))])
    whole = batch_of([Problem(X, labels[:train], np.ones(train, bool), test_index, [{}])], scale=scale)
    candidates = learner_for(algorithm, labels).with_candidates(whole, grid).candidates_of(0)
    return Problem(X, labels[:train], fitted, test_index, candidates, seed, balanced)


def learner_for(algorithm, labels):
    return LEARNERS_BY_TASK[task_of_labels(labels).name][algorithm]


def padded(lines, mode="constant"):
    width = max(map(len, lines))
    return np.array([np.pad(line, (0, width - len(line)), mode) for line in lines])


def batch_of(problems, device=None, scale=True):
    sharing = list({id(own.X): own for own in problems}.values())
    stack = Stack.of(device or Cpu(), [own.X for own in sharing], [own.n_train for own in sharing])
    matrix = np.array([[id(other.X) for other in sharing].index(id(own.X)) for own in problems])
    y, fitted, test_index = (
        padded([getattr(own, name) for own in problems]) for name in ("labels", "fitted", "test_index")
    )
    names = problems[0].candidates[0]
    return replace(
        Batch.of_refits(task_of_labels(y), stack, scale, matrix, y),
        weight=task_of_labels(y).sample_weight(y, fitted, np.array([own.balanced for own in problems])),
        test_index=test_index.astype("i4"),
        n_test=np.array([len(own.test_index) for own in problems], "i4"),
        seed=np.array([own.seed for own in problems], "u8"),
        n_candidates=np.array([len(own.candidates) for own in problems]),
        params={name: padded([[each[name] for each in own.candidates] for own in problems], "edge") for name in names},
    )


def solve(algorithm, *problems, scale=True, device=None, library=None):
    """On the batched engine, unless a library is named."""
    learner, device = learner_for(algorithm, problems[0].labels), device or Cpu()
    engine = (
        FitByFit(learner, device, library or "sklearn")
        if library or not learner.is_batched
        else Batched(learner, device)
    )
    solution = engine.solve(batch_of(problems, device, scale or learner.always_scaled))
    outputs = 0 if solution.scores.shape[-1] == 1 else slice(None)
    results = [
        Scores(scores[: len(own.candidates), : len(own.test_index), outputs], converged[: len(own.candidates)], failure)
        for own, scores, converged, failure in zip(
            problems, solution.scores, solution.converged, solution.failure, strict=True
        )
    ]
    return results[0] if len(problems) == 1 else results


def prepare(values, n_train, min_call_rate, max_correlation, device=None):
    """One matrix through the preprocessor, and what became of its features."""
    preprocessor, device = Preprocessor(min_call_rate, max_correlation), device or Cpu()
    prepared = preprocessor.fit_transform(Stack.of(device, [values], [n_train]))
    counts = dict(zip(FEATURE_COUNTS, preprocessor.counts_[0].tolist(), strict=True))
    return device.to_host(prepared.columns_of(0)).T, counts


def without_timings(rows):
    return rows.drop(columns="seconds").reset_index(drop=True)
