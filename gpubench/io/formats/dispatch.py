"""Which reader a file needs. A file with an unknown suffix is taken for a text table."""

from collections.abc import Sequence
from pathlib import Path

from gpubench.io.contents import Contents
from gpubench.io.files import require_file, suffix_of
from gpubench.io.formats.arrays import read_npy, read_npz
from gpubench.io.formats.delimited import read_delimited
from gpubench.io.formats.stored import read_stored
from gpubench.io.selection import Selection
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.table import Table


def read_file(path: Path, selection: Selection, on_gpu: bool = False) -> Contents:
    require_file(path)
    source = selection.source
    match suffix_of(path):
        case ".bed":
            from gpubench.io.formats.bed import read_bed

            return read_bed(path, selection)
        case ".dataset":
            return selection.cut(read_stored(path))
        case ".npy":
            return selection.cut(read_npy(path, source))
        case ".npz":
            return selection.cut(read_npz(path, source))
    return selection.cut(interpret(read_table(path, source.sample_columns, source.sheet, on_gpu), source))


def read_table(path: Path, expected: Sequence[str] = (), sheet: str | None = None, on_gpu: bool = False) -> Table:
    require_file(path)
    match suffix_of(path):
        case ".parquet" | ".pq":
            from gpubench.io.formats.parquet import read_parquet

            return read_parquet(path, on_gpu)
    return read_delimited(path, expected)
