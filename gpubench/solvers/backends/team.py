"""The words in which solvers are written.

A team of lanes solves one task. On CUDA a team is a thread block; on the CPU it is one thread, whose loops the
compiler turns into SIMD. A solver shares out a loop with `mine(n)` and orders memory with
`sync`. The definitions here are those for one lane; `cuda_team` replaces them by name.

Every lane must reach each `sync`, `total`, `totals`, `largest`, `count_before` and `sum_before`. The first four are
barriers.
"""

from typing import Any

from numpy import float32, float64, int32, int64, uint64

Array = Any
"""A NumPy or CuPy array, or Numba's view of one."""
Scalar = Any
"""A number whose width Numba tracks."""

WARP = 32
NOTHING = -(2**63)
"""Below every key from `ranked`."""


def lane() -> int:
    return 0


def lanes() -> int:
    return 1


def mine(count: Scalar) -> range:
    """This lane's share of `range(count)`: every `lanes()`-th, from `lane()`."""
    return range(count)


def mine_interleaved(count: Scalar) -> range:
    """As `mine`, for a hot loop of plain assignments. On CUDA a lane takes several turns at once: see `cuda_loops`."""
    return mine(count)


def sync() -> None:
    """Wait for the team, and see all that it wrote."""


def total(value: Scalar) -> Scalar:
    """The sum over the team, in float64."""
    return float64(value)


def totals(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """Four float32 sums over the team, which on CUDA cost little more than one `total`."""
    return float32(total(a)), float32(total(b)), float32(total(c)), float32(total(d))


def largest(key: Scalar) -> Scalar:
    """The team's largest int64."""
    return int64(key)


def count_before(flag: Scalar) -> tuple[Scalar, Scalar]:
    """How many earlier lanes raised `flag`, and how many in all. For teams of one warp."""
    return int64(0), int64(flag)


def sum_before(value: Scalar) -> tuple[Scalar, Scalar]:
    """As `count_before`, for the sum of an int64."""
    return int64(0), int64(value)


def within(place: Scalar, length: Scalar) -> Scalar:
    """Whether a lane has work in the last round of a loop that all lanes must finish. A lone lane always has."""
    return (lanes() == 1) | (place < length)


def add_to(array: Array, place: Scalar, value: Scalar) -> None:
    """Several lanes may add to one place."""
    array[place] += value


def set_bits(array: Array, place: Scalar, bits: Scalar) -> None:
    """Several lanes may set bits of one uint64."""
    array[place] |= bits


def count_bits(word: Scalar) -> Scalar:
    return int(word).bit_count()


def direction(value: Scalar) -> Scalar:
    """-1, 0 or 1, in float32."""
    return float32(value > 0) - float32(value < 0)


def decay(x: Scalar) -> Scalar:
    """exp(-x) for a float32 from 0 up, in arithmetic that vectorises, as a call to `math.exp` does not."""
    halvings = min(x, float32(80)) * float32(1.4426950408889634)
    whole = int32(halvings + float32(0.5))
    t = (float32(whole) - halvings) * float32(0.6931471805599453)
    series = float32(1 / 24) + t * (float32(1 / 120) + t * (float32(1 / 720) + t * float32(1 / 5040)))
    series = float32(1) + t * (float32(1) + t * (float32(1 / 2) + t * (float32(1 / 6) + t * series)))
    return series * int32((127 - whole) << 23).view(float32)


def ranked(value: Scalar, index: Scalar) -> Scalar:
    """An int64 that orders by float32 value, then by lower index. Its maximum is an argmax that vectorises."""
    return (int64(_ordered(float32(value).view(int32))) << 32) | (0x7FFFFFFF - int64(index))


def value_of(key: Scalar) -> Scalar:
    return int32(_ordered(int32(key >> 32))).view(float32)


def index_of(key: Scalar) -> Scalar:
    return 0x7FFFFFFF - (key & 0xFFFFFFFF)


def _ordered(bits: Scalar) -> Scalar:
    """Make a float's bits sort as the float does. Its own inverse."""
    return int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def mix(key: Scalar, step: Scalar) -> Scalar:
    """A new random uint64 from a key and a step, by SplitMix64. Draws have no state, so their order is free."""
    z = uint64(key) + (uint64(step) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


def below(key: Scalar, bound: Scalar) -> Scalar:
    """A random key as an integer in [0, bound)."""
    return int64(((key >> uint64(32)) * uint64(bound)) >> uint64(32))
