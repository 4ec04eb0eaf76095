"""Nearest neighbours in every task, against a plain search of all distances."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from gpubench._utils.threads import using_threads
from gpubench.engines.batched import Batched
from gpubench.learners import LEARNERS
from gpubench.solvers.backends.cpu import Cpu
from tests.cuda.agreement import check_kept_model
from tests.solvers.lanes import Lanes
from tests.support import batch_of, classes_of, continuous, genotypes, problem, solve, trait_of

LABELS = {"two classes": lambda values: classes_of(values, 2) == 1, "classes": classes_of, "trait": trait_of}


class SmallTiles(Cpu):
    tile = 40**2


def assert_is_the_plain_search(found, fold, scale=True):
    X = fold.X / (fold.X[: fold.n_train].std(axis=0) if scale else 1)
    distances = cdist(X[fold.test_index], X[: fold.n_train][fold.fitted], "sqeuclidean").astype("f4")
    in_order = fold.labels[fold.fitted][np.argsort(distances, axis=1, kind="stable")]
    for scores, candidate in zip(found.values, fold.candidates, strict=True):
        nearest = in_order[:, : candidate["k"]]
        one_hot = nearest if scores.ndim == 1 else nearest[..., None] == np.arange(scores.shape[1])
        np.testing.assert_allclose(scores, one_hot.mean(axis=1), rtol=1e-6)
        if nearest.dtype.kind != "f":  # of those that tie, `most_common` gives the first that it met
            winners = [Counter(own.tolist()).most_common(1)[0][0] for own in nearest]
            assert np.array_equal(scores > 0.5 if scores.ndim == 1 else scores.argmax(axis=1), winners)


@given(st.integers(0, 10**6), st.integers(100, 300), st.sampled_from(list(LABELS)), st.booleans(), st.booleans())
def test_scores_are_those_of_a_plain_search(seed, rows, task, are_calls, scale):
    values = (genotypes if are_calls else continuous)(rows, 20, seed)[0]
    fold = problem("knn", values, LABELS[task](values), k=(1, 2, 4, 9, 30))
    with using_threads(3):
        found = solve("knn", fold, scale=scale, device=SmallTiles())
    if found.failure:
        assert len(set(fold.labels[fold.fitted])) <= fold.labels.max()
    else:
        assert_is_the_plain_search(found, fold, scale)


@pytest.mark.parametrize("task", LABELS)
def test_a_family_that_is_held_out_together_finds_neighbours_beyond_itself(task):
    values = continuous(500)[0]
    values[200:300] += 30
    fold = problem("knn", values, LABELS[task](continuous(500)[0]), k=(1, 3))
    fold = replace(fold, fitted=np.arange(fold.n_train) // 100 != 2, test_index=np.arange(200, 300))
    other = problem("knn", values[:150], fold.labels[:150], k=(1, 3))
    for own, found in zip((other, fold), solve("knn", other, fold), strict=True):
        assert_is_the_plain_search(found, own)


def test_k_may_pass_the_depth_of_the_lists_and_the_rows_of_a_fold():
    fold = problem("knn", *continuous(600), k=(5, 300, 440))
    assert_is_the_plain_search(solve("knn", fold), fold)


def test_lists_for_the_test_rows_are_not_taken_for_those_of_the_training_rows():
    fold, engine = problem("knn", *continuous()), Batched(LEARNERS["knn"], Cpu())
    batch = batch_of([fold])
    engine.solve(replace(batch, test_index=np.maximum(batch.test_index, fold.n_train)))
    assert np.array_equal(engine.solve(batch).scores[0, :, :, 0], solve("knn", fold).values)


@pytest.mark.parametrize("task", LABELS)
def test_the_recipe_the_kept_model_and_several_lanes_agree(task):
    values = continuous(60, 5)[0]
    fold = problem("knn", values, LABELS[task](values), k=(1, 2, 6))
    with using_threads(1):
        assert_is_the_plain_search(solve("knn", fold, library="sklearn"), fold)
    assert_is_the_plain_search(solve("knn", fold, device=Lanes()), fold)
    check_kept_model("knn", replace(fold, candidates=fold.candidates[:1]), Cpu())
