"""Randomness with no state. A draw is keyed by the seed and its own axes, so no other cell or row can move it."""

import hashlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubench.solvers.team import mix


def key_of(*axes: object) -> int:
    """A uint64 from plain numbers and strings."""
    return int.from_bytes(hashlib.blake2b(repr(axes).encode(), digest_size=8).digest(), "little")


_key_of_name = lru_cache(2**16)(key_of)  # pools share most of their samples


def keys_of(names: NDArray[np.str_]) -> NDArray[np.uint64]:
    return np.array([_key_of_name(name) for name in names.tolist()], "u8")


def uniforms(keys: NDArray[np.uint64], *axes: object) -> NDArray[np.float64]:
    """A number in [0, 1) for each key, whatever the other keys are."""
    return (mix(keys ^ np.uint64(key_of(*axes)), np.zeros(1, "u8")) >> np.uint64(11)) * 2.0**-53


def generator(*axes: object) -> np.random.Generator:
    return np.random.default_rng(key_of(*axes))
