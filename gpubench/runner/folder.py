"""The run folder: who may write to it, its record, and its units."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from gpubench.destination import PARTIAL, atomically, write_text
from gpubench.errors import InputError

FORMAT = 1
LOCK = ".lock"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def record(self) -> dict[str, Any] | None:
        """What `run.json` holds, or None where the folder is absent or empty."""
        if not self.path.exists():
            return None
        if self.path.is_dir() and all(f.name == LOCK or f.name.endswith(PARTIAL) for f in self.path.iterdir()):
            return None
        try:
            record = json.loads((self.path / "run.json").read_text("utf-8"))
            written = record["gpubench_format"]
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} exists and is not a run folder. Name a run folder, or a new one.") from None
        if written != FORMAT:
            raise InputError(f"{self.path} was written by a later gpubench. Upgrade to open it.")
        return record

    def write_record(self, record: dict[str, Any]) -> None:
        write_text(self.path / "run.json", json.dumps({"gpubench_format": FORMAT, **record}, indent=2) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when a process dies, however it does."""
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it to end, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}. Choose another --out.") from None
        try:
            yield
        finally:
            lock.release()

    def save_unit(self, unit: pa.Table) -> None:
        """Failures are kept apart, so that they are reported and yet tried again."""
        failed = pc.equal(unit["status"], "failed")
        for kind, rows in (("done", unit.filter(pc.invert(failed))), ("failed", unit.filter(failed))):
            if len(rows):
                with atomically(self.path / "units" / f"{kind}-{uuid.uuid4().hex}.parquet") as partial:
                    pq.write_table(rows, partial, compression="zstd", write_statistics=False)

    def units(self) -> list[Path]:
        return sorted((self.path / "units").glob("*.parquet"))

    def start_again(self) -> set[int]:
        """Clear away failures and whatever is broken. Returns the stamps of the cells that are done."""
        done: set[int] = set()
        for partial in self.path.glob(f"**/.*{PARTIAL}"):
            partial.unlink()
        for path in self.units():
            if stamps := _done_in(path):
                done.update(stamps)
            else:
                path.unlink()
        return done

    def done(self) -> set[int]:
        return {stamp for path in self.units() for stamp in _done_in(path)}


def read_unit(path: Path, columns: list[str]) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def _done_in(path: Path) -> list[int]:
    try:
        return read_unit(path, ["stamp"])["stamp"].to_pylist() if path.name.startswith("done-") else []
    except pa.ArrowInvalid:  # cut short by a copy, say
        return []
