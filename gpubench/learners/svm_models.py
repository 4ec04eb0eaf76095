"""Support vector machines that have been fitted, to keep and to score new samples on the host."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.storable import storable
from gpubench._utils.threads import blocks
from gpubench.solvers import pairwise
from gpubench.solvers.pairs import class_scores, sums_by_pair
from gpubench.solvers.stack import Scaler

VALUES_AT_ONCE = 2**22  # of a kernel, or of the pairs' margins


@storable
class RadialModel(NamedTuple):
    scaler: Scaler
    support_vectors: NDArray[np.float64]  # as `scaler` leaves them
    dual_coef: NDArray[np.float64]
    gamma: float
    intercept: float

    @property
    def samples_held(self) -> int:
        return len(self.support_vectors)

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        kernels = (_radial_kernel(self, part) for part in _parts(X, self.samples_held))
        return np.concatenate([self.dual_coef @ kernel for kernel in kernels]) + self.intercept


@storable
class RadialPairsModel(NamedTuple):
    """One machine for each pair of classes. They share their support vectors."""

    scaler: Scaler
    support_vectors: NDArray[np.float64]
    support_classes: NDArray[np.int16]
    dual_coef: NDArray[np.float64]  # [classes - 1, support vectors]
    gamma: float
    intercepts: NDArray[np.float64]  # [pairs]

    @property
    def samples_held(self) -> int:
        return len(self.support_vectors)

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        kernels = (_radial_kernel(self, part) for part in _parts(X, self.samples_held + len(self.intercepts)))
        sums = (sums_by_pair(np, self.dual_coef, self.support_classes, kernel) for kernel in kernels)
        return np.concatenate([class_scores(np, own + self.intercepts[:, None]) for own in sums])


@storable
class LinearPairsModel(NamedTuple):
    scaler: Scaler
    coef: NDArray[np.float64]  # [pairs, features], as `scaler` leaves them
    intercepts: NDArray[np.float64]

    def decision_function(self, X: NDArray[Any]) -> NDArray[Any]:
        sums = (self.coef @ self.scaler.transform(part).T for part in _parts(X, len(self.coef)))
        return np.concatenate([class_scores(np, own + self.intercepts[:, None]) for own in sums])


def _parts(X: NDArray[Any], values_a_sample: int) -> list[NDArray[Any]]:
    return [X[part] for part in blocks(len(X), 1 + VALUES_AT_ONCE // max(values_a_sample, 1))] or [X]


def _radial_kernel(model: RadialModel | RadialPairsModel, X: NDArray[Any]) -> NDArray[np.float64]:
    """[support vectors, samples]"""
    X, vectors = model.scaler.transform(X), model.support_vectors
    lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None] + (X * X).sum(axis=1)
    return np.exp(-model.gamma * pairwise.squared_distances(np, vectors @ X.T, lengths))
