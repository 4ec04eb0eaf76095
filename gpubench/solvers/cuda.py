"""Runs kernels on a CUDA device, one thread block to a team. The only module that imports numba-cuda."""

import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from numba import cuda
from numpy.typing import NDArray

from gpubench.solvers.cuda_team import cuda_team, shared_bytes
from gpubench.solvers.device import padded
from gpubench.solvers.kernel import Function, Kernel
from gpubench.solvers.team import Array

BLOCKS_PER_MULTIPROCESSOR = 32  # the most that one can hold at a time
solve: Function  # set in each kernel's copy of `_run_tasks`


class Cuda:
    """CuPy and Numba both use the default stream, so their work runs in the order that it is issued."""

    name = "cuda"
    smo_patience = 36
    tile = 2**25

    def __init__(self) -> None:
        import cupy

        self.xp = cupy
        self._most_blocks = BLOCKS_PER_MULTIPROCESSOR * cupy.cuda.Device().attributes["MultiProcessorCount"]

    def launch(self, kernel: Kernel, tasks: int, batch: tuple, scratch: Callable[[int], tuple]) -> None:
        slots, lanes = max(1, min(tasks, self._most_blocks)), kernel.cuda_lanes
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Grid size")  # a small study is no fault
            compiled(kernel)[slots, lanes, 0, shared_bytes(lanes)](tasks, batch, scratch(slots))

    def share(self, items: int) -> int:
        return max(items, 1)

    def each(self, function: Callable[[Any], None], items: Iterable[Any]) -> None:
        for item in items:
            function(item)

    def aligned(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.zeros(padded(shape), dtype)

    def to_host(self, array: Array) -> NDArray[Any]:
        return self.xp.asnumpy(array)

    def ample_bytes(self) -> float:
        return float("inf")

    def free_bytes(self) -> int:
        return int(self.xp.cuda.Device().mem_info[0] + self.xp.get_default_memory_pool().free_bytes())


def _run_tasks(tasks: int, batch: tuple, scratch: tuple) -> None:
    for task in range(cuda.blockIdx.x, tasks, cuda.gridDim.x):
        solve(task, cuda.blockIdx.x, batch, scratch)  # noqa: F821
        cuda.syncthreads()


@cache
def compiled(kernel: Kernel) -> Any:
    solver = kernel.link(cuda.jit(device=True, forceinline=True), cuda_team(cuda, kernel.cuda_lanes))
    # The bound keeps the compiler from using more registers than a block of this size can have.
    return cuda.jit(cache=True, launch_bounds=kernel.cuda_lanes)(kernel.entry_point(_run_tasks, solver))
