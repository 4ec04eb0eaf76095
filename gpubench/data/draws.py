"""Randomness with no state. A draw is keyed by the seed and its own axes, so no other cell or row can move it."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench.solvers.backends.team import mix

Axis = int | float | str | bytes | tuple[Any, ...]


def keys_of(*axes: Axis | NDArray[Any]) -> NDArray[np.uint64]:
    """A key for each entry of the arrays among `axes`, which are of one length. Other axes are the same for all."""
    count = next((len(axis) for axis in axes if isinstance(axis, np.ndarray)), 1)
    words = [
        map(_spelled, axis.tolist()) if isinstance(axis, np.ndarray) else [_spelled(axis)] * count for axis in axes
    ]
    end = ",)" if len(axes) == 1 else ")"
    texts = (f"({', '.join(own)}{end}".encode(errors="backslashreplace") for own in zip(*words, strict=True))
    return np.frombuffer(b"".join([blake2b(text, digest_size=8).digest() for text in texts]), "<u8").copy()


def key_of(*axes: Axis) -> int:
    return int(keys_of(*axes)[0])


def uniforms(keys: NDArray[np.uint64], draws: NDArray[np.uint64]) -> NDArray[np.float64]:
    """A number in [0, 1) for each of `keys`, whatever the others are: a line of them for each draw's own key."""
    return (mix(keys ^ draws[:, None], np.zeros(1, "u8")) >> np.uint64(11)) * 2.0**-53


@lru_cache(2**16, typed=True)  # pools share most of their samples
def _spelled(axis: Axis) -> str:
    """Every split depends on this spelling, so it must never change. `repr` does, with NumPy and with Unicode."""
    if isinstance(axis, tuple):
        return f"({', '.join(map(_spelled, axis))})"
    if not isinstance(axis, str):
        return f"{axis!s}"
    quote = '"' if "'" in axis and '"' not in axis else "'"
    return quote + axis.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote
