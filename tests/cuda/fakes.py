"""As much of CuPy and RMM as is needed to choose a GPU and its memory pool, for tests with no GPU."""

import sys
from types import SimpleNamespace

POOL = 77  # the handle of the driver's pool


class CudaMemoryResource:
    pass


class PoolMemoryResource:
    def pool_size(self):
        return 500


class CudaAsyncViewMemoryResource:
    def __init__(self, handle):
        self.handle = int(handle)


class FakeGpu:
    """The driver has 1,000 bytes free. CuPy's pool holds 30 idle bytes, and the driver's 200."""

    def __init__(self, monkeypatch, float64_slowness=2):
        self.idle_in_cupy, self.resource = 30, CudaMemoryResource()
        self.driver_pool = {"reserved": 260, "used": 60, "threshold": 0}
        pool = SimpleNamespace(
            malloc=object(), free_bytes=lambda: self.idle_in_cupy, free_all_blocks=lambda: self._set("idle_in_cupy", 0)
        )
        self.allocator, self.rmm_allocator = pool.malloc, object()
        attributes = {"MultiProcessorCount": 132, "SingleToDoublePrecisionPerfRatio": float64_slowness}
        card = SimpleNamespace(id=0, mem_info=(1000, 4000), attributes=attributes, synchronize=lambda: None)
        runtime = SimpleNamespace(
            cudaDevAttrMemoryPoolsSupported="pools",
            cudaMemPoolAttrReleaseThreshold="threshold",
            cudaMemPoolAttrReservedMemCurrent="reserved",
            cudaMemPoolAttrUsedMemCurrent="used",
            deviceGetAttribute=lambda name, device: True,
            deviceGetDefaultMemPool=lambda device: POOL,
            memPoolGetAttribute=lambda handle, name: self.driver_pool[name],
            memPoolSetAttribute=lambda handle, name, value: self.driver_pool.update({name: value}),
            memPoolTrimTo=lambda handle, size: self.driver_pool.update(reserved=self.driver_pool["used"]),
        )
        cuda = SimpleNamespace(
            runtime=runtime,
            Device=lambda: card,
            get_allocator=lambda: self.allocator,
            set_allocator=lambda allocator: self._set("allocator", allocator),
        )
        self.cupy = SimpleNamespace(cuda=cuda, get_default_memory_pool=lambda: pool)
        resources = SimpleNamespace(
            **{kind.__name__: kind for kind in (CudaMemoryResource, PoolMemoryResource, CudaAsyncViewMemoryResource)},
            get_current_device_resource=lambda: self.resource,
            set_current_device_resource=lambda resource: self._set("resource", resource),
        )
        monkeypatch.setitem(sys.modules, "cupy", self.cupy)
        monkeypatch.setitem(sys.modules, "rmm", SimpleNamespace(mr=resources))
        monkeypatch.setitem(sys.modules, "rmm.allocators.cupy", SimpleNamespace(rmm_cupy_allocator=self.rmm_allocator))

    def import_cudf(self):
        self.allocator = self.rmm_allocator

    def _set(self, name, value):
        setattr(self, name, value)
