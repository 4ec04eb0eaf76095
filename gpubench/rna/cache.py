"""Folds and feature values on disk. SQLite makes each write atomic, and lets processes share the files."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpubench.destination import can_write_in
from gpubench.errors import InputError
from gpubench.rna.folding import vienna

_PACKAGE = Path(__file__).parent
_LOCK_WAIT_SECONDS = 120


class Versions(NamedTuple):
    """Digests of all that decides a fold, and a feature's value."""

    folds: str
    features: str


def current_versions() -> Versions:
    try:
        release = vienna().__version__
    except InputError:
        release = "absent"  # features of the sequence alone still work
    folding, features = _definitions()
    return Versions(_digest(release, folding), _digest(release, folding, features))


@cache
def _definitions() -> tuple[str, str]:
    """Read once, so that an upgrade under a running process does not relabel its results."""
    folding = [_PACKAGE / "folding.py", _PACKAGE / "shuffle.py"]
    features = sorted(_PACKAGE.glob("features/*.py"))
    return _digest(*map(_source, folding)), _digest(*map(_source, features))


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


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
