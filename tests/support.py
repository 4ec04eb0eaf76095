"""Small data sets and problems that many tests share."""

import importlib
import pkgutil

import numpy as np
import pandas as pd

from gpubench import solvers
from gpubench.engines.base import Problem
from gpubench.engines.batched import Batched
from gpubench.matrix import Matrix
from gpubench.models import ALGORITHMS
from gpubench.solvers.cpu import Cpu
from gpubench.solvers.kernel import Kernel

KERNELS = {
    kernel.name: kernel
    for module in pkgutil.iter_modules(solvers.__path__, "gpubench.solvers.")
    if not module.name.endswith(".cuda")  # it needs numba-cuda
    for kernel in vars(importlib.import_module(module.name)).values()
    if isinstance(kernel, Kernel)
}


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


def flipped(labels, rate, seed=1):
    return labels ^ (np.random.default_rng(seed).random(len(labels)) < rate)


def frame(values, labels=None, **columns):
    table = pd.DataFrame(values, columns=[f"m{j}" for j in range(values.shape[1])])
    table.insert(0, "sample", [f"s{i}" for i in range(len(values))])
    return table.assign(**({} if labels is None else {"status": labels.astype(int)}), **columns)


def problem(algorithm, values, labels, *, scale=True, balanced=False, seed=0, test_rows=None, **grid):
    """One inner fold: every fifth training row is held out, and is scored with the test rows."""
    train = len(values) - (len(values) // 4 if test_rows is None else test_rows)
    matrix = Matrix(values[:, np.ptp(values[:train], axis=0) > 0], train)
    fitted = np.arange(train) % 5 > 0
    asked = np.concatenate([np.flatnonzero(~fitted), np.arange(train, len(values))])
    candidates = ALGORITHMS[algorithm].candidates(grid, matrix, labels[:train], scale)
    return Problem(matrix, labels[:train], fitted, asked, candidates, seed, balanced)


def solve(algorithm, *problems, scale=True, device=None):
    results = Batched(algorithm, scale, device or Cpu()).solve(problems)
    return results[0] if len(problems) == 1 else results


def without_timings(rows):
    return rows.drop(columns="seconds").reset_index(drop=True)
