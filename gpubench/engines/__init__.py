"""Engines, by name. Each is imported only when it is opened."""

from typing import Any, NamedTuple

from gpubench.engines.base import Engine
from gpubench.engines.batched.shelf import Shelf
from gpubench.solvers.device import Device

NOT_IN_CUML = ("mlp", "one-class")


class Placement(NamedTuple):
    """Where a model runs."""

    engine: str
    device: str

    def __str__(self) -> str:
        return f"{self.engine} on {self.device}"


def open_engine(
    placement: Placement, algorithm: str, scale: bool, estimator: Any = None, shelf: Shelf | None = None
) -> Engine:
    if placement.engine == "sklearn":
        from gpubench.engines.sklearn import Sklearn

        return Sklearn(algorithm, scale, estimator)
    if placement.engine == "cuml":
        from gpubench.engines.cuml import Cuml

        return Cuml(algorithm, scale)
    from gpubench.engines.batched import Batched

    return Batched(algorithm, scale, open_device(placement.device), shelf)


def open_device(name: str) -> Device:
    if name == "cuda":
        from gpubench.solvers.cuda import Cuda

        return Cuda()
    from gpubench.solvers.cpu import Cpu

    return Cpu()
