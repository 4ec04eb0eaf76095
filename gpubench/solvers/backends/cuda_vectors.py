"""The words of `vectors` for a team of one CUDA warp. Each thread holds one column of one way."""

from typing import Any

from numpy import float32, float64, int32, int64, uint32, uint64

from gpubench.solvers.backends.cuda_team import WHOLE_WARP
from gpubench.solvers.backends.team import WARP, Array, Scalar
from gpubench.solvers.backends.vectors import WIDTH


def cuda_vectors(cuda: Any) -> dict[str, Any]:
    """`cuda` is `numba.cuda`."""

    def way() -> Scalar:
        return int64(cuda.threadIdx.x >> 3)

    def ways() -> int:
        return WARP // WIDTH

    def columns() -> Scalar:
        return int32(cuda.threadIdx.x & (WIDTH - 1))

    def spread(value: Scalar) -> Scalar:
        return value

    # Places are unsigned, or every access would first test for a negative index.
    def load(array: Array, line: Scalar) -> Scalar:
        return array[uint64(WIDTH * int64(line) + (cuda.threadIdx.x & (WIDTH - 1)))]

    def store(array: Array, line: Scalar, value: Scalar) -> None:
        array[uint64(WIDTH * int64(line) + (cuda.threadIdx.x & (WIDTH - 1)))] = value

    def gather(array: Array, place: Scalar) -> Scalar:
        return array[uint32(place)]

    def gather_across(array: Array, line: Scalar, place: Scalar) -> Scalar:
        return array[uint32(line), uint64(place)]

    def scatter(array: Array, place: Scalar, value: Scalar) -> None:
        array[uint32(place)] = value

    def select(condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar:
        return then if condition else otherwise

    def top(value: Scalar) -> Scalar:
        for step in (16, 8, 4, 2, 1):
            value = max(value, cuda.shfl_xor_sync(WHOLE_WARP, value, step))
        return value

    def sum_over_ways(value: Scalar) -> tuple[Scalar, Scalar]:
        own = int32(value)
        neighbour = cuda.shfl_xor_sync(WHOLE_WARP, own, WIDTH)
        pair = int32(own + neighbour)
        other_pair = cuda.shfl_xor_sync(WHOLE_WARP, pair, 2 * WIDTH)
        so_far = (pair if cuda.threadIdx.x & WIDTH else own) + (other_pair if cuda.threadIdx.x & 2 * WIDTH else 0)
        return int32(so_far), int32(pair + other_pair)

    own = (way, ways, columns, spread, load, store, gather, gather_across, scatter, select, top, sum_over_ways)
    built_in = {"lower": min, "higher": max, "as_int32": int32, "as_float32": float32, "as_float64": float64}
    return {word.__name__: word for word in own} | built_in
