"""The most memory in use while something runs, sampled from another thread."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

INTERVAL = 0.05  # seconds


@dataclass
class Peak:
    host_bytes: int = 0  # resident, in this process and its children
    gpu_bytes: int | None = None  # in use on the device, pools included, over what was in use before
    watcher_cpu_seconds: float = 0.0  # what the sampling itself cost

    @property
    def size(self) -> int:
        return self.gpu_bytes or self.host_bytes


@contextmanager
def watching_memory(gpu_baseline: int | None = None, pid: int | None = None) -> Iterator[Peak]:
    """Of this process, or of `pid`. The GPU is watched too if given its `gpu_bytes_in_use()` from before the work."""
    peak, finished, root = Peak(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        peak.host_bytes = max(peak.host_bytes, _resident(root))
        if gpu_baseline is not None:
            peak.gpu_bytes = max(peak.gpu_bytes or 0, gpu_bytes_in_use() - gpu_baseline)

    def watch() -> None:
        while not finished.wait(INTERVAL):
            sample()
        peak.watcher_cpu_seconds = time.thread_time()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peak
    finally:
        finished.set()
        watcher.join()
        sample()


def gpu_bytes_in_use() -> int:
    """By all programs."""
    import cupy

    free, total = cupy.cuda.Device().mem_info
    return int(total - free)


def _resident(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total
