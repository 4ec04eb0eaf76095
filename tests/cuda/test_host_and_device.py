"""The array code keeps host and device arrays apart, as CuPy requires."""

import numpy as np
import pytest

from gpubench.models import ALGORITHMS
from gpubench.solvers.cpu import Cpu
from tests.cuda.stand_in import Namespace, from_device
from tests.support import continuous, genotypes, problem, solve


class Strict(Cpu):
    xp = Namespace()

    def launch(self, kernel, tasks, batch, scratch):
        super().launch(kernel, tasks, from_device(batch), lambda slots: from_device(scratch(slots)))

    def to_host(self, array):
        return from_device(array)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_host_array_reaches_the_device_and_no_device_array_leaves(algorithm, make, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 1)
    grid = {"trees": (20,)} if algorithm == "forest" else {}
    problems = [problem(algorithm, *make(rows, 15), **grid) for rows in (60, 90)]
    for found, expected in zip(solve(algorithm, *problems, device=Strict()), solve(algorithm, *problems), strict=True):
        assert type(found.values) is type(found.converged) is np.ndarray
        assert np.array_equal(found.values, expected.values)


def test_the_stand_in_refuses_a_host_array():
    with pytest.raises(AssertionError, match="host array"):
        Strict.xp.zeros(3) + np.zeros(3)
