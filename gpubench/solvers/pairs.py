"""Many classes, one against one. Pairs are in libsvm's order: (0, 1), (0, 2), ..., (1, 2), ...

A pair's margin is positive for its first class. Coefficients are held as libsvm holds them, [classes - 1, rows]:
each row has one for each of the other classes, in order.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.solvers.backends.team import Array


def count_pairs(n_classes: int) -> int:
    return n_classes * (n_classes - 1) // 2


def class_pairs(n_classes: int) -> NDArray[np.int32]:
    """[pairs, 2]"""
    return np.column_stack(np.triu_indices(n_classes, 1)).astype("i4")


def lines_of_pairs(n_classes: int) -> NDArray[np.int32]:
    """[pairs, 2]: the lines of coefficients that hold the first class's rows, and the second's."""
    return class_pairs(n_classes)[:, ::-1] - np.array([1, 0], "i4")


def sums_by_pair(xp: Any, coef: Array, classes: NDArray[np.integer], values: Array) -> Array:
    """[pairs, columns]: each pair's coefficients times its own rows of `values` [rows, columns]."""
    n_classes, sums = len(coef) + 1, xp.zeros((count_pairs(len(coef) + 1), values.shape[1]))
    pairs = class_pairs(n_classes)
    for label in range(n_classes):
        rows, its_pairs = (xp.asarray(np.flatnonzero(own)) for own in (classes == label, (pairs == label).any(axis=1)))
        sums[its_pairs] += coef[:, rows] @ values[rows]
    return sums


def size_of_weights(weights: Array) -> Array:
    """From [pairs, features] to each feature's root mean square."""
    return (weights * weights).mean(axis=0) ** 0.5


def class_scores(xp: Any, margins: Array) -> Array:
    """From [pairs, ...] to float32 [..., classes]. A class's score is its least margin over another.

    So a class that beats all others has the only positive score. Where none does, the class with the most votes is
    raised just above the rest, and a tied vote goes to the higher score.
    """
    n_classes, margins = (1 + math.isqrt(1 + 8 * len(margins))) // 2, margins.astype("f4", copy=False)
    shape, start = (n_classes, *margins.shape[1:]), 0
    votes, least = xp.zeros(shape, "i4"), xp.full(shape, np.inf, "f4")
    for first in range(n_classes - 1):
        later = slice(first + 1, None)
        own = margins[start : (start := start + n_classes - 1 - first)]
        wins = own > 0
        votes[first] += wins.sum(axis=0, dtype="i4")
        votes[later] += ~wins
        least[first], least[later] = xp.minimum(least[first], own.min(axis=0)), xp.minimum(least[later], -own)
    winner = xp.where(votes == votes.max(axis=0), least, np.float32(-np.inf)).argmax(axis=0)
    least = xp.moveaxis(least, 0, -1)
    is_winner = xp.arange(n_classes) == winner[..., None]
    rival = xp.where(is_winner, np.float32(-np.inf), least).max(axis=-1, keepdims=True)
    just_above = rival + np.float32(1e-6) * (1 + abs(rival))
    return xp.where(is_winner & (least <= rival), just_above, least)
