"""The array code keeps host and device arrays apart, as CuPy requires."""

import numpy as np
import pytest

from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.device import no_scratch
from tests.cuda.agreement import SMALL, check_kept_model, check_preparation
from tests.cuda.stand_in import Namespace, from_device, to_device
from tests.support import BATCHED, FOR_OTHER_TASKS, LABELS_OF, continuous, genotypes, problem, solve

QUICK = {"forest": {"trees": (20,)}}


class Strict(Cpu):
    name, xp = "strict", Namespace()

    def launch(self, kernel, tasks, batch, scratch=no_scratch):
        work = super().launch(kernel, tasks, from_device(batch), lambda slots: from_device(scratch(slots)))
        return to_device(work)

    def to_host(self, array):
        return from_device(array)


@pytest.mark.parametrize("make", [genotypes, continuous])
@pytest.mark.parametrize("algorithm", BATCHED)
def test_no_host_array_reaches_the_device_and_no_device_array_leaves(algorithm, make, monkeypatch):
    monkeypatch.setattr(Cpu, "smo_patience", 1)
    problems = [problem(algorithm, *make(rows, 15), **QUICK.get(algorithm, {})) for rows in (60, 90)]
    for found, expected in zip(solve(algorithm, *problems, device=Strict()), solve(algorithm, *problems), strict=True):
        assert type(found.values) is type(found.converged) is np.ndarray
        assert np.array_equal(found.values, expected.values)


@pytest.mark.parametrize("features", [15, 120])
@pytest.mark.parametrize(("task", "algorithm"), [own for own in FOR_OTHER_TASKS if own[1] in BATCHED])
def test_nor_for_many_classes_or_a_trait(task, algorithm, features):
    values = genotypes(90, features)[0]
    check_kept_model(
        algorithm, problem(algorithm, values, LABELS_OF[task](values), **QUICK.get(algorithm, {})), Strict()
    )


@pytest.mark.parametrize("kind", ["calls", "numbers"])
def test_nor_in_preparation(kind):
    check_preparation(kind, Strict(), SMALL)


def test_the_stand_in_refuses_a_host_array():
    with pytest.raises(AssertionError, match="host array"):
        Strict.xp.zeros(3) + np.zeros(3)
