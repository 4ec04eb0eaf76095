"""Nearest neighbours. One list of each row's neighbours serves every k, fold and label set.

The score is the mean over the k nearest training rows: the share of positives, each class's share, or the trait. A
tied vote goes to the class of the nearest neighbour among those tied, whose share is raised by a float32's last digit.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32

from gpubench.solvers import pairwise
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, Scalar, mine
from gpubench.solvers.neighbours import ROW_BITS, all_in_order
from gpubench.solvers.problems import Problems, Solved
from gpubench.solvers.stack import Stack


class Votes(NamedTuple):
    problems: Problems
    is_binary: bool
    ks: Array  # int32 [P, L], rising, padded with 0
    keys: Array  # int64 [matrices, rows, depth]: see `neighbours`
    first_matrix: int  # where `keys` begins
    first_row: int
    scores: Array  # float32 [P, L, test rows, outputs]
    ran_out: Array  # bool [P, test rows]: whether the list had too few rows that the problem learns from


def knn_scores(
    stack: Stack, scale: bool, keys: Array, is_binary: bool, n_outputs: int, problems: Problems, ks: Array
) -> Solved:
    """Where a short list runs out, as when a row's relatives are all held out with it, its tile is ranked in full."""
    device, xp, tile_rows = stack.device, stack.device.xp, pairwise.TILE_ROWS
    scores = xp.zeros((*ks.shape, problems.test_index.shape[1], n_outputs), "f4")
    votes = Votes(problems, is_binary, ks, keys, 0, 0, scores, xp.zeros(problems.test_index.shape, bool))
    device.launch(KERNEL, len(ks), votes)
    problem, q = xp.nonzero(votes.ran_out)
    matrices = device.to_host(problems.matrix[problem])
    tiles = device.to_host(problems.test_index[problem, q]) // tile_rows
    for matrix in np.unique(matrices).tolist():
        X, n_train = stack.centred(matrix, scale), int(stack.n_train[matrix])
        for first in (tile_rows * np.unique(tiles[matrices == matrix])).tolist():
            full = xp.empty((1, len(rows := X[first : first + tile_rows]), n_train), "i8")
            pairwise.fill_pairwise(device, rows, X[:n_train], all_in_order, full[0])
            device.launch(KERNEL, len(ks), votes._replace(keys=full, first_matrix=matrix, first_row=first))
    return Solved(scores)


def vote(task: int, slot: int, votes: Votes, scratch: tuple) -> None:
    problems, ks, matrix = votes.problems, votes.ks[task], votes.problems.matrix[task] - votes.first_matrix
    n_train = problems.n_train[task]
    sign, target = problems.sign[task], problems.target[task]
    for q in mine(problems.n_test[task] if 0 <= matrix < len(votes.keys) else 0):
        line = problems.test_index[task, q] - votes.first_row
        if 0 <= line < votes.keys.shape[1]:
            keys = votes.keys[matrix, line, :n_train]
            for step in range(len(ks)):
                if ks[step] > 0:
                    found = average(keys, ks[step], sign, target, votes.is_binary, votes.scores[task, step, q])
                    votes.ran_out[task, q] = found < ks[step] and len(keys) < n_train


def average(keys: Array, k: Scalar, sign: Array, target: Array, is_binary: bool, out: Array) -> Scalar:
    """Returns how many neighbours there were."""
    found, place = 0, 0
    total: Scalar = 0.0
    nearest: Scalar = 0.0
    for output in range(len(out)):
        out[output] = 0
    while found < k and place < len(keys):
        row = keys[place] & ROW_BITS
        if sign[row] != 0:
            value = float32(sign[row] > 0) if is_binary else target[row]
            if len(out) > 1:
                out[int32(value)] += 1
            total, nearest, found = total + value, value if found == 0 else nearest, found + 1
        place += 1
    if len(out) > 1:
        share_out(keys[:place], sign, target, max(found, 1), out)
    else:
        mean = float32(total / max(found, 1))
        out[0] = just_over(mean) if is_binary and 2 * total == found and nearest > 0 else mean
    return found


def share_out(keys: Array, sign: Array, target: Array, found: Scalar, counts: Array) -> None:
    most, leaders = float32(0), 0
    winner: Scalar = -1
    for label in range(len(counts)):
        most = max(most, counts[label])
    for place in range(len(keys)):
        row = keys[place] & ROW_BITS
        if winner < 0 and sign[row] != 0 and counts[int32(target[row])] == most:
            winner = int32(target[row])
    for label in range(len(counts)):
        leaders += counts[label] == most
        counts[label] /= found
    if leaders > 1 and winner >= 0:
        counts[winner] = just_over(counts[winner])


def just_over(share: Scalar) -> Scalar:
    return int32(float32(share).view(int32) + 1).view(float32)


KERNEL = Kernel("knn", vote, cuda_lanes=128, reorder_sums=False)
