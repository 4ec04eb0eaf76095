"""From sequences to a table of features: take what the cache has, and share out the rest in chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.threads import thread_count, using_threads
from gpubench.rna.alphabet import as_rna
from gpubench.rna.cache import Store, Versions, current_versions
from gpubench.rna.features import COMPOSITION, DEFINITIONS, FEATURES, SIGNIFICANCE, columns_of
from gpubench.rna.features.hairpin import Hairpin
from gpubench.rna.folding import Folds, fold_together
from gpubench.solvers.backends import open_device
from gpubench.solvers.backends.device import Device

MapChunks = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
OnProgress = Callable[[int, int], object]
Item = TypeVar("Item")

CHUNK_NUCLEOTIDES = 3000  # with up to 100 shuffles: about a second of work, which is all that an interruption loses
GPU_BATCH_NUCLEOTIDES = 2**23  # shuffles included: enough to fill a GPU several times
NOT_COMPUTED = np.inf  # no feature is ever infinite
_EMPTY_ROW = np.full(len(FEATURES), NOT_COMPUTED).tobytes()


class Record(NamedTuple):
    """All that is known of a sequence. It travels to a worker and back, so workers need no cache."""

    sequence: str
    values: bytes  # a float64 for each of FEATURES
    folds: bytes | None


class Request(NamedTuple):
    columns: list[int]
    shuffles: int
    versions: Versions
    device: str
    threads: int = 1


def compute_features(
    sequences: Sequence[str],
    names: Sequence[str] = FEATURES,
    *,
    shuffles: int = 100,
    device: str = "cpu",
    map_chunks: MapChunks | None = None,
    on_progress: OnProgress | None = None,
) -> NDArray[np.float64]:
    """A row for each sequence and a column for each name, with NaN where a feature is undefined.

    `device` is "cpu" or "cuda", and changes no value.
    `map_chunks(function, chunks)` yields the results in any order; by default it uses all cores.
    `on_progress(done, total)` counts distinct sequences, starting from those already cached.
    """
    if shuffles < 2:
        raise InputError(f"shuffles must be at least 2, for a z-score to have a spread, but is {shuffles}.")
    if device not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu or cuda, but is {device!r}.")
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
    missing.sort(key=len, reverse=True)  # a batch has lengths that are alike, and the last chunks are the quickest
    waiting = [Record(sequence, rows[sequence], folds.get(sequence)) for sequence in missing]
    chunks = _cut(waiting, [len(sequence) * max(shuffles, 100) // 100 for sequence in missing], CHUNK_NUCLEOTIDES)
    request = Request(columns, shuffles, versions, device)
    run = partial(map_chunks, partial(complete_chunk, request)) if map_chunks else partial(_complete_here, request)
    for records in run(chunks):
        fold_store.write({record.sequence: record.folds for record in records if record.folds})
        completed = {record.sequence: record.values for record in records}
        value_store.write(completed)
        rows |= completed
        done += len(records)
        report(done, len(rows))
    return _table(rows, sequences, columns)


def complete_chunk(request: Request, chunk: list[Record]) -> list[Record]:
    """Fill in the columns asked for."""
    if current_versions() != request.versions:
        raise InputError("A worker has another gpubench or ViennaRNA, or none. Install the same on every machine.")
    with using_threads(request.threads):
        return [_complete(request, *own) for own in zip(chunk, _fold(request, chunk), strict=True)]


def _complete_here(request: Request, chunks: list[list[Record]]) -> Iterator[list[Record]]:
    """On all cores. They are processes, since ViennaRNA and the features hold Python's lock."""
    from joblib import Parallel, delayed

    # With no ViennaRNA there is little to compute, and its error is cleaner without a pool to tear down.
    workers = min(len(chunks), thread_count()) if find_spec("RNA") else 1
    complete = partial(complete_chunk, request._replace(device="cpu", threads=thread_count() // workers))
    ready = _folded_on_gpu(_open_gpu(), request, chunks) if request.device == "cuda" else chunks
    yield from Parallel(n_jobs=workers, return_as="generator_unordered")(delayed(complete)(chunk) for chunk in ready)


def _open_gpu() -> Device:
    try:
        return open_device("cuda")
    except (ImportError, OSError, RuntimeError) as error:
        raise InputError(f"CUDA cannot be used: {error}. `gpubench doctor` says why; or take the device cpu.") from None


def _folded_on_gpu(gpu: Device, request: Request, chunks: list[list[Record]]) -> Iterator[list[Record]]:
    """The chunks with their MFE structures. The GPU folds one batch of them while the cores complete the last."""

    def fold_batch(batch: list[list[Record]]) -> list[list[Record]]:
        folds = iter(_fold(request, [record for chunk in batch for record in chunk]))
        return [[record._replace(folds=next(folds).dump()) for record in chunk] for chunk in batch]

    sizes = [(1 + request.shuffles) * sum(len(record.sequence) for record in chunk) for chunk in chunks]
    first, *later = _cut(chunks, sizes, GPU_BATCH_NUCLEOTIDES)
    with ThreadPoolExecutor(1, initializer=gpu.use_in_this_thread) as background:
        folding = background.submit(fold_batch, first)
        for batch in later:
            folded, folding = folding, background.submit(fold_batch, batch)
            yield from folded.result()
        yield from folding.result()


def _fold(request: Request, records: list[Record]) -> list[Folds]:
    """Each one's folds, with the MFE structures that its missing features need."""
    every, wanted = [Folds(record.sequence, record.folds) for record in records], []
    for record, folds in zip(records, every, strict=True):
        names = {FEATURES[column] for column in _missing_columns(request, record)}
        if not names <= COMPOSITION.keys():
            wanted.append((folds, 0 if names.isdisjoint(SIGNIFICANCE) else request.shuffles))
    fold_together(wanted, request.device)
    return every


def _missing_columns(request: Request, record: Record) -> list[int]:
    return list(np.compress(np.frombuffer(record.values)[request.columns] == NOT_COMPUTED, request.columns).tolist())


def _complete(request: Request, record: Record, folds: Folds) -> Record:
    hairpin = Hairpin(folds, request.shuffles)
    values = np.frombuffer(record.values).copy()
    for column in _missing_columns(request, record):
        values[column] = DEFINITIONS[FEATURES[column]](hairpin)
    return Record(record.sequence, values.tobytes(), folds.dump())


def _cut(items: list[Item], sizes: list[int], size: int) -> list[list[Item]]:
    """Runs of neighbours whose sizes add up to about `size`."""
    groups = groupby(zip(accumulate(sizes), items, strict=True), key=lambda placed: placed[0] // size)
    return [[item for _, item in group] for _, group in groups]


def _table(rows: dict[str, bytes], sequences: list[str], columns: list[int]) -> NDArray[np.float64]:
    every_feature = np.frombuffer(b"".join(rows[sequence] for sequence in sequences)).reshape(-1, len(FEATURES))
    return every_feature.take(columns, axis=1)
