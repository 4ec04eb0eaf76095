"""Units: finished cells, saved as they come, from which the folder's tables are made. A name holds its checksum."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpubench._utils.files import atomically
from gpubench.store import checksums
from gpubench.store.folder import RunFolder


def save_unit(folder: RunFolder, unit: pa.Table) -> None:
    """Failures are kept apart, so that they are reported and yet tried again."""
    failed = pc.equal(unit["status"], "failed")
    for kind, rows in (("done", unit.filter(pc.invert(failed))), ("failed", unit.filter(failed))):
        if len(rows):
            options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
            with pa.ipc.new_file(sink := pa.BufferOutputStream(), rows.schema, options=options) as writer:
                writer.write_table(rows)
            content = sink.getvalue()
            with atomically(folder.path / "units" / f"{kind}-{hashlib.sha256(content).hexdigest()}.arrow") as draft:
                draft.write_bytes(content)


def read_unit(path: Path, first_columns: int = 0) -> pa.Table:
    """All its columns, unless only the first few are wanted."""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(range(first_columns)))
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file, options=options).read_all()


def done_stamps(folder: RunFolder, on_others: Callable[[Path], None] = lambda path: None) -> NDArray[np.uint64]:
    """Of the cells that are saved and undamaged. `on_others` gets each failed or damaged unit."""
    stamps = [np.zeros(0, "u8")]
    for path in folder.own_files("units"):
        if path.name == f"done-{checksums.of_file(path)}.arrow":
            stamps.append(read_unit(path, 1)["stamp"].to_numpy())
        else:
            on_others(path)
    return np.concatenate(stamps)


def start_again(folder: RunFolder, say: Callable[[str], None]) -> NDArray[np.uint64]:
    """Clear away failed and damaged units. Returns the stamps of the cells that are done."""

    def clear(path: Path) -> None:
        if path.name.startswith("done-"):
            say(f"{path} is damaged, so its cells are done again.")
        path.unlink()

    return done_stamps(folder, clear)
