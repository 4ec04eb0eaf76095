"""The words of `team` for a CUDA thread block."""

from typing import Any

from numpy import float32, float64, int64, uint32, uint64

from gpubench.solvers.backends.kernel import Function
from gpubench.solvers.backends.team import WARP, Array, Scalar

WHOLE_WARP = 0xFFFFFFFF


def shared_bytes(size: int) -> int:
    """What a launch must give each block for its reductions."""
    return 16 * (size // WARP)


def cuda_team(cuda: Any, size: int) -> dict[str, Function]:
    """For blocks of `size` threads, a whole number of warps. `cuda` is `numba.cuda`."""
    warps = size // WARP

    def lane() -> int:
        return cuda.threadIdx.x

    def lanes() -> int:
        return size

    def mine(count: Scalar) -> range:
        # Unsigned, or every access would first test for a negative index.
        return range(uint64(cuda.threadIdx.x), uint64(count), uint64(size))

    def sync() -> None:
        cuda.syncthreads()

    # Named, since numba-cuda cannot give a lambda the line numbers that a profiler needs.
    def add(a: Scalar, b: Scalar) -> Scalar:
        return a + b

    def larger(a: Scalar, b: Scalar) -> Scalar:
        return max(a, b)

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

    def totals(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
        # Twice a lane hands half of its sums to a partner, which leaves each quarter of a warp one sum to finish.
        upper, odd = cuda.threadIdx.x & 16, cuda.threadIdx.x & 8
        first = (c if upper else a) + cuda.shfl_xor_sync(WHOLE_WARP, a if upper else c, 16)
        second = (d if upper else b) + cuda.shfl_xor_sync(WHOLE_WARP, b if upper else d, 16)
        value = (second if odd else first) + cuda.shfl_xor_sync(WHOLE_WARP, first if odd else second, 8)
        for step in (4, 2, 1):
            value += cuda.shfl_xor_sync(WHOLE_WARP, value, step)
        parts = cuda.shared.array(0, float32)
        if cuda.threadIdx.x & 7 == 0:
            parts[uint32(cuda.threadIdx.x) >> 3] = value
        cuda.syncthreads()
        a, b, c, d = parts[0], parts[1], parts[2], parts[3]
        for at in range(4, 4 * warps, 4):
            a, b, c, d = a + parts[at], b + parts[at + 1], c + parts[at + 2], d + parts[at + 3]
        cuda.syncthreads()
        return a, b, c, d

    def count_before(flag: Scalar) -> tuple[Scalar, Scalar]:
        raised = uint32(cuda.ballot_sync(WHOLE_WARP, flag))
        earlier = uint32((1 << cuda.threadIdx.x) - 1)
        return int64(cuda.popc(uint32(raised & earlier))), int64(cuda.popc(raised))

    def sum_before(value: Scalar) -> tuple[Scalar, Scalar]:
        running = int64(value)
        for step in (1, 2, 4, 8, 16):
            earlier = cuda.shfl_up_sync(WHOLE_WARP, running, step)
            running += earlier if cuda.threadIdx.x >= step else 0
        return running - int64(value), cuda.shfl_sync(WHOLE_WARP, running, WARP - 1)

    def add_to(array: Array, place: Scalar, value: Scalar) -> None:
        cuda.atomic.add(array, place, value)

    def set_bits(array: Array, place: Scalar, bits: Scalar) -> None:
        cuda.atomic.or_(array, place, bits)

    def count_bits(word: Scalar) -> Scalar:
        return int64(cuda.popc(word))

    device_function = cuda.jit(device=True, forceinline=True)
    return {
        "lane": lane,
        "lanes": lanes,
        "mine": mine,
        "sync": sync,
        "total": reduction(device_function(add), float64),
        "totals": totals,
        "largest": reduction(device_function(larger), int64),
        "count_before": count_before,
        "sum_before": sum_before,
        "add_to": add_to,
        "set_bits": set_bits,
        "count_bits": count_bits,
    }
