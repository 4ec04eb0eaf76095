"""What a solver needs from the hardware, whether that is the CPU or a GPU."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from numpy.typing import NDArray

from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, Array

LARGEST_TILE = 2**23
SORT_BYTES = 48  # for each element that CuPy sorts: keys, places and values, each twice


def no_scratch(slots: int) -> tuple:
    return (slots,)


class Device(Protocol):
    name: str
    xp: Any  # NumPy or CuPy
    smo_patience: int  # SMO steps for each row, past which ADMM is the quicker way
    tile: int  # elements for one call of array code: enough to hide the call, few enough to need little memory

    def launch(self, kernel: Kernel, tasks: int, batch: tuple, scratch: Callable[[int], tuple] = no_scratch) -> Any:
        """Run every task. `scratch(slots)` allocates working memory for that many teams, which is returned."""

    def use_in_this_thread(self) -> None:
        """A new thread would otherwise take the first GPU, whichever the caller chose."""

    def can_compile_ahead(self, kernel: Kernel) -> bool:
        """Whether another process could save this one the work, by filling the disk cache."""

    def share(self, items: int) -> int:
        """How many of a matrix's rows or columns to give each call of `each`."""

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Run array code on independent items. Returns the results in order."""

    def aligned(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Zeros, with the last axis `padded` so that every row starts a cache line."""

    def to_host(self, array: Array) -> NDArray[Any]: ...

    def ample_bytes(self) -> float:
        """A batch of this size gains nothing from a further matrix."""

    def free_bytes(self) -> int: ...

    def release_memory(self) -> None:
        """Let other libraries and processes have what is held but not in use."""


def padded(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], -(-int(shape[-1]) // WARP) * WARP)
