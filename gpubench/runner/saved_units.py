"""Units on disk. A unit's name holds its checksum."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpubench.destination import atomically
from gpubench.runner import checksums
from gpubench.runner.folder import RunFolder

CHECKSUM_LENGTH = 64  # a unit from before there were checksums has a shorter, random name


def save_unit(folder: RunFolder, unit: pa.Table) -> None:
    """Failures are kept apart, so that they are reported and yet tried again."""
    failed = pc.equal(unit["status"], "failed")
    for kind, rows in (("done", unit.filter(pc.invert(failed))), ("failed", unit.filter(failed))):
        if len(rows):
            pq.write_table(rows, sink := pa.BufferOutputStream(), compression="zstd", write_statistics=False)
            content = sink.getvalue()
            with atomically(folder.path / "units" / f"{kind}-{hashlib.sha256(content).hexdigest()}.parquet") as draft:
                draft.write_bytes(content)


def read_unit(path: Path, columns: list[str] | None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def done_stamps(folder: RunFolder) -> set[int]:
    """Of the cells that are saved and undamaged."""
    return {stamp for path in folder.own_files("units") for stamp in _stamps_in(path)}


def start_again(folder: RunFolder, say: Callable[[str], None]) -> set[int]:
    """Clear away failed and damaged units. Returns the stamps of the cells that are done."""
    done: set[int] = set()
    for path in folder.own_files("units"):
        if stamps := _stamps_in(path):
            done.update(stamps)
            continue
        if path.name.startswith("done-"):
            say(f"{path} is damaged, so its cells are done again.")
        path.unlink()
    return done


def _stamps_in(path: Path) -> list[int]:
    kind, checksum = path.stem.split("-")
    if kind != "done":
        return []
    if len(checksum) == CHECKSUM_LENGTH:
        return read_unit(path, ["stamp"])["stamp"].to_pylist() if checksums.of_file(path) == checksum else []
    try:
        (unit := read_unit(path, None)).validate(full=True)
        return unit["stamp"].to_pylist()
    except (pa.ArrowException, OSError, KeyError, ValueError):
        return []
