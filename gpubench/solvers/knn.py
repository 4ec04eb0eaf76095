"""Nearest neighbours. One ranking of a matrix serves every k, fold and label set.

The score is the share of positives among the k nearest training rows. A tied vote goes to the nearest
neighbour: if that is positive, the score is the next float32 above one half.
"""

from typing import NamedTuple

import numpy as np

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, mine
from gpubench.solvers.problems import Problems, Solved

JUST_OVER_HALF = float(np.nextafter(np.float32(0.5), np.float32(1)))


class Votes(NamedTuple):
    problems: Problems
    ranking: Array  # uint32 [matrices, all rows, training rows], nearest first
    ks: Array  # int32 [P, L], rising, padded with 0
    scores: Array  # float32 [P, L, test rows]


def knn_scores(device: Device, problems: Problems, ranking: Array, ks: Array) -> Solved:
    votes = Votes(problems, ranking, ks, device.xp.zeros((*ks.shape, problems.test_index.shape[1]), "f4"))
    device.launch(KERNEL, len(ks), votes)
    return Solved(votes.scores)


def vote(task: int, slot: int, votes: Votes, scratch: tuple) -> None:
    problems, ks = votes.problems, votes.ks[task]
    sign = problems.sign[task, : problems.n_train[task]]
    for q in mine(problems.n_test[task]):
        ranking = votes.ranking[problems.matrix[task], problems.test_index[task, q]]
        place, neighbours, positives, nearest = 0, 0, 0, 0.0
        for step in range(len(ks)):
            while neighbours < ks[step] and place < len(sign):
                label = sign[ranking[place]]
                nearest = label if nearest == 0 else nearest
                neighbours += 1 if label != 0 else 0
                positives += 1 if label > 0 else 0
                place += 1
            tied = 2 * positives == neighbours
            votes.scores[task, step, q] = JUST_OVER_HALF if tied and nearest > 0 else positives / neighbours


KERNEL = Kernel("knn", vote, cuda_lanes=128)
