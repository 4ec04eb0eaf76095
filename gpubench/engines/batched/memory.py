"""Upper estimates of the device memory that the batched engine needs."""

from typing import NamedTuple

from gpubench.solvers.tree_table import GROVES, WINDOW, order_count

USABLE = 0.7  # of free memory; the rest is for the teams' scratch, and for fragmentation


class Shape(NamedTuple):
    rows: int
    train_rows: int
    features: int
    calls: bool


def matrix_bytes(algorithm: str, shape: Shape) -> int:
    """What one more matrix adds to a batch."""
    cells, pairs = shape.rows * shape.features, shape.rows * shape.train_rows
    if algorithm in ("forest", "tree"):
        copies = order_count(max(shape.features, 1), calls=True) + 3
        return copies * shape.rows * (shape.features + WINDOW) if shape.calls else 28 * cells
    return {
        "lasso": cells if shape.calls else 4 * cells,
        "svm-linear": 4 * pairs,
        "svm-radial": 8 * pairs,
        "one-class": 8 * pairs,
        "knn": 4 * pairs,
        "naive-bayes": 8 * cells,
        "mlp": 4 * cells,
    }[algorithm]


def working_bytes(algorithm: str, shape: Shape) -> int:
    """What is needed for a while, for one matrix at a time: its float64 copy, or ADMM's inverse."""
    copy = 0 if shape.calls and algorithm in ("lasso", "forest", "tree") else 16 * shape.rows * shape.features
    return max(copy, 32 * shape.train_rows**2 if algorithm in ("svm-linear", "svm-radial") else 0)


def problem_bytes(algorithm: str, shape: Shape, candidates: int) -> int:
    if algorithm in ("svm-linear", "svm-radial"):
        return candidates * 40 * shape.rows
    return (candidates * 4 * (GROVES + 2 if algorithm == "forest" else 1) + 40) * shape.rows + 28 * shape.features


def least_bytes(algorithm: str, shape: Shape) -> int:
    return matrix_bytes(algorithm, shape) + working_bytes(algorithm, shape) + problem_bytes(algorithm, shape, 30)
