"""Processes that draw figures. Drawing is most of a report's time, and holds the GIL, so threads would not help."""

import gc
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from multiprocessing import current_process
from threading import Event, Thread
from typing import Any, Self

from joblib.externals.loky import ProcessPoolExecutor

from gpubench._utils.threads import Item, Result, next_of, thread_count

MOST_PAINTERS = 10  # each holds about 250 MB, and a report has twenty images or so


class Painters:
    """A painter needs over a second to load its libraries, so it is best started while other work goes on."""

    def __init__(self, threads: int | None = None) -> None:
        spare_cores = 0 if current_process().daemon else (threads or thread_count()) - 1  # a daemon may start none
        self._count = min(spare_cores, MOST_PAINTERS)
        self._pool: Any = None
        self._loading: list[Future] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._loading = None, []

    def start(self) -> None:
        if self._count and not self._pool:
            self._pool = ProcessPoolExecutor(
                self._count, initializer=_end_with, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
            )
            self._loading = [self._pool.submit(_load_libraries) for _ in range(self._count)]

    def map(self, paint: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """This process paints too, and nothing waits for a painter that is still loading."""
        waiting, results = deque(enumerate(items)), {}

        def take_turns(paint_one: Callable[[Item], Result]) -> None:
            try:
                while (taken := next_of(waiting)) is not None:
                    results[taken[0]] = paint_one(taken[1])
            finally:
                waiting.clear()

        def keep_busy(may_begin: Event) -> None:
            may_begin.wait()
            take_turns(lambda item: self._pool.submit(paint, item).result())

        signals = [Event() for _ in self._loading]
        for loading, signal in zip(self._loading, signals, strict=True):
            loading.add_done_callback(lambda _, signal=signal: signal.set())  # type: ignore[misc]
        with ThreadPoolExecutor(max(len(signals), 1)) as threads:
            turns = [threads.submit(keep_busy, signal) for signal in signals]
            try:
                take_turns(paint)
            finally:
                for signal in signals:
                    signal.set()
            for turn in turns:
                turn.result()
        return [results[place] for place in range(len(items))]


def _end_with(parent: int) -> None:
    """A run that is killed cannot stop its painters, which would wait for work for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _load_libraries() -> None:
    gc.disable()  # the process is short, and looking for cycles is a quarter of its time
    import_module("gpubench.report.sections")
    import_module("matplotlib.backends.backend_svg")
    import_module("matplotlib.backends.backend_agg")
