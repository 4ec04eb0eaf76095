"""Rewritten loops against Python's own, on every lane of a team."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.solvers.backends.cuda_loops import with_fast_loops
from gpubench.solvers.backends.kernel import with_globals
from gpubench.solvers.backends.team import add_to, mine, mine_interleaved


def nested(count, x, y):
    seen = []
    for outer in range(1, count, 3):
        for inner in range(outer):
            if inner == 1:
                continue
            if inner > 4:
                break
            seen += [(outer, inner, row) for row in (0, 1)]
    for count in range(2, count):  # noqa: B020
        seen.append(count)
    for row in mine(len(x)):
        seen.append(row)
    return seen


def updates_and_sums(count, x, y):
    total, best = 0.0, -9.0
    for row in mine_interleaved(count):
        old, other = x[row], y[row]
        x[row] += 2 * other
        y[row] = old - x[row]
        total += old * y[row]
        best = max(best, y[row])
        add_to(x, len(x) - 1, 1)
    return total, best


def branches(count, x, y):
    for row in mine_interleaved(count):
        if row:
            x[row] = 0


def on_lane(function, lane, lanes):
    def share(count):
        return range(lane, count, lanes)

    cuda = SimpleNamespace(threadIdx=SimpleNamespace(x=lane))
    return with_globals(function, {"cuda": cuda, "int64": int, "uint32": int, "mine": share, "mine_interleaved": share})


@pytest.mark.parametrize("function", [nested, updates_and_sums])
@given(count=st.integers(0, 40), lanes=st.integers(1, 5), turns=st.integers(1, 6))
def test_a_rewritten_loop_does_the_same(function, count, lanes, turns):
    for lane in range(lanes):
        plain = on_lane(function, lane, lanes)
        fast = with_fast_loops(plain, lanes, turns)
        found, expected = (np.random.default_rng(count).normal(size=(2, count + 1)) for _ in range(2))
        assert fast.__code__ is not plain.__code__
        assert fast(count, *found) == plain(count, *expected)
        assert np.array_equal(found, expected)


def test_loads_come_before_stores():
    order = []

    class Logged(list):
        def __getitem__(self, place):
            order.append("load")
            return 1

        def __setitem__(self, place, value):
            order.append("store")

    with_fast_loops(on_lane(updates_and_sums, 0, 1), 1, 3)(3, Logged([0] * 4), Logged())
    assert order[:15] == ["load"] * 9 + ["store"] * 3 + ["load"] * 3


def test_a_branch_cannot_be_interleaved():
    with pytest.raises(TypeError, match="may only assign and call"):
        with_fast_loops(branches, 32, 2)
