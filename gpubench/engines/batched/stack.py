"""Matrices on a device, padded to one shape and laid out as each solver needs."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gpubench.engines.base import Problem
from gpubench.matrix import Matrix
from gpubench.solvers import pairwise
from gpubench.solvers.device import Device, Problems
from gpubench.solvers.team import Array
from gpubench.solvers.tree_table import Table, tree_table


class Stack:
    """The matrices are all calls or all continuous. A layout is made once, and serves tuning and the refits."""

    def __init__(self, device: Device, matrices: Sequence[Matrix], scale: bool) -> None:
        self.device, self.xp, self.matrices, self.scale = device, device.xp, matrices, scale
        self.place = {matrix: place for place, matrix in enumerate(matrices)}
        self.calls = matrices[0].values.dtype == np.int8
        self.rows = max(len(matrix.values) for matrix in matrices)
        self.train_rows = max(matrix.train_rows for matrix in matrices)
        self.features = max(matrix.features for matrix in matrices)

    def pack(self, problems: Sequence[Problem]) -> Problems:
        sign = np.zeros((len(problems), self.train_rows), "f4")
        asked = np.zeros((len(problems), max(1, *(len(problem.asked) for problem in problems))), "u4")
        for row, problem in enumerate(problems):
            negative, positive = problem.class_weights()
            sign[row, : len(problem.labels)] = np.where(problem.labels, positive, -negative) * problem.fitted
            asked[row, : len(problem.asked)] = problem.asked
        sizes = [(self.place[p.matrix], p.matrix.train_rows, *p.matrix.values.shape, len(p.asked)) for p in problems]
        *of_matrix, asked_count = np.array(sizes, "i4").T.copy()
        seeds = np.array([problem.seed for problem in problems], "u8")
        return Problems(*map(self.xp.asarray, (*of_matrix, sign, asked, asked_count, seeds)))

    @cached_property
    def products(self) -> Array:
        return self._pairwise(pairwise.products, "f4")

    @cached_property
    def squared_distances(self) -> Array:
        return self._pairwise(pairwise.squared_distances, "f4")

    @cached_property
    def rankings(self) -> Array:
        return self._pairwise(pairwise.rankings, "u4", by_training_row=False)

    @cached_property
    def columns32(self) -> Array:
        return self._columns(lambda matrix: matrix.centred(self.scale, self.xp), "f4")

    @cached_property
    def columns64(self) -> Array:
        return self._columns(lambda matrix: matrix.centred(self.scale, self.xp), "f8")

    @cached_property
    def lasso_inputs(self) -> tuple[Array, Array]:
        """Columns, as bytes or standardised, and the penalties that make up for that choice of units."""
        penalty = np.ones((len(self.matrices), self.features), "f4")
        for own, matrix in zip(penalty, self.matrices, strict=True):
            own[: matrix.features] = (matrix.sd if self.scale else 1) / (1 if self.calls else matrix.sd)
        if self.calls:
            return self._columns(lambda matrix: self.xp.asarray(matrix.values), "i1"), self.xp.asarray(penalty)
        return self._columns(lambda matrix: matrix.centred(True, self.xp), "f4"), self.xp.asarray(penalty)

    @cached_property
    def tree_table(self) -> Table:
        values = [self.xp.asarray(matrix.values) for matrix in self.matrices]
        return tree_table(self.device, values, [m.train_rows for m in self.matrices], [m.seed for m in self.matrices])

    def _pairwise(self, finish: pairwise.Finish, dtype: str, by_training_row: bool = True) -> Array:
        shape = (self.train_rows, self.rows) if by_training_row else (self.rows, self.train_rows)
        out = self.xp.zeros((len(self.matrices), *shape), dtype)

        def fill(matrix: Matrix) -> None:
            centred = matrix.centred(self.scale, self.xp)
            training = centred[: matrix.train_rows]
            left, right = (training, centred) if by_training_row else (centred, training)
            pairwise.fill_pairwise(self.device, left, right, finish, out[self.place[matrix]])

        self.device.each(fill, self.matrices)
        return out

    def _columns(self, values: Callable[[Matrix], Array], dtype: str) -> Array:
        out = self.xp.zeros((len(self.matrices), self.features, self.rows), dtype)

        def fill(matrix: Matrix) -> None:
            out[self.place[matrix], : matrix.features, : len(matrix.values)] = values(matrix).T

        self.device.each(fill, self.matrices)
        return out
