import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpubench.solvers.cpu import Cpu
from gpubench.solvers.inverse import TILE, invert_in_place
from gpubench.threads import using_threads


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
