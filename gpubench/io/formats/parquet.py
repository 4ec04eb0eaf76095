"""Parquet tables."""

from pathlib import Path

import pyarrow.parquet as pq

from gpubench.io.files import blaming
from gpubench.io.formats.memory import counts_rows, table_from_frame
from gpubench.io.limits import check_table
from gpubench.io.tables.table import Table


def read_parquet(path: Path, on_gpu: bool = False) -> Table:
    with blaming(path, "Parquet"), pq.ParquetFile(path) as file:
        check_table(path, file.metadata.num_rows, file.metadata.num_columns)
        if on_gpu:
            import cudf

            frame = cudf.read_parquet(path).to_pandas()
        else:
            frame = file.read().to_pandas()
    return table_from_frame(path, frame, with_index=not counts_rows(frame.index))
