from dataclasses import replace

import numpy as np
import pytest

from gpubench.learners import LEARNERS
from gpubench.resampling.tuning import Tuning, edges
from tests.support import batch_of, continuous, problem


@pytest.mark.parametrize(
    ("merits", "expected"),
    [((0.9, 0.8, 0.7), True), ((0.9, 0.9, 0.7), False), ((0.7, 0.9, 0.7), False), ((0.5, 0.6, 0.7), False)],
)
def test_a_winner_is_on_an_edge_if_a_wider_grid_might_beat_it(merits, expected):
    batch = batch_of([problem("knn", *continuous(), k=(1, 3, 9))])
    tuning = replace(Tuning.blank(batch), merit=np.array([merits]), winner=np.argmax([merits], axis=1))
    assert edges(batch, tuning, LEARNERS["knn"])["k"].item() == expected


@pytest.mark.parametrize(("features", "expected"), [(12, False), (100, True)])
def test_no_grid_is_wider_than_all_the_features(features, expected):
    batch = batch_of([problem("forest", *continuous(60, features))])
    tuning = replace(Tuning.blank(batch), merit=np.array([[0.6, 0.7, 0.8]]), winner=np.array([2]))
    assert edges(batch, tuning, LEARNERS["forest"])["mtry"].item() == expected


def test_each_problem_has_its_own_distinct_candidates_with_the_simplest_first():
    batch = batch_of([problem("tree", *continuous(*shape)) for shape in ((12, 1), (200, 36), (200, 4))])
    forests, neighbours = (LEARNERS[name].with_candidates(batch, {}) for name in ("forest", "knn"))
    assert [[own["mtry"] for own in forests.candidates_of(line)] for line in range(3)] == [[1], [4, 12, 36], [1, 4]]
    assert [own["k"] for own in neighbours.candidates_of(0)] == [9, 7, 5, 3, 1]
