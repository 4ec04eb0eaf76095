"""A first run's compiling. Numba compiles one function at a time, so each slow solver gets a process of its own."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gpubench.engines import Placement, open_device, open_engine
from gpubench.engines.base import Problem
from gpubench.matrix import Matrix
from gpubench.models import ALGORITHMS
from gpubench.solvers import forest, lasso, mlp, smo
from gpubench.solvers.kernel import Kernel
from gpubench.threads import parallel_map, thread_count, using_threads


def compile_side_by_side(
    placed: Iterable[tuple[str, Placement]], calls: bool, say: Callable[[str], None] | None = None
) -> None:
    """Fill the disk cache for these algorithms. If a process fails, the run compiles for itself and names the cause."""
    needed = {
        (_slow_kernel(algorithm, calls), on.device): algorithm for algorithm, on in placed if on.engine == "batched"
    }
    commands = [
        [sys.executable, "-P", "-m", __name__, algorithm, device, str(calls)]
        for (kernel, device), algorithm in needed.items()
        if kernel and open_device(device).can_compile_ahead(kernel)
    ]
    if commands and say:
        say("Compiling the solvers. Later runs start at once.")
    if min(len(commands), thread_count()) > 1:
        same_packages = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # a checkout need not be installed
        with using_threads(len(commands)):  # even on fewer cores, so that all end together
            parallel_map(partial(subprocess.run, env=same_packages, capture_output=True, check=False), commands)


def easy_problem(algorithm: str, calls: bool) -> tuple[Problem, NDArray[np.bool_]]:
    """Classes that lie far apart, and the right answer for the rows asked."""
    rows = np.arange(40)
    labels = rows % 2 == 1
    values = np.tile(2 * labels[:, None], 3).astype("i1")
    matrix = Matrix(values if calls else values + np.random.default_rng(0).normal(0, 0.2, values.shape), train_rows=30)
    candidates = ALGORITHMS[algorithm].candidates({}, matrix, labels[:30], True)[-1:]
    return Problem(matrix, labels[:30], np.ones(30, bool), rows[30:], candidates, seed=0), labels[30:]


def _slow_kernel(algorithm: str, calls: bool) -> Kernel | None:
    trees = forest.CALLS_KERNEL if calls else forest.KERNEL
    machines = dict.fromkeys(("svm-linear", "svm-radial", "one-class"), smo.KERNEL)
    return {"lasso": lasso.KERNEL, "forest": trees, "tree": trees, "mlp": mlp.KERNEL, **machines}.get(algorithm)


if __name__ == "__main__":
    gc.disable()  # the compiler makes millions of objects, and the process is short
    algorithm, device, calls = sys.argv[1:]
    open_engine(Placement("batched", device), algorithm, True).solve([easy_problem(algorithm, calls == "True")[0]])
