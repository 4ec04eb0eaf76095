"""The CUDA device's pool and its limits, on a fake CuPy and RMM. `test_rapids.py` has the real ones."""

import pytest

from gpubench.learners import LEARNERS
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.backends.cuda_memory import keeping_chosen_allocator
from gpubench.solvers.stack import Shape
from tests.cuda import fakes
from tests.support import continuous, problem, solve

Cuda = pytest.importorskip("gpubench.solvers.backends.cuda", exc_type=ImportError).Cuda


@pytest.fixture
def gpu(monkeypatch):
    return fakes.FakeGpu(monkeypatch)


def test_without_rapids_cupy_keeps_its_own_pool(gpu):
    assert Cuda().free_bytes() == 1030
    assert type(gpu.resource) is fakes.CudaMemoryResource


def test_after_cudf_is_imported_both_libraries_share_the_drivers_pool(gpu):
    gpu.import_cudf()
    device = Cuda()
    assert (gpu.resource.handle, gpu.idle_in_cupy) == (fakes.POOL, 0)
    assert gpu.driver_pool["threshold"] > 10**15
    assert device.free_bytes() == 1200


def test_a_pool_that_the_user_chose_stays_and_is_counted(gpu):
    gpu.import_cudf()
    gpu.resource = chosen = fakes.PoolMemoryResource()
    assert Cuda().free_bytes() == 1500
    assert gpu.resource is chosen


@pytest.mark.parametrize("chosen", [True, False])
def test_importing_rapids_replaces_only_the_default_allocator(gpu, chosen):
    gpu.allocator = own = object() if chosen else gpu.allocator
    with keeping_chosen_allocator(gpu.cupy):
        gpu.import_cudf()
    assert gpu.allocator is (own if chosen else gpu.rmm_allocator)


def test_idle_memory_is_given_back(gpu):
    Cuda().release_memory()
    assert (gpu.idle_in_cupy, gpu.driver_pool["reserved"]) == (0, 60)


@pytest.mark.parametrize(
    ("error", "halves"),
    [
        (MemoryError(), True),
        (RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"), True),
        (RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: out of memory"), True),
        (RuntimeError("CUDA_ERROR_ILLEGAL_ADDRESS"), False),
    ],
)
def test_a_batch_is_halved_whichever_library_runs_out(monkeypatch, error, halves):
    fit, released, problems = LEARNERS["knn"].solve, [], [problem("knn", *continuous())] * 2

    def only_alone(own):
        if len(own) > 1:
            raise error
        return fit(own)

    monkeypatch.setattr(LEARNERS["knn"], "solve", only_alone)
    monkeypatch.setattr(Cpu, "release_memory", lambda self: released.append(True))
    if halves:
        assert all(scores.values.any() for scores in solve("knn", *problems))
        assert released
    else:
        with pytest.raises(RuntimeError, match="ILLEGAL"):
            solve("knn", *problems)


def test_the_estimate_leaves_room_to_sort_a_tile():
    """CuPy needs 48 bytes for each element that it sorts."""
    numbers = Shape(n_rows=100_000, n_train=70_000, n_features=200, is_genotypes=False)
    assert Cuda.tile <= 2**23
    assert LEARNERS["tree"].memory(numbers, 1).working >= 48 * Cuda.tile


def test_a_card_with_slow_float64_waits_longer_before_admm(monkeypatch):
    def patience(float64_slowness):
        fakes.FakeGpu(monkeypatch, float64_slowness)
        return Cuda().smo_patience

    assert patience(64) == 32 * patience(2)
