"""A large inverse with no copy, on every core. NumPy's takes three times the memory, and threads would change it."""

from functools import partial

from gpubench.solvers.device import Device
from gpubench.solvers.team import Array
from gpubench.threads import blocks

TILE = 384


def invert_in_place(device: Device, matrix: Array) -> None:
    """Gauss-Jordan elimination, a tile at a time. The matrix is positive definite, so it needs no pivoting."""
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
