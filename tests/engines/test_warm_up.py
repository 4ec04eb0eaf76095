"""A first run compiles its solvers side by side, and later ones find them on disk."""

import os
import subprocess
import sys

import numpy as np
import pytest

from gpubench._utils.threads import using_threads
from gpubench.engines import Placement, open_engine, warm_up
from gpubench.learners import LEARNERS
from gpubench.solvers.backends.cpu import Cpu
from tests.support import BATCHED

ON_CPU = Placement("batched", "cpu")


@pytest.mark.parametrize("calls", [True, False])
@pytest.mark.parametrize("algorithm", BATCHED)
def test_the_easy_problem_ranks_its_classes_apart(algorithm, calls):
    batch, answer = warm_up.easy_batch(LEARNERS[algorithm], "cpu", calls), warm_up.EASY_LABELS[-10:]
    scores = open_engine(ON_CPU, LEARNERS[algorithm]).solve(batch).scores.ravel()
    assert np.min(scores[answer]) >= np.max(scores[~answer])
    assert algorithm == "knn" or np.ptp(scores) > 0


def test_one_process_for_each_slow_solver_that_is_missing(monkeypatch):
    commands, said = [], []
    monkeypatch.setattr(Cpu, "can_compile_ahead", lambda self, kernel: kernel.name != "mlp")
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command[-4]))
    placed = [(name, ON_CPU) for name in ("svm-linear", "one-class", "knn", "mlp", "tree")]
    with using_threads(2):
        warm_up.compile_side_by_side([*placed, ("lasso", Placement("sklearn", "cpu"))], True, said.append)
    assert (sorted(commands), len(said)) == (["one-class", "tree"], 1)


def test_what_a_process_compiles_serves_a_real_problem(tmp_path):
    script = """
import subprocess, sys
from gpubench.solvers import mlp
from gpubench.solvers.backends import cpu
from tests.support import continuous, problem, solve
assert cpu.Cpu().can_compile_ahead(mlp.KERNEL)
subprocess.run([sys.executable, "-P", "-m", "gpubench.engines.warm_up", "mlp", "cpu", "False", "binary"], check=True)
assert not cpu.Cpu().can_compile_ahead(mlp.KERNEL)
solve("mlp", problem("mlp", *continuous()))
print(len(cpu._compiled(mlp.KERNEL).stats.cache_hits), len(cpu._compiled(mlp.KERNEL).stats.cache_misses))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split() == ["1", "0"]
