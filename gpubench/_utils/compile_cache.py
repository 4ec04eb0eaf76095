"""Numba's disk cache, made optional: with nowhere to write, or a damaged entry, code is compiled afresh."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit


def cached_njit(function: Callable[..., Any]) -> Any:
    """Compile for the CPU, to run while other threads do."""
    return with_disk_cache(njit(nogil=True)(function))


def with_disk_cache(dispatcher: Any) -> Any:
    with suppress(RuntimeError):  # neither the install nor the home folder can be written, as on many clusters
        dispatcher.enable_caching()
        dispatcher._cache = _Forgiving(dispatcher._cache)
    return dispatcher


def is_missing_from_disk(dispatcher: Any) -> bool:
    """Whether there is a cache, and it holds this function for no types yet."""
    folder, module = dispatcher.stats.cache_path, dispatcher.__module__.rpartition(".")[2]
    return bool(folder) and not any(Path(folder).glob(f"{module}.{dispatcher.__qualname__}-*.nbi"))


class _Forgiving:
    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *key: Any) -> Any:
        try:
            return self._cache.load_overload(*key)
        except Exception:  # a pickle that was cut short can raise almost anything
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            self._cache.save_overload(*entry)
