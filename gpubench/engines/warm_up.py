"""A first run's compiling. Numba compiles one function at a time, so each slow solver gets a process of its own."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from gpubench._utils.threads import parallel_map, thread_count, using_threads
from gpubench.engines import Placement, open_engine
from gpubench.learners import LEARNERS_BY_TASK, Learner
from gpubench.learners.base import Grid
from gpubench.learners.batch import Batch
from gpubench.solvers.backends import open_device
from gpubench.solvers.stack import Stack
from gpubench.tasks import task_of_labels

EASY_LABELS, EASY_TRAINING_ROWS = np.arange(40) % 2 == 1, 30


def compile_side_by_side(
    placed: Iterable[tuple[str, Placement]],
    is_genotypes: bool,
    say: Callable[[str], None] | None = None,
    task: str = "binary",
) -> None:
    """Fill the disk cache for these learners. If a process fails, the run compiles for itself and names the cause."""
    needed = {
        (LEARNERS_BY_TASK[task][name].slow_kernel(is_genotypes), on.device): name
        for name, on in placed
        if on.engine == "batched"
    }
    commands = [
        [sys.executable, "-P", "-m", __name__, name, device, str(is_genotypes), task]
        for (kernel, device), name in needed.items()
        if kernel and open_device(device).can_compile_ahead(kernel)
    ]
    if commands and say:
        say("Compiling the solvers. Later runs start at once.")
    if min(len(commands), thread_count()) > 1:
        same_packages = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # a checkout need not be installed
        with using_threads(len(commands)):  # even on fewer cores, so that all end together
            parallel_map(partial(subprocess.run, env=same_packages, capture_output=True, check=False), commands)


def easy_batch(
    learner: Learner, device: str, is_genotypes: bool, given: Grid | None = None, task: str = "binary"
) -> Batch:
    """One problem whose classes lie far apart, with its most flexible candidate."""
    calls = np.arange(len(EASY_LABELS), dtype="i2") % 3 if task == "multiclass" else 2 * EASY_LABELS
    y, n_train = {"binary": EASY_LABELS, "multiclass": calls, "regression": calls / 2}[task], EASY_TRAINING_ROWS
    calls = np.tile(calls[:, None], 3).astype("i1")
    X = calls if is_genotypes else calls + np.random.default_rng(0).normal(0, 0.2, calls.shape)
    stack = Stack.of(open_device(device), [X], [n_train])
    batch = Batch.of_refits(task_of_labels(y), stack, True, np.zeros(1, np.intp), y[None, :n_train])
    batch = learner.with_candidates(batch, given or {})
    return batch.with_candidate(batch.n_candidates - 1)


if __name__ == "__main__":
    gc.disable()  # the compiler makes millions of objects, and the process is short
    name, device, is_genotypes, task = sys.argv[1:]
    engine = open_engine(Placement("batched", device), LEARNERS_BY_TASK[task][name])
    engine.solve(easy_batch(engine.learner, device, is_genotypes == "True", task=task))
