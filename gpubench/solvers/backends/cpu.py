"""Runs kernels on all CPU cores, one thread to a team."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from queue import SimpleQueue
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from gpubench._utils.compile_cache import is_missing_from_disk, with_disk_cache
from gpubench._utils.host_memory import available_bytes
from gpubench._utils.threads import blocks, parallel_map, thread_count
from gpubench.solvers.backends.cpu_vectors import VECTOR_WORDS
from gpubench.solvers.backends.device import no_scratch, padded
from gpubench.solvers.backends.kernel import Function, Kernel
from gpubench.solvers.backends.team import Array

CALLS_PER_THREAD = 64  # enough to even out unequal tasks and to answer Ctrl-C, and few enough to cost nothing
CACHE_LINE = 64  # bytes; a vector load that straddles two costs double
LEAST_SHARE = 256  # rows or columns; fewer do not repay a thread
solve: Function  # set in each kernel's copy of `_run_tasks`


class Cpu:
    name = "cpu"
    xp: Any = np
    smo_patience = 900
    tile = 2**17

    def launch(self, kernel: Kernel, tasks: int, batch: tuple, scratch: Callable[[int], tuple] = no_scratch) -> Any:
        run, slots = _compiled(kernel), max(1, min(tasks, thread_count()))
        work = scratch(slots)
        free: SimpleQueue[int] = SimpleQueue()
        for slot in range(slots):
            free.put(slot)

        def run_block(block: slice) -> None:
            slot = free.get()
            try:
                run(block.start, block.stop, slot, batch, work)
            finally:
                free.put(slot)

        parallel_map(run_block, blocks(tasks, max(1, tasks // (slots * CALLS_PER_THREAD))))
        return work

    def use_in_this_thread(self) -> None:
        """All threads have the same CPU."""

    def can_compile_ahead(self, kernel: Kernel) -> bool:
        return is_missing_from_disk(_compiled(kernel))

    def share(self, items: int) -> int:
        return max(-(-items // thread_count()), LEAST_SHARE)

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return parallel_map(function, items)

    def aligned(self, shape: tuple[int, ...], dtype: Any) -> Array:
        size = math.prod(padded(shape)) * np.dtype(dtype).itemsize
        memory = self.xp.zeros(size + CACHE_LINE, "u1")
        return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(padded(shape))

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def ample_bytes(self) -> float:
        return 5e8 * thread_count()

    def free_bytes(self) -> int:
        return available_bytes()

    def release_memory(self) -> None:
        """NumPy keeps no pool."""


def _run_tasks(first: int, stop: int, slot: int, batch: tuple, scratch: tuple) -> None:
    for task in range(first, stop):
        solve(task, slot, batch, scratch)  # noqa: F821


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


WORDS = {"count_bits": _count_bits, "mine": range, "mine_interleaved": range}


@cache
def _compiled(kernel: Kernel) -> Function:
    options = {
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"} if kernel.reorder_sums else False,
        "no_cfunc_wrapper": True,
        "_nrt": False,  # solvers never allocate, and reference counts on shared arrays make threads queue
    }
    inline = kernel.inline_calls or kernel.vectors  # a call would spill vectors
    jit = numba.njit(no_cpython_wrapper=True, forceinline=inline, **options)
    solver: Any = kernel.link(jit, WORDS | VECTOR_WORDS if kernel.vectors else WORDS)
    solver = numba.njit(inline="always")(solver.py_func)  # each level of calls compiles all below it again
    return with_disk_cache(numba.njit(nogil=True, **options)(kernel.entry_point(_run_tasks, solver)))
