"""One pool of GPU memory for CuPy and RAPIDS.

CuPy has a pool of its own. Importing cuDF or cuML, as every Dask-CUDA worker does, hands CuPy to RAPIDS' memory
manager (RMM), which starts with no pool: each temporary array then costs a `cudaMalloc` and a free that waits for
the GPU. In that case both libraries are put on the driver's pool. An allocator that the user chose is left alone.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

KEEP_EVERYTHING = 2**64 - 1  # as a release threshold; by default the pool empties itself at every wait for the GPU
# cuBLAS, cuSOLVER and the driver allocate outside any pool, and raise errors of their own.
OUT_OF_MEMORY = ("ALLOC_FAILED", "OUT_OF_MEMORY", "cudaErrorMemoryAllocation", "CUBLAS_STATUS_NOT_INITIALIZED")


def use_one_pool(cupy: Any) -> None:
    rmm = _rmm_behind(cupy)
    if rmm is None or type(rmm.mr.get_current_device_resource()) is not rmm.mr.CudaMemoryResource:
        return
    cupy.get_default_memory_pool().free_all_blocks()  # RMM cannot reach them
    if pool := _driver_pool(cupy):
        from cuda.bindings.runtime import cudaMemPool_t

        runtime = cupy.cuda.runtime
        runtime.memPoolSetAttribute(pool, runtime.cudaMemPoolAttrReleaseThreshold, KEEP_EVERYTHING)
        rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncViewMemoryResource(cudaMemPool_t(pool)))


@contextmanager
def keeping_chosen_allocator(cupy: Any) -> Iterator[None]:
    """Around an import of RAPIDS, which would replace it."""
    allocator = cupy.cuda.get_allocator()
    yield
    if allocator != cupy.get_default_memory_pool().malloc:
        cupy.cuda.set_allocator(allocator)


def free_bytes(cupy: Any) -> int:
    """What the driver has free, and what the pools hold but do not use."""
    runtime, free = cupy.cuda.runtime, cupy.cuda.Device().mem_info[0]
    if (rmm := _rmm_behind(cupy)) is None:
        return int(free + cupy.get_default_memory_pool().free_bytes())
    if isinstance(resource := rmm.mr.get_current_device_resource(), rmm.mr.PoolMemoryResource):
        return int(free + resource.pool_size())  # RMM does not say how much is in use; a batch too large is halved
    if pool := _driver_pool(cupy):
        free += runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrReservedMemCurrent)
        free -= runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrUsedMemCurrent)
    return int(free)


def release(cupy: Any) -> None:
    """Give the pools' idle memory back to the driver."""
    cupy.cuda.Device().synchronize()
    cupy.get_default_memory_pool().free_all_blocks()
    if pool := _driver_pool(cupy):
        cupy.cuda.runtime.memPoolTrimTo(pool, 0)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in OUT_OF_MEMORY)


def _rmm_behind(cupy: Any) -> Any:
    """The `rmm` package, if CuPy allocates through it."""
    bridge = sys.modules.get("rmm.allocators.cupy")
    return sys.modules["rmm"] if bridge and cupy.cuda.get_allocator() is bridge.rmm_cupy_allocator else None


def _driver_pool(cupy: Any) -> int | None:
    runtime, device = cupy.cuda.runtime, cupy.cuda.Device().id
    supported = runtime.deviceGetAttribute(runtime.cudaDevAttrMemoryPoolsSupported, device)
    return runtime.deviceGetDefaultMemPool(device) if supported else None
