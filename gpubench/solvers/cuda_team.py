"""The words of `team` for a CUDA thread block."""

from typing import Any

from numpy import float64, int64, uint32

from gpubench.solvers.kernel import Function
from gpubench.solvers.team import WARP, Scalar

WHOLE_WARP = 0xFFFFFFFF


def shared_bytes(size: int) -> int:
    """What a launch must give each block for its reductions."""
    return 8 * (size // WARP)


def cuda_team(cuda: Any, size: int) -> dict[str, Function]:
    """For blocks of `size` threads, a whole number of warps. `cuda` is `numba.cuda`."""
    warps = size // WARP

    def lane() -> int:
        return cuda.threadIdx.x

    def lanes() -> int:
        return size

    def sync() -> None:
        cuda.syncthreads()

    def reduction(combine: Function, dtype: type) -> Function:
        def reduce(part: Scalar) -> Scalar:
            value = dtype(part)
            for step in (16, 8, 4, 2, 1):
                value = combine(value, cuda.shfl_xor_sync(WHOLE_WARP, value, step))
            # Sized at launch: numba-cuda cannot link a fixed shared array that is reached through two callers.
            parts = cuda.shared.array(0, dtype)
            if cuda.threadIdx.x % WARP == 0:
                parts[cuda.threadIdx.x // WARP] = value
            cuda.syncthreads()
            value = parts[0]
            for warp in range(1, warps):
                value = combine(value, parts[warp])
            cuda.syncthreads()
            return value

        return reduce

    def count_before(flag: Scalar) -> tuple[Scalar, Scalar]:
        raised = uint32(cuda.ballot_sync(WHOLE_WARP, flag))
        earlier = uint32((1 << cuda.threadIdx.x) - 1)
        return int64(cuda.popc(uint32(raised & earlier))), int64(cuda.popc(raised))

    def lowest_bit(word: Scalar) -> Scalar:
        return int64(cuda.ffs(word)) - 1

    device_function = cuda.jit(device=True, forceinline=True)
    return {
        "lane": lane,
        "lanes": lanes,
        "sync": sync,
        "total": reduction(device_function(lambda a, b: a + b), float64),
        "largest": reduction(device_function(lambda a, b: max(a, b)), int64),
        "count_before": count_before,
        "lowest_bit": lowest_bit,
    }
