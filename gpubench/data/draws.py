"""Randomness with no state. A draw is keyed by the seed and its own axes, so no other cell or row can move it."""

from collections.abc import Iterator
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
    words = [_all_spelled(axis) if isinstance(axis, np.ndarray) else [_spelled(axis)] * count for axis in axes]
    texts = map(", ".join, zip(*words, strict=True)) if len(axes) > 1 else map("{},".format, *words)
    return np.frombuffer(b"".join(map(_digest, texts)), "<u8").copy()


def key_of(*axes: Axis) -> int:
    return int(keys_of(*axes)[0])


def keys_of_names(names: NDArray[np.str_]) -> NDArray[np.uint64]:
    """As `keys_of(names)`, but remembered, since pools share most of their samples."""
    return np.fromiter(map(_key_of_name, names.tolist()), "u8", len(names))


@lru_cache(2**16)
def _key_of_name(name: str) -> int:
    return int.from_bytes(_digest(f"{_spelled(name)},"), "little")


def _digest(axes: str) -> bytes:
    return blake2b(f"({axes})".encode(errors="backslashreplace"), digest_size=8).digest()


def uniforms(keys: NDArray[np.uint64], draws: NDArray[np.uint64]) -> NDArray[np.float64]:
    """A number in [0, 1) for each of `keys`, whatever the others are: a line of them for each draw's own key."""
    return (mix(keys ^ draws[:, None], np.zeros(1, "u8")) >> np.uint64(11)) * 2.0**-53


def _all_spelled(axis: NDArray[Any]) -> Iterator[str]:
    values = axis.tolist()
    return map({value: _spelled(value) for value in set(values)}.__getitem__, values)


def _spelled(axis: Axis) -> str:
    """Every split depends on this spelling, so it must never change. `repr` does, with NumPy and with Unicode."""
    if isinstance(axis, tuple):
        return f"({', '.join(map(_spelled, axis))})"
    if not isinstance(axis, str):
        return f"{axis!s}"
    quote = '"' if "'" in axis and '"' not in axis else "'"
    return quote + axis.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote
