"""Frames and arrays that are already in memory."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io.contents import Contents
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.names import require_unique, tidy
from gpubench.io.source import Source
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import read_features
from gpubench.io.tables.table import BLOCK_CELLS, Encoder, Table


def to_host(data: Any) -> Any:
    """A CuPy array as NumPy's, and a cuDF or Arrow object as pandas'."""
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    return data.get() if hasattr(data, "__cuda_array_interface__") else data


def as_array(data: Any) -> NDArray[Any]:
    """Nested lists, a masked array or a sparse matrix as a plain array."""
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(np.float64), np.nan)
    try:
        return data.toarray() if hasattr(data, "toarray") else np.asarray(data)
    except ValueError:
        raise InputError("The data's rows differ in length. Pass a matrix of samples by features.") from None


def as_word(value: Any) -> str:
    """A value as a text file would hold it. An id of 7 is `7`, even if a spreadsheet stores 7.0."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def counts_rows(index: pd.Index) -> bool:
    """Whether an index is pandas' default, or several of those end to end."""
    is_counter = index.name is None and index.dtype.kind in "iu"
    return is_counter and (index.has_duplicates or index.equals(pd.RangeIndex(len(index))))


def ids_in(origin: str, index: pd.Index) -> list[str]:
    ids = _joined(index)
    require_unique(f"The index of {origin}", ids, "sample id", ", as reset_index(drop=True) does")
    return ids


def _joined(index: pd.Index) -> list[str]:
    return ["_".join(map(as_word, own)) if isinstance(own, tuple) else tidy(as_word(own)) for own in index]


def table_from_frame(origin: object, frame: pd.DataFrame, with_index: bool) -> Table:
    check_size(origin, len(frame), frame.shape[1], MAX_CELLS)
    if not frame.size:
        raise InputError(f"{origin} has {len(frame)} rows and {frame.shape[1]} columns. Pass a table with data.")
    encoder = Encoder()
    by_type = frame.dtypes.groupby(pd.factorize(frame.dtypes)[0]).indices
    parts = [_encode(encoder, _cells_of(frame.iloc[:, columns])) for columns in by_type.values()]
    names = [tidy(name) for name in frame.columns]
    codes = np.hstack(parts)[:, np.argsort(np.concatenate(list(by_type.values())))]
    row_names = []
    if with_index:
        index = pd.Index(_joined(frame.index)) if frame.index.nlevels > 1 and None in frame.index.names else frame.index
        row_names = ["" if name is None or tidy(name) in names else tidy(name) for name in index.names]
        codes = np.hstack([_encode(encoder, index.to_frame().to_numpy(dtype=object)), codes])
    categories = tuple(name for name, dtype in zip(names, frame.dtypes, strict=True) if dtype.name == "category")
    return replace(_table(origin, row_names + names, codes, encoder, len(row_names)), categories=categories)


def _table(origin: object, names: list[str], codes: NDArray[Any], encoder: Encoder, index_columns: int = 0) -> Table:
    places = range(1, len(codes) + 1)
    return Table(str(origin), names, codes, encoder.words(), places, index_columns, fractions=encoder.fractions())


def _cells_of(frame: pd.DataFrame) -> NDArray[Any]:
    """The cells of columns that share one type."""
    dtype = frame.dtypes.iloc[0]
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return frame.to_numpy()
    if dtype.kind in "bf" or (dtype.kind in "iu" and dtype.itemsize < 8):
        return frame.to_numpy(dtype=np.float32 if dtype.itemsize < 4 else np.float64, na_value=np.nan)
    return frame.to_numpy(dtype=object)


def _encode(encoder: Encoder, array: NDArray[Any]) -> NDArray[Any]:
    step = max(1, BLOCK_CELLS // array.shape[1])
    blocks = [encoder.encode(_as_cells(array[start : start + step].ravel())) for start in range(0, len(array), step)]
    return np.concatenate(blocks).reshape(array.shape)


def _as_cells(values: NDArray[Any]) -> pa.Array:
    if values.dtype.kind in "biu":
        return pa.array(values.astype(np.uint64 if values.dtype.kind == "u" else np.int64))
    if values.dtype.kind == "f":
        return pa.array(values.astype(np.float64), from_pandas=True)
    return pa.array([as_word(value) for value in values.tolist()], pa.large_string())


def read_array(origin: object, array: Any, source: Source, samples: Any = None, features: Any = None) -> Contents:
    """A matrix in which every column is a feature. Its samples and features are numbered unless named."""
    if array.ndim != 2 or not array.size:
        raise InputError(f"{origin} has the shape {array.shape}. Pass a matrix of samples by features.")
    array = array.T if source.samples_in == "columns" else array
    check_size(origin, array.shape[0], array.shape[1], MAX_CELLS)
    ids = _names_of(origin, samples, len(array), "sample id", prefix="")
    names = _names_of(origin, features, array.shape[1], "feature name", prefix="column")
    encoder = Encoder()
    cells = Cells(_table(origin, names, _encode(encoder, array), encoder), source.gap, source.codes)
    values, alleles, ploidy = read_features(cells, np.arange(len(names)), source)
    return Contents.of(ids, names, values, alleles, numbered=samples is None).with_data(ploidy=ploidy)


def _names_of(origin: object, given: Any, count: int, what: str, prefix: str) -> list[str]:
    if given is None:
        return [f"{prefix}{i + 1}" for i in range(count)]
    names = [tidy(as_word(name)) for name in np.ravel(given)]
    if len(names) != count:
        raise InputError(f"{origin} has {len(names):,} {what}s where its matrix needs {count:,}. Save it again.")
    require_unique(origin, names, what)
    return names
