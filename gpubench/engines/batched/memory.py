"""Upper estimates of the device memory that the batched engine needs."""

from typing import NamedTuple

from gpubench.matrix import Matrix
from gpubench.solvers.device import LARGEST_TILE
from gpubench.solvers.pairwise import TILE_ROWS
from gpubench.solvers.projector import is_thin
from gpubench.solvers.tree_table import GROVES, WINDOW, order_count

USABLE = 0.7  # of free memory; the rest is for the teams' scratch, and for fragmentation
FEW_FEATURES = 128
SORT_BYTES = 48  # for each element that CuPy sorts: keys, places and values, each twice
RADIAL = ("svm-radial", "one-class")


class Shape(NamedTuple):
    rows: int
    train_rows: int
    features: int
    calls: bool

    @classmethod
    def of(cls, matrix: Matrix) -> "Shape":
        return cls(len(matrix.values), matrix.train_rows, matrix.features, matrix.values.dtype == "i1")


def kernel_on_demand(features: int, candidates: int) -> bool:
    """Whether a radial kernel's rows are computed as they are needed, which a grid would do many times over."""
    return features <= FEW_FEATURES and candidates == 1


def _stores_kernel(algorithm: str, shape: Shape, candidates: int) -> bool:
    return algorithm == "svm-linear" or (algorithm in RADIAL and not kernel_on_demand(shape.features, candidates))


def _matrix_bytes(algorithm: str, shape: Shape, candidates: int) -> int:
    """What one more matrix adds to a batch."""
    cells, pairs = shape.rows * shape.features, shape.rows * shape.train_rows
    if algorithm in ("forest", "tree") and shape.calls:
        return (order_count(max(shape.features, 1)) + 3) * shape.rows * (shape.features + WINDOW)
    if _stores_kernel(algorithm, shape, candidates):
        linear = algorithm == "svm-linear"
        width = shape.features if linear and is_thin(shape.train_rows, shape.features) else shape.train_rows
        return (4 if linear else 8) * pairs + 8 * shape.train_rows * width  # with ADMM's projector
    if algorithm == "knn":
        return 4 * pairs
    if not shape.calls:
        return 16 * cells  # the values, their ranks and their standardised copy, which models share
    return cells if algorithm in ("lasso", "naive-bayes") else 5 * cells


def _working_bytes(algorithm: str, shape: Shape, candidates: int) -> int:
    """What is needed for a while, for one matrix at a time: its float64 copies, and room to sort a tile."""
    pairwise = algorithm == "knn" or _stores_kernel(algorithm, shape, candidates)
    return (24 if pairwise else 0) * shape.rows * shape.features + SORT_BYTES * _sorted_at_once(algorithm, shape)


def _sorted_at_once(algorithm: str, shape: Shape) -> int:
    if algorithm == "knn":
        return min(TILE_ROWS, shape.rows) * shape.train_rows
    ranked = algorithm in ("forest", "tree") and not shape.calls
    return max(LARGEST_TILE, shape.train_rows) if ranked else 0


def _problem_bytes(algorithm: str, shape: Shape, candidates: int) -> int:
    if algorithm in ("svm-linear", "svm-radial"):
        return candidates * 120 * shape.rows
    return (candidates * 4 * (GROVES + 2 if algorithm == "forest" else 1) + 40) * shape.rows + 28 * shape.features


def batch_bytes(algorithm: str, shape: Shape, candidates: int, matrices: int = 1, problems: int = 1) -> int:
    one = algorithm, shape, candidates
    return matrices * _matrix_bytes(*one) + problems * _problem_bytes(*one) + _working_bytes(*one)
