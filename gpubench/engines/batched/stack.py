"""Matrices on a device, padded to one shape and laid out as each solver needs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpubench.engines.base import Problem
from gpubench.engines.batched.shelf import Shared
from gpubench.matrix import Matrix
from gpubench.solvers import pairwise
from gpubench.solvers.device import Problems
from gpubench.solvers.team import Array
from gpubench.solvers.tree_table import Table, table_of_calls, table_of_numbers


class Stack:
    """One model's layouts. Each is made once, and serves tuning and the refits."""

    def __init__(self, shared: Shared, scale: bool) -> None:
        self.shared, self.device, self.xp, self.scale = shared, shared.device, shared.device.xp, scale
        self.matrices, self.rows, self.train_rows = shared.matrices, shared.rows, shared.train_rows
        self.place = {matrix: place for place, matrix in enumerate(self.matrices)}
        self.calls = self.matrices[0].values.dtype == np.int8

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

    @property
    def columns32(self) -> Array:
        return self.shared.standardised(self.scale)

    @cached_property
    def lasso_inputs(self) -> tuple[Array, Array]:
        """Columns, as bytes or standardised, and the penalties that make up for that choice of units."""
        penalty = np.ones((len(self.matrices), self.shared.features), "f4")
        for own, matrix in zip(penalty, self.matrices, strict=True):
            own[: matrix.features] = (matrix.sd if self.scale else 1) / (1 if self.calls else matrix.sd)
        return self.shared.columns.values if self.calls else self.shared.standardised(True), self.xp.asarray(penalty)

    @cached_property
    def tree_table(self) -> Table:
        if self.calls:
            return table_of_calls(self.device, self.matrices)
        return table_of_numbers(self.device, self.matrices, self.shared.columns.values, *self.shared.ranks)

    def _pairwise(self, finish: pairwise.Finish, dtype: str, by_training_row: bool = True) -> Array:
        shape = (self.train_rows, self.rows) if by_training_row else (self.rows, self.train_rows)
        out = self.device.aligned((len(self.matrices), *shape), dtype)

        def fill(matrix: Matrix) -> None:
            centred = matrix.centred(self.scale, self.xp)
            training = centred[: matrix.train_rows]
            left, right = (training, centred) if by_training_row else (centred, training)
            pairwise.fill_pairwise(self.device, left, right, finish, out[self.place[matrix]])

        self.device.each(fill, self.matrices)
        return out
