"""ADMM's linear step, against LAPACK."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpubench._utils.threads import using_threads
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.projector import MATRIX_UNIT, TILE, Projector, ThinProjector, invert_in_place


def inverted(matrix, threads):
    result = matrix.copy()
    with using_threads(threads):
        invert_in_place(Cpu(), result)
    return result


@given(st.sampled_from([1, 7, TILE, TILE + 1, 2 * TILE + 50]), st.integers(1, 40), st.sampled_from([1e-4, 0.03]))
def test_it_is_lapacks_inverse_on_any_threads(size, rank, floor):
    factor = np.random.default_rng(rank).normal(size=(size, rank))
    matrix = factor @ factor.T / rank + floor * np.eye(size)
    found, expected = inverted(matrix, 1), np.linalg.inv(matrix)
    np.testing.assert_allclose(found, expected, atol=1e-7 * np.abs(expected).max())
    assert np.array_equal(found, inverted(matrix, 3))


@given(st.integers(20, 600), st.integers(1, 6), st.sampled_from([1e-3, 1, 1e3]), st.booleans())
def test_a_projector_solves_the_system_with_a_zero_sum_in_any_company(rows, features, size, thin):
    rng = np.random.default_rng(rows)
    centred = size * rng.lognormal(size=(rows, features))
    centred -= centred.mean(axis=0)
    kernel, vectors = centred @ centred.T, np.rint(rng.uniform(-(2**13), 2**13, (9, rows + 3)))
    projector = ThinProjector(Cpu(), centred) if thin else Projector(Cpu(), kernel)
    found, alone = np.zeros_like(vectors), np.zeros((1, rows + 3))
    projector.apply(vectors, found)
    with using_threads(1):
        projector.apply(vectors[4:5], alone)
    bordered = np.block([[kernel / projector.rho + np.eye(rows), np.ones((rows, 1))], [np.ones(rows), 0]])
    expected = np.linalg.solve(bordered, np.vstack([vectors[:, :rows].T, np.zeros(9)]))[:rows].T
    np.testing.assert_allclose(found[:, :rows] * MATRIX_UNIT, expected, atol=0.03)
    assert np.array_equal(alone[0], found[4])
    assert not found[:, rows:].any()
