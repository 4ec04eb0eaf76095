"""All the CPU cores, used so that their number never changes a result.

Work is cut into pieces whose shapes the data alone decides, and BLAS runs each piece on one thread.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib
import numpy  # noqa: F401  # loads the BLAS that is to be limited
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_cores = cache(joblib.cpu_count)
_libraries = cache(ThreadpoolController)


def thread_count() -> int:
    return _limit.get() or int(_cores())


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let `parallel_map` use `count` threads, or all cores, and keep BLAS from starting its own."""
    token = _limit.set(count)
    try:
        with one_blas_thread():
            yield
    finally:
        _limit.reset(token)


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in order. Calls made from inside `function` share the threads that are left over."""
    work = list(items)
    if len(work) < 2 or thread_count() == 1:
        return [function(item) for item in work]
    threads, results = min(thread_count(), len(work)), {}
    waiting = deque(enumerate(work))

    def take_turns(_: int) -> None:
        """A future for each item would cost more than a small item does."""
        try:
            while (taken := next_of(waiting)) is not None:
                results[taken[0]] = function(taken[1])
        finally:
            waiting.clear()

    with ThreadPoolExecutor(threads, initializer=_limit.set, initargs=(thread_count() // threads,)) as pool:
        try:
            list(pool.map(take_turns, range(threads)))
        finally:
            waiting.clear()  # on Ctrl-C, only what has begun is finished
    return [results[place] for place in range(len(work))]


def next_of(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
