"""What a solver needs from the hardware, and the layout that all solvers share."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from gpubench.solvers.kernel import Kernel
from gpubench.solvers.team import WARP, Array

LARGEST_TILE = 2**23


class Device(Protocol):
    name: str
    xp: Any  # NumPy or CuPy
    smo_patience: int  # SMO steps for each row, past which ADMM is the quicker way
    tile: int  # elements for one call of array code: enough to hide the call, few enough to need little memory

    def launch(self, kernel: Kernel, tasks: int, batch: tuple, scratch: Callable[[int], tuple]) -> None:
        """Run every task. `scratch(slots)` allocates working memory for that many teams."""

    def can_compile_ahead(self, kernel: Kernel) -> bool:
        """Whether another process could save this one the work, by filling the disk cache."""

    def share(self, items: int) -> int:
        """How many of a matrix's rows or columns to give each call of `each`."""

    def each(self, function: Callable[[Any], None], items: Iterable[Any]) -> None:
        """Run array code on independent items."""

    def aligned(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Zeros, with the last axis `padded` so that every row starts a cache line."""

    def to_host(self, array: Array) -> NDArray[Any]: ...

    def ample_bytes(self) -> float:
        """A batch of this size gains nothing from a further matrix."""

    def free_bytes(self) -> int: ...

    def release_memory(self) -> None:
        """Let other libraries and processes have what is held but not in use."""


def padded(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], -(-shape[-1] // WARP) * WARP)


class Problems(NamedTuple):
    """P fits on a stack of matrices. A matrix's training rows come first; padding is never read."""

    matrix: Array  # int32 [P]: its place in the stack
    rows: Array  # int32 [P]: that matrix's training rows
    all_rows: Array  # int32 [P]
    features: Array  # int32 [P]
    sign: Array  # float32 [P, rows]: a row's class weight, negated for the negative class; 0 if it is held out
    asked: Array  # uint32 [P, most asked]: the rows to score
    asked_count: Array  # int32 [P]
    seed: Array  # uint64 [P]
