"""A strict stand-in for CuPy. NumPy forgives a mix of host and device arrays, which CuPy does not."""

from importlib.util import find_spec

import numpy as np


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
        return getattr(value, "_make", tuple)(map(to_device, value))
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
        result = function(*arguments, **options)
        if self.path == ("empty",):
            result.reshape(-1).view("u1")[:] = 0xFF  # memory from a pool holds rubbish
        return to_device(result)
