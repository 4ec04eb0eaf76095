"""What the models of one job share on a device: their matrices, sent once, and the light layouts of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpubench.matrix import Matrix
from gpubench.solvers.columns import Columns, ranks_of, standardised
from gpubench.solvers.device import Device
from gpubench.solvers.team import Array


class Shared:
    """The matrices are all calls or all continuous. Each layout is made when a model first asks for it."""

    def __init__(self, device: Device, matrices: Sequence[Matrix]) -> None:
        self.device, self.matrices = device, matrices
        self.rows = max(len(matrix.values) for matrix in matrices)
        self.train_rows = max(matrix.train_rows for matrix in matrices)
        self.features = max(matrix.features for matrix in matrices)
        self._standardised: dict[bool, Array] = {}

    @cached_property
    def columns(self) -> Columns:
        xp, matrices = self.device.xp, self.matrices
        out = self.device.aligned((len(matrices), self.features, self.rows), matrices[0].values.dtype)

        def fill(place: int) -> None:
            values = matrices[place].values
            out[place, : values.shape[1], : len(values)] = xp.asarray(values).T

        self.device.each(fill, range(len(matrices)))
        return Columns(out, xp.asarray(np.array([matrix.train_rows for matrix in matrices], "i4")))

    @cached_property
    def ranks(self) -> tuple[Array, Array]:
        return ranks_of(self.device, self.columns, self.train_rows)

    def standardised(self, scale: bool) -> Array:
        if scale not in self._standardised:
            self._standardised = {scale: standardised(self.device, self.columns, scale)}
        return self._standardised[scale]


class Shelf:
    """Keeps the last batch's, in case the next model has the same."""

    def __init__(self) -> None:
        self._last: Shared | None = None

    def take(self, device: Device, matrices: Sequence[Matrix]) -> Shared:
        if self._last is None or (self._last.device.name, self._last.matrices) != (device.name, matrices):
            self._last = Shared(device, matrices)
        return self._last

    def clear(self) -> None:
        self._last = None
