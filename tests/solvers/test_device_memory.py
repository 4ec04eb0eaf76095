"""NumPy forgives what CuPy does not. A strict stand-in shows that the array code keeps host and device apart."""

from importlib.util import find_spec

import numpy as np
import pytest

from gpubench.models import ALGORITHMS
from gpubench.solvers.cpu import Cpu
from tests.support import continuous, genotypes, problem, solve


class OnDevice(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        options = {name: from_device(value) for name, value in options.items()}
        return to_device(getattr(ufunc, method)(*from_device(inputs), **options))

    def __setitem__(self, index, value):
        super().__setitem__(index, from_device(value))


def from_device(value):
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(from_device, value))
    assert type(value) is not np.ndarray, "a host array was used as a device array"
    return value.view(np.ndarray) if isinstance(value, OnDevice) else value


def to_device(value):
    if isinstance(value, tuple):
        return tuple(map(to_device, value))
    return value.view(OnDevice) if isinstance(value, np.ndarray) else value


class Namespace:
    def __init__(self, *path):
        self.path = path

    def __getattr__(self, name):
        return Namespace(*self.path, name)

    def __call__(self, *arguments, **options):
        for library in ("cupy", "numpy") if find_spec("cupy") else ("numpy",):
            function = __import__(library)
            for name in self.path:
                function = getattr(function, name)
        if self.path != ("asarray",):
            arguments, options = from_device(arguments), {name: from_device(own) for name, own in options.items()}
        return to_device(function(*arguments, **options))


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
