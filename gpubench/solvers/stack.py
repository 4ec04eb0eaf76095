"""Many matrices on one device, padded to one shape. A study has a matrix for each split and feature set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, true_places
from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks
from gpubench.solvers import columns as kernels
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array


class Shape(NamedTuple):
    """The size of a stack's largest matrix."""

    n_rows: int
    n_train: int
    n_features: int
    is_genotypes: bool


class Range(NamedTuple):
    """Host arrays [matrices, features]."""

    gaps: NDArray[np.float64]
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]


@storable
class Scaler(NamedTuple):
    mean: Array
    scale: Array

    def transform(self, X: Array) -> Array:
        """In float64: narrowing first would lose a feature with a large offset."""
        centred = X - self.mean
        centred /= self.scale
        return centred


@dataclass(frozen=True, eq=False)
class Stack:
    """In each matrix the training rows come first, then the test rows. Only `columns` is on the device."""

    device: Device
    columns: Array  # int8 calls or float64 [matrices, features, rows]
    feature_index: NDArray[np.intp]  # [matrices, features]: each one's column in the dataset; -1 for padding
    n_train: NDArray[np.int32]
    n_rows: NDArray[np.int32]
    seed: NDArray[np.uint64]  # of draws that all fits on a matrix share
    _standardised: dict[bool, Array] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, device: Device, matrices: Sequence[NDArray[Any]], n_train: Sequence[int]) -> Self:
        """From host arrays [rows, features]."""
        n_rows, n_features = np.array([X.shape for X in matrices], "i4").T.copy()
        columns = device.aligned((len(matrices), n_features.max(), max(n_rows.max(), 1)), matrices[0].dtype)
        for own, X in zip(columns, matrices, strict=True):
            own[: X.shape[1], : len(X)] = device.xp.asarray(X).T
        index = np.where(is_filled(n_features), np.arange(n_features.max()), -1)
        return cls(device, columns, index, np.array(n_train, "i4"), n_rows, np.zeros(len(matrices), "u8"))

    def __len__(self) -> int:
        return len(self.n_train)

    @cached_property
    def n_features(self) -> NDArray[np.int32]:
        return (self.feature_index >= 0).sum(axis=1, dtype="i4")

    @cached_property
    def shape(self) -> Shape:
        return Shape(int(self.n_rows.max()), int(self.n_train.max()), self.columns.shape[1], self.columns.dtype == "i1")

    @property
    def all_columns(self) -> Array:
        """A view [matrices x features, rows]."""
        return self.columns.reshape(-1, self.columns.shape[2])

    def columns_of(self, matrix: int) -> Array:
        """A view [features, rows], with no padding."""
        return self.columns[matrix, : self.n_features[matrix], : self.n_rows[matrix]]

    def part(self, matrices: slice, device: Device) -> Self:
        if device.name == self.device.name and len(self.n_train[matrices]) == len(self):
            return self  # with the layouts that other models have already made
        columns = self.columns[matrices]
        columns = columns if device.name == self.device.name else device.xp.asarray(self.device.to_host(columns))
        on_host = {name: getattr(self, name)[matrices] for name in ("feature_index", "n_train", "n_rows", "seed")}
        return replace(self, device=device, columns=columns, **on_host)

    def keep_features(self, kept: NDArray[np.bool_]) -> Self:
        """`kept` is [matrices, features]."""
        kept = kept & (self.feature_index >= 0)
        if np.array_equal(kept.sum(axis=1), self.n_features):
            return self
        places, count = true_places(kept)
        sources = self.device.xp.asarray((places + kept.shape[1] * np.arange(len(self))[:, None]).ravel())
        columns = self._by_tiles(lambda tile: self.all_columns[sources[tile]], places.shape[1], self.columns.dtype)
        index = np.where(is_filled(count), np.take_along_axis(self.feature_index, places, axis=1), -1)
        return replace(self, columns=columns, feature_index=index)

    @cached_property
    def ranges(self) -> tuple[Range, Range]:
        """Of the training rows, and of the test rows."""
        xp = self.device.xp
        out = xp.empty((2, 3, *self.feature_index.shape))
        batch = self.columns, xp.asarray(self.n_train), xp.asarray(self.n_rows), out
        self.device.launch(kernels.RANGE, self.feature_index.size, batch)
        training, test = self.device.to_host(out)
        return Range(*training), Range(*test)

    def count_calls(self, call: int) -> NDArray[np.int32]:
        """How many training rows have this value [matrices, features]."""
        xp = self.device.xp
        out = xp.empty(self.feature_index.shape, "i4")
        self.device.launch(kernels.COUNT, out.size, (self.columns, xp.asarray(self.n_train), call, out))
        return self.device.to_host(out)

    def moments_of(self, matrix: NDArray[np.integer], rows: NDArray[np.bool_]) -> Array:
        """Means and SDs [2, subsets, features], on the device. A subset is a mask of a matrix's training rows."""
        xp = self.device.xp
        out = xp.empty((2, len(matrix), self.shape.n_features))
        subsets = xp.asarray(matrix.astype("i4")), xp.asarray(np.ascontiguousarray(rows).view("u1"))
        self.device.launch(kernels.MOMENTS, out[0].size, (self.columns, xp.asarray(self.n_train), *subsets, out))
        return out

    def scaler(self, scale: bool) -> Scaler:
        """Device arrays [matrices, features] that centre the training rows, and if asked give them an SD of 1."""
        mean, sd = self._moments
        return Scaler(mean, self.device.xp.where((sd > 0) & scale, sd, 1.0))

    def host_scaler(self, scale: bool) -> Scaler:
        """For new samples of a stack of one matrix."""
        return Scaler(*(self.device.to_host(own[0, : self.n_features[0]]) for own in self.scaler(scale)))

    def centred(self, matrix: int, scale: bool) -> Array:
        """float64 [rows, features]."""
        mean, sd = self._moments[:, matrix, : self.n_features[matrix]]
        X = self.device.xp.ascontiguousarray(self.columns_of(matrix).T)
        return Scaler(mean, sd).transform(X) if scale else X - mean

    def standardised(self, scale: bool) -> Array:
        """`columns`, centred and in float32. The models of a job share it."""
        if scale not in self._standardised:
            mean, divisor = (own.reshape(-1, 1) for own in self.scaler(scale))
            self._standardised.clear()
            self._standardised[scale] = self._by_tiles(
                lambda tile: (self.all_columns[tile] - mean[tile]) * (1 / divisor[tile]), self.shape.n_features, "f4"
            )
        return self._standardised[scale]

    @cached_property
    def ranks(self) -> tuple[Array, Array]:
        """The training rows' ranks [matrices, features, rows], and in the same shape a row that has each rank."""
        xp, columns, rows = self.device.xp, self.all_columns, self.shape.n_train
        ranks, row_of_rank = (xp.empty((len(columns), rows), "u2" if rows < 2**15 else "u4") for _ in range(2))

        def rank_tile(tile: slice) -> None:
            rising = xp.ascontiguousarray(xp.argsort(columns[tile, :rows], axis=1))
            self.device.launch(kernels.RANK, len(rising), (columns[tile], rising, ranks[tile], row_of_rank[tile]))

        self.device.each(rank_tile, self.tiles(len(columns)))
        return ranks.reshape(len(self), -1, rows), row_of_rank.reshape(len(self), -1, rows)

    def tiles(self, n_columns: int) -> list[slice]:
        """Runs of columns, each the right size for one call of array code."""
        return blocks(n_columns, max(1, self.device.tile // self.columns.shape[2]))

    def free_layouts(self) -> None:
        self._standardised.clear()
        vars(self).pop("ranks", None)

    @cached_property
    def _moments(self) -> Array:
        return self.moments_of(np.arange(len(self)), is_filled(self.n_train))

    def _by_tiles(self, make: Callable[[slice], Array], n_features: int, dtype: Any) -> Array:
        out = self.device.aligned((len(self) * n_features, self.columns.shape[2]), dtype)

        def fill(tile: slice) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # padding may hold anything
                out[tile] = make(tile)

        self.device.each(fill, self.tiles(len(out)))
        return out.reshape(len(self), n_features, -1)
