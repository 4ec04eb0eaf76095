"""The most memory in use while something runs, sampled from another thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

INTERVAL = 0.05  # seconds


@dataclass
class Peak:
    host_bytes: int = 0  # resident, in this process and its children
    gpu_bytes: int | None = None  # in use on the device, pools and other programs included

    @property
    def size(self) -> int:
        return self.gpu_bytes or self.host_bytes


@contextmanager
def watching_memory(on_gpu: bool, pid: int | None = None) -> Iterator[Peak]:
    """Of this process, or of `pid`."""
    peak, finished, root = Peak(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        peak.host_bytes = max(peak.host_bytes, _resident(root))
        if on_gpu:
            import cupy

            free, total = cupy.cuda.Device().mem_info
            peak.gpu_bytes = max(peak.gpu_bytes or 0, total - free)

    def watch() -> None:
        while not finished.wait(INTERVAL):
            sample()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peak
    finally:
        finished.set()
        watcher.join()
        sample()


def _resident(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total
