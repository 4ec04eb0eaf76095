"""Folds and feature values on disk. SQLite makes each write atomic, and lets processes share the files."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from gpubench._utils.errors import InputError
from gpubench._utils.files import can_write_in
from gpubench.rna.vienna import vienna

FOLDS_VERSION = 1
"""Raise it with any change that alters a shuffle or a fold."""
FEATURES_VERSION = 1
"""Raise it with any change that alters a feature's value, or the list of features."""
_LOCK_WAIT_SECONDS = 120


class Versions(NamedTuple):
    """Names for all that decides a fold, and a feature's value."""

    folds: str
    features: str


def current_versions() -> Versions:
    try:
        release = vienna().__version__
    except InputError:
        release = "absent"  # features of the sequence alone still work
    return Versions(folds := f"vienna-{release}-v{FOLDS_VERSION}", f"{folds}.{FEATURES_VERSION}")


class Store:
    """Bytes by sequence, in one file of the cache folder."""

    def __init__(self, name: str) -> None:
        from platformdirs import user_cache_path

        folder = Path(os.environ.get("GPUBENCH_CACHE") or user_cache_path("gpubench"))
        self.path = folder.expanduser() / "hairpins" / f"{name}.sqlite"
        # With a read-only home, as on many clusters, nothing is kept. A folder that the user named must work.
        self._keeps = bool(os.environ.get("GPUBENCH_CACHE")) or can_write_in(self.path.parent)

    def read(self, sequences: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT sequence, value FROM saved WHERE sequence IN (SELECT value FROM json_each(?))"
        with self._transaction() as database:
            return dict(database.execute(query, [json.dumps(list(sequences))]))

    def write(self, values: Mapping[str, bytes]) -> None:
        """A shorter value never replaces a longer, so another process cannot undo folds by knowing fewer."""
        query = (
            "INSERT INTO saved VALUES (?, ?) ON CONFLICT (sequence) "
            "DO UPDATE SET value = excluded.value WHERE length(excluded.value) >= length(value)"
        )
        with self._transaction() as database:
            database.executemany(query, values.items())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._keeps:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            where = self.path if self._keeps else ":memory:"
            with closing(sqlite3.connect(where, timeout=_LOCK_WAIT_SECONDS)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS saved (sequence TEXT PRIMARY KEY, value BLOB NOT NULL)")
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"The cache {self.path} cannot be used: {error}. "
                "Delete it if it is damaged, or set GPUBENCH_CACHE to a writable folder with free space."
            ) from None
