"""Runs kernels on a CUDA device, one thread block to a team. The only module that imports numba-cuda."""

import threading
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from numba import cuda
from numpy import int64, uint32
from numpy.typing import NDArray

from gpubench._utils.compile_cache import is_missing_from_disk, with_disk_cache
from gpubench.solvers.backends import cuda_memory
from gpubench.solvers.backends.cuda_loops import with_fast_loops
from gpubench.solvers.backends.cuda_team import cuda_team, shared_bytes
from gpubench.solvers.backends.cuda_vectors import cuda_vectors
from gpubench.solvers.backends.device import LARGEST_TILE, no_scratch, padded
from gpubench.solvers.backends.kernel import Function, Kernel, with_globals
from gpubench.solvers.backends.team import Array

RESIDENT = 2048  # the most threads that a multiprocessor holds
SMO_PATIENCE = 36  # on a card with fast float64
_ONE_THREAD = threading.Lock()  # at a time may change the filters of warnings
solve: Function  # set in each kernel's copy of `_run_tasks`


class Cuda:
    """CuPy and Numba both use the default stream, so their work runs in the order that it is issued."""

    name = "cuda"
    smo_patience = SMO_PATIENCE
    tile = LARGEST_TILE

    def __init__(self) -> None:
        import cupy

        cuda_memory.use_one_pool(cupy)
        self.xp, self._card = cupy, cupy.cuda.Device()
        card = self._card.attributes
        self._threads = RESIDENT * card["MultiProcessorCount"]
        # ADMM works in float64, which is 2 times slower than float32 on an H100 and 64 times on a GeForce card.
        self.smo_patience = SMO_PATIENCE * max(card["SingleToDoublePrecisionPerfRatio"] // 2, 1)

    def launch(self, kernel: Kernel, tasks: int, batch: tuple, scratch: Callable[[int], tuple] = no_scratch) -> Any:
        lanes, resident = launch_bounds(kernel)
        slots, taken = max(1, min(tasks, self._threads // RESIDENT * resident)), self.xp.zeros(1, "i8")
        with _ONE_THREAD, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Grid size")  # a small study is no fault
            configured = compiled(kernel)[slots, lanes, 0, shared_bytes(lanes)]
        configured(tasks, taken, batch, work := scratch(slots))
        return work

    def use_in_this_thread(self) -> None:
        self._card.use()

    def can_compile_ahead(self, kernel: Kernel) -> bool:
        return is_missing_from_disk(compiled(kernel))

    def share(self, items: int) -> int:
        return max(items, 1)

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(map(function, items))

    def aligned(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.zeros(padded(shape), dtype)

    def to_host(self, array: Array) -> NDArray[Any]:
        return self.xp.asnumpy(array)

    def ample_bytes(self) -> float:
        return float("inf")

    def free_bytes(self) -> int:
        return cuda_memory.free_bytes(self.xp)

    def release_memory(self) -> None:
        cuda_memory.release(self.xp)


def _run_tasks(tasks: int, taken: Array, batch: tuple, scratch: tuple) -> None:
    """Each block takes the next task as it falls free, since some tasks are a hundred times as long as others."""
    ticket = cuda.shared.array(0, int64)
    while True:
        if cuda.threadIdx.x == 0:
            ticket[0] = cuda.atomic.add(taken, 0, 1)
        cuda.syncthreads()
        task = ticket[0]
        cuda.syncthreads()
        if task >= tasks:
            return
        solve(task, cuda.blockIdx.x, batch, scratch)  # noqa: F821
        cuda.syncthreads()


def launch_bounds(kernel: Kernel) -> tuple[int, int]:
    """Threads in a block, and blocks on a multiprocessor."""
    return kernel.cuda_lanes, int(RESIDENT * kernel.cuda_occupancy) // kernel.cuda_lanes


@cache
def compiled(kernel: Kernel) -> Any:
    def device_function(function: Function) -> Function:
        function = with_globals(function, {"cuda": cuda, "int64": int64, "uint32": uint32})
        return cuda.jit(device=True, forceinline=True)(with_fast_loops(function, kernel.cuda_lanes, kernel.cuda_turns))

    words = cuda_team(cuda, kernel.cuda_lanes) | (cuda_vectors(cuda) if kernel.vectors else {})
    solver = kernel.link(device_function, words)
    return with_disk_cache(cuda.jit(launch_bounds=launch_bounds(kernel))(kernel.entry_point(_run_tasks, solver)))
