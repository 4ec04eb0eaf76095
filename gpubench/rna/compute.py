"""From sequences to a table of features: take what the cache has, and share out the rest in chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.rna.alphabet import as_rna
from gpubench.rna.cache import Store, Versions, current_versions
from gpubench.rna.features import DEFINITIONS, FEATURES, columns_of
from gpubench.rna.features.hairpin import Hairpin
from gpubench.rna.folding import Folds

MapChunks = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
OnProgress = Callable[[int, int], object]

CHUNK_NUCLEOTIDES = 1500  # seconds of work with 100 shuffles, which is all that an interruption loses
NOT_COMPUTED = np.inf  # no feature is ever infinite
_EMPTY_ROW = np.full(len(FEATURES), NOT_COMPUTED).tobytes()


class Record(NamedTuple):
    """All that is known of a sequence. It travels to a worker and back, so workers need no cache."""

    sequence: str
    values: bytes  # a float64 for each of FEATURES
    folds: bytes | None


def compute_features(
    sequences: Sequence[str],
    names: Sequence[str] = FEATURES,
    *,
    shuffles: int = 100,
    map_chunks: MapChunks | None = None,
    on_progress: OnProgress | None = None,
) -> NDArray[np.float64]:
    """A row for each sequence and a column for each name, with NaN where a feature is undefined.

    `map_chunks(function, chunks)` yields the results in any order; by default it uses all cores.
    `on_progress(done, total)` counts distinct sequences, starting from those already cached.
    """
    if shuffles < 2:
        raise InputError(f"shuffles must be at least 2, for a z-score to have a spread, but is {shuffles}.")
    columns = columns_of(names)
    sequences = [as_rna(text, f"Sequence {number}") for number, text in enumerate(sequences, start=1)]
    versions = current_versions()
    value_store, fold_store = Store(f"features-{versions.features}-{shuffles}"), Store(f"folds-{versions.folds}")
    rows = dict.fromkeys(sequences, _EMPTY_ROW) | value_store.read(sequences)
    table = _table(rows, sequences, columns)
    missing = list(dict.fromkeys(sequences[row] for row in np.flatnonzero((table == NOT_COMPUTED).any(axis=1))))
    done, report = len(rows) - len(missing), on_progress or (lambda done, total: None)
    report(done, len(rows))
    if not missing:
        return table

    folds = fold_store.read(missing)
    chunks = _chunks([Record(sequence, rows[sequence], folds.get(sequence)) for sequence in missing])
    for records in (map_chunks or map_on_all_cores)(partial(complete_chunk, columns, shuffles, versions), chunks):
        fold_store.write({record.sequence: record.folds for record in records if record.folds})
        completed = {record.sequence: record.values for record in records}
        value_store.write(completed)
        rows |= completed
        done += len(records)
        report(done, len(rows))
    return _table(rows, sequences, columns)


def complete_chunk(columns: list[int], shuffles: int, versions: Versions, chunk: list[Record]) -> list[Record]:
    """Fill in these columns. A record comes back with its folds only if they have grown."""
    if current_versions() != versions:
        raise InputError("A worker has another gpubench or ViennaRNA, or none. Install the same on every machine.")
    return [_complete(record, columns, shuffles) for record in chunk]


def map_on_all_cores(function: Callable[[Any], Any], chunks: list[Any]) -> Iterator[Any]:
    from joblib import Parallel, cpu_count, delayed

    # With no ViennaRNA there is little to compute, and its error is cleaner without a pool to tear down.
    workers = min(len(chunks), cpu_count()) if find_spec("RNA") else 1
    parallel = Parallel(n_jobs=workers, return_as="generator_unordered")
    yield from parallel(delayed(function)(chunk) for chunk in chunks)


def _complete(record: Record, columns: list[int], shuffles: int) -> Record:
    folds = Folds(record.sequence, record.folds)
    hairpin = Hairpin(folds, shuffles)
    values = np.frombuffer(record.values).copy()
    for column in columns:
        if values[column] == NOT_COMPUTED:
            values[column] = DEFINITIONS[FEATURES[column]](hairpin)
    saved = folds.dump() if folds.known else None
    return Record(record.sequence, values.tobytes(), None if saved == record.folds else saved)


def _chunks(records: list[Record]) -> list[list[Record]]:
    ends = accumulate(len(record.sequence) for record in records)
    groups = groupby(zip(ends, records, strict=True), key=lambda placed: placed[0] // CHUNK_NUCLEOTIDES)
    return [[record for _, record in group] for _, group in groups]


def _table(rows: dict[str, bytes], sequences: list[str], columns: list[int]) -> NDArray[np.float64]:
    every_feature = np.frombuffer(b"".join(rows[sequence] for sequence in sequences)).reshape(-1, len(FEATURES))
    return every_feature.take(columns, axis=1)
