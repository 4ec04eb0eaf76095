"""The CPU's vectors against the words' plain definitions, and the sorting that is written in them."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.vectors import (
    WIDTH,
    as_float32,
    as_float64,
    as_int32,
    columns,
    gather,
    gather_across,
    higher,
    load,
    lower,
    scatter,
    select,
    spread,
    store,
    top,
)
from gpubench.solvers.sorting import padded_size, sort_columns
from tests.solvers.lanes import Lanes


def use_every_word(task, slot, batch, scratch):
    whole, real, matrix, out = batch
    first, second, fraction = load(whole, 0), load(whole, 1), load(real, 0)
    store(out, 0, as_float64((first - second) * 3 + (first >> 2 & 12 | columns() << 4)))
    store(out, 1, select((first < second) & (fraction >= 0), fraction / 7, 2 - fraction))
    store(out, 2, as_float64(lower(first, 0) - higher(second, first)))
    store(out, 3, as_float64(as_float32(fraction)) + as_float64(as_int32(fraction)))
    store(out, 4, as_float64(gather(whole, first & 15)) * gather_across(matrix, second & 3, 2))
    store(out, 5, spread(top(fraction)) + top(first))
    scatter(out, 7 * WIDTH - 1 - columns(), fraction)


def sort_lines(task, slot, batch, scratch):
    keys, size, highest = batch
    sort_columns(keys, size, highest)


WORDS, SORT = (Kernel(own.__name__, own, 32, reorder_sums=False, vectors=True) for own in (use_every_word, sort_lines))


@given(st.integers(0, 2**32))
def test_the_cpus_vectors_do_what_the_words_say(seed):
    rng, (found, expected) = np.random.default_rng(seed), np.zeros((2, 7 * WIDTH))
    inputs = rng.integers(-1000, 1000, 2 * WIDTH, "i4"), rng.normal(0, 50, WIDTH), rng.normal(size=(4, 3))
    Cpu().launch(WORDS, 1, (*inputs, found))
    use_every_word(0, 0, (*inputs, expected), ())
    assert np.array_equal(found, expected)


def check_sorting(device, size, dtype, levels):
    keys = np.random.default_rng(size).integers(-levels, levels, (padded_size(size), WIDTH), dtype)
    expected = np.sort(keys[:size], axis=0)
    device.launch(SORT, 1, (keys.ravel(), size, dtype(np.iinfo(dtype).max)))
    assert np.array_equal(keys[:size], expected)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@given(st.integers(1, 70) | st.integers(1, 9000), st.sampled_from([1, 10, 2**30]))
@example(513, 2**30)
@example(4096 + 1025, 2**30)
def test_every_column_is_sorted(dtype, size, levels):
    check_sorting(Cpu(), size, dtype, levels)


@pytest.mark.parametrize("size", [5, 41, 140])
def test_several_ways_sort_with_no_race(size):
    check_sorting(Lanes(4), size, np.int32, 1000)
