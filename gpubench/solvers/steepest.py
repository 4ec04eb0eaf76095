"""How steeply a model with no features could gain from its best one, which is where a path of lambdas starts."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float64
from numpy.typing import NDArray

from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array, lane, mine, total
from gpubench.solvers.stack import Stack


class Slopes(NamedTuple):
    columns: Array  # int8 or float64 [matrices, features, all rows]
    mean: Array  # float64 [matrices, features], of the training rows
    n_train: Array  # int32 [matrices]
    matrix: Array  # int32 [P]
    responses: Array  # float64 [P, outputs, training rows]: a centred trait, or whether a row is of each class
    out: Array  # float64 [P, features]: the largest covariance with a response, whatever its sign


def slopes_at_zero(stack: Stack, scale: bool, matrix: NDArray[np.intp], responses: NDArray[Any]) -> NDArray[np.float64]:
    """For each problem, the largest covariance of a response with a feature as the model sees it."""
    xp, scaler = stack.device.xp, stack.scaler(scale)
    n_train, own_matrix = xp.asarray(stack.n_train), xp.asarray(matrix.astype("i4"))
    on_device, out = xp.asarray(np.ascontiguousarray(responses, "f8")), xp.empty((len(matrix), stack.shape.n_features))
    stack.device.launch(KERNEL, out.size, Slopes(stack.columns, scaler.mean, n_train, own_matrix, on_device, out))
    slopes = stack.device.to_host(out / scaler.scale[own_matrix])
    return slopes.max(axis=1, initial=0, where=stack.feature_index[matrix] >= 0)


def measure_covariance(task: int, slot: int, batch: Slopes, scratch: tuple) -> None:
    problem, feature = task // batch.columns.shape[1], task % batch.columns.shape[1]
    matrix, steepest = batch.matrix[problem], 0.0
    column, mean, rows = batch.columns[matrix, feature], batch.mean[matrix, feature], batch.n_train[matrix]
    for k in range(batch.responses.shape[1]):
        response, summed = batch.responses[problem, k], 0.0
        for row in mine(rows):
            summed += (float64(column[row]) - mean) * response[row]
        steepest = max(steepest, abs(total(summed)) / rows)
    if lane() == 0:
        batch.out[problem, feature] = steepest


KERNEL = Kernel("steepest", measure_covariance, WARP, cuda_occupancy=0.5)
