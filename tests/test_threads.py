"""Sharing work among threads."""

import threading

import pytest

from gpubench._utils.threads import parallel_map, thread_count, using_threads


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_results_keep_their_order(threads):
    with using_threads(threads):
        assert parallel_map(lambda item: item**2, range(500)) == [item**2 for item in range(500)]


@pytest.mark.parametrize(("items", "each"), [(1, 8), (2, 4), (3, 2), (20, 1)])
def test_few_items_share_out_the_threads_that_are_left(items, each):
    with using_threads(8):
        assert set(parallel_map(lambda _: thread_count(), range(items))) == {each}


def test_an_error_is_raised_and_drops_the_items_that_have_not_begun():
    begun, failed = [], threading.Event()

    def work(item):
        begun.append(item)
        if item == 1:
            failed.set()
            raise MemoryError
        failed.wait()

    with using_threads(2), pytest.raises(MemoryError):
        parallel_map(work, range(10**6))
    assert len(begun) < 10**6
