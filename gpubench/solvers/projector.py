"""ADMM's linear step: rho x the inverse of (K + rho I), on coefficients that sum to zero.

BLAS rounds a row's product differently in different places of a matrix, even at one shape. So both factors of every
product are whole numbers small enough for float64 to sum exactly, and no result depends on its company.
"""

import math
from functools import partial

from gpubench._utils.threads import blocks
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array

STIFFNESS = 0.015  # rho, as a share of the rows' mean squared distance from their centre
MATRIX_UNIT, VECTOR_UNIT = 2.0**-30, 2.0**-13  # with a row's L1 norm under ROOM, sums stay under 2^53
ROOM = 2**10
TILE = 384


class Projector:
    """For any kernel. It takes the cube of the rows to make, and their square to hold."""

    def __init__(self, device: Device, kernel: Array) -> None:
        xp, matrix = device.xp, kernel.astype("f8")
        mean_diagonal, diagonal = float(matrix.diagonal().mean()), xp.arange(len(matrix))
        # The floor keeps the matrix positive definite despite the kernel's float32 rounding.
        rho = max(STIFFNESS * (mean_diagonal - float(matrix.mean())), 1e-4 * mean_diagonal)
        matrix[diagonal, diagonal] += rho
        invert_in_place(device, matrix)
        sums = matrix.sum(axis=1)
        shares = sums / sums.sum()

        def finish(tile: slice) -> None:
            matrix[tile] = xp.rint((matrix[tile] - sums[tile, None] * shares) * (rho / MATRIX_UNIT))

        device.each(finish, blocks(len(matrix), TILE))
        self.device, self.rho, self.matrix = device, rho, matrix

    def apply(self, vectors: Array, out: Array) -> None:
        """From whole numbers up to 1 / VECTOR_UNIT, to MATRIX_UNITs of them. Both may be padded."""
        multiply(self.device, vectors[:, : len(self.matrix)], self.matrix, out)


class ThinProjector(Projector):
    """For the linear kernel of centred features that are far fewer than the rows: I - U U', linear in the rows."""

    def __init__(self, device: Device, centred: Array) -> None:
        xp, (rows, features) = device.xp, centred.shape
        inner = centred.T @ centred
        self.device, self.rho = device, STIFFNESS * float(inner.trace()) / rows
        self.matrix = xp.full((rows, features + 1), rows**-0.5)  # the last column takes out the mean
        self.matrix[:, :-1] = xp.linalg.solve(xp.linalg.cholesky(inner + self.rho * xp.eye(features)), centred.T).T
        xp.rint(self.matrix / MATRIX_UNIT, out=self.matrix)

    def apply(self, vectors: Array, out: Array) -> None:
        xp, (rows, width) = self.device.xp, self.matrix.shape
        between, precision = xp.empty((len(vectors), width)), ROOM / math.sqrt(rows)
        multiply(self.device, vectors[:, :rows], self.matrix, between)
        multiply(self.device, xp.rint(between * (precision * MATRIX_UNIT)), self.matrix.T, out)
        out[:, :rows] = vectors[:, :rows] / MATRIX_UNIT - out[:, :rows] / precision


def is_thin(rows: Array, features: Array) -> Array:
    return 3 * features < rows


def multiply(device: Device, left: Array, right: Array, out: Array) -> None:
    """Threads divide `right`, which is large, so that it is read once."""

    def fill(columns: slice) -> None:
        out[:, columns] = left @ right[:, columns]

    device.each(fill, blocks(right.shape[1], device.share(right.shape[1])))


def invert_in_place(device: Device, matrix: Array) -> None:
    """Gauss-Jordan elimination, a tile at a time. The matrix is positive definite, so it needs no pivoting.

    NumPy's inverse takes three times the memory, and one core: threads would change its result.
    """
    xp, tiles = device.xp, blocks(len(matrix), TILE)

    def eliminate(pivot: slice, row: Array, tile: slice) -> None:
        column = matrix[tile, pivot].copy()
        matrix[tile, pivot] = 0
        matrix[tile] -= column @ row

    for pivot in tiles:
        corner = matrix[pivot, pivot].copy()
        matrix[pivot, pivot] = xp.eye(len(corner))
        matrix[pivot] = row = xp.linalg.solve(corner, matrix[pivot])  # a product with its inverse loses digits
        device.each(partial(eliminate, pivot, row), [tile for tile in tiles if tile != pivot])
