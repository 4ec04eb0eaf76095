"""Genomic BLUP: a ridge regression on all markers, whose strength REML chooses.

Fits on the same rows differ only in their targets, so one eigendecomposition serves every noise rate, trait and class.
It is of the rows' kernel or, where there are fewer markers than rows, of the markers' own products.
"""

from typing import Any

from gpubench._utils.threads import blocks
from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.team import Array
from gpubench.solvers.reml import fit_variances

TILE = 256
ROUNDING = 3e-7  # of the largest eigenvalue: a smaller one is float32's rounding of 0


def products(device: Device, columns: Array, count: int) -> Array:
    """[all columns, the first `count`], for a float32 matrix. Where both are among those, half is mirrored."""
    out = device.xp.empty((columns.shape[1], count), "f4")

    def fill(tile: slice) -> None:
        stop = min(tile.stop, count)
        out[tile, :stop] = columns[:, tile].T @ columns[:, :stop]
        if tile.start < count:
            out[: tile.start, tile.start : stop] = out[tile.start : stop, : tile.start].T

    device.each(fill, blocks(columns.shape[1], TILE)[::-1])
    return out


class Decomposition:
    """The kernel of some weighted rows as U diag(eigenvalues) U', without the directions in which it is 0."""

    def __init__(self, device: Device, columns: Array, kernel: Array | None, rows: Array, weight: Array) -> None:
        """`columns` is [markers, all rows]. `kernel` is their `products`, if markers outnumber rows."""
        xp, self.device, self.rows, self.root = device.xp, device, rows, device.xp.sqrt(weight.astype("f8"))
        if kernel is None:
            markers = columns[:, rows].T * self.root[:, None]
            values, vectors = xp.linalg.eigh(markers.T @ markers)
        else:
            values, vectors = xp.linalg.eigh(kernel[rows[:, None], rows] * (self.root[:, None] * self.root))
        first = int((values <= ROUNDING * values[-1]).sum())
        values, vectors = values[first:], vectors[:, first:]
        self.vectors = xp.ascontiguousarray((markers @ vectors / xp.sqrt(values) if kernel is None else vectors).T)
        self.unit = max(float(values.sum()) / len(rows), 1e-300)
        self.eigenvalues = values / self.unit

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """For targets [fits, outputs, rows]: each row's coefficient, and the means [fits, outputs, 1].

        Products are taken fit by fit, so that none depends on which others there are.
        """
        xp, weighted = self.device.xp, targets * self.root
        ones, along = self.vectors @ self.root, xp.matmul(weighted, self.vectors.T)
        # What the kernel cannot explain has two directions that matter: the mean's, and the rest of the target.
        rest_of_ones, rest = self.root - ones @ self.vectors, weighted - xp.matmul(along, self.vectors)
        length = xp.linalg.norm(rest_of_ones) + 1e-300
        on_ones = (rest * rest_of_ones).sum(axis=-1, keepdims=True) / length
        beyond = xp.linalg.norm(rest - on_ones * rest_of_ones / length, axis=-1, keepdims=True)
        spectra = xp.concatenate([along, on_ones, beyond], axis=-1).reshape(-1, len(ones) + 2)
        both: Any = xp.zeros((2, len(ones) + 2))
        both[0, :-2], both[1, :-2], both[1, -2] = self.eigenvalues, ones, length
        found = fit_variances(self.device, both[0], both[1], spectra, len(self.root))
        ratio, mean = (own.reshape(*targets.shape[:2], 1) for own in found)
        coef = xp.matmul((along - mean * ones) / (self.eigenvalues + ratio), self.vectors) * (self.root / self.unit)
        return coef, mean
