"""From settings to a `Dataset`."""

from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError, MissingColumnError
from gpubench.io.contents import Contents, as_text
from gpubench.io.dataset import Dataset
from gpubench.io.files import require_file, suffix_of, uncompressed
from gpubench.io.formats.declared import contents_of
from gpubench.io.formats.dispatch import main_file, read_file
from gpubench.io.formats.memory import as_array, counts_rows, ids_in, read_array, table_from_frame, to_host
from gpubench.io.labelling import Facts, drop_unlabelled, ids_with_labels, label, label_like
from gpubench.io.selection import Selection
from gpubench.io.source import Source, source_from

CALLS_AT_ONCE = 2**25


def read(source: Source, data: Any = None, *, on_gpu: bool = False) -> Dataset:
    """The matrix of `source.data`, or of `data`. It needs no labels. With `on_gpu`, cuDF reads a Parquet file."""
    with _within_memory(source):
        contents = _contents(source, data, on_gpu)
        return _finished(contents.data, contents, source)


def read_labelled(source: Source, data: Any = None, labels: Any = None, groups: Any = None) -> Dataset:
    """The samples that have a label, with their groups and parts if `source` asks for them.

    Where `source.data` is None, `data` is a NumPy or CuPy array, a pandas or cuDF frame, or a `Dataset`.
    `labels` and `groups` are each an array, list or Series, in place of a column.
    """
    first, *others = read_each_label(source, data, labels, groups).values()
    if others:
        raise InputError("Name one column of labels here.")
    return first


def read_each_label(source: Source, data: Any, labels: Any, groups: Any) -> dict[str, Dataset]:
    """As `read_labelled`, under the name of each column of labels. The data is read once.

    Commas separate columns, unless the whole text is one's name. `labels` may be a frame of several.
    """
    if isinstance(source.label, str) and "," in source.label:
        columns = tuple(name.strip() for name in source.label.split(",") if name.strip())
        try:
            return _each_label(source_from(**source.model_dump() | {"label": columns}), data, labels, groups)
        except MissingColumnError:
            with suppress(MissingColumnError):
                return _each_label(source, data, labels, groups)
            raise
    return _each_label(source, data, labels, groups)


def _each_label(source: Source, data: Any, labels: Any, groups: Any) -> dict[str, Dataset]:
    with _within_memory(source):
        contents = _contents_for(_without_column_of(groups, data, source), data, labels)
        facts, groups = Facts(_origin(source), contents, source), _in_line(groups, data, contents)
        if isinstance(frame := to_host(labels), pd.DataFrame) and frame.shape[1] > 1 and not source.label:
            each = {str(name): (source, own) for name, own in frame.items()}
        else:
            each = {name: (source.model_copy(update={"label": name}), labels) for name in source.label_columns}
        if len(each) > 1:  # so that any imputing is done once
            contents = replace(contents, data=_finished(contents.data, contents, source))
        found = {}
        for name, (own, values) in (each or {"": (source, labels)}).items():
            table, is_labelled = label(_origin(source), contents, own, facts, _in_line(values, data, contents), groups)
            found[name] = drop_unlabelled(table if len(each) > 1 else _finished(table, contents, source), is_labelled)
        return found


def read_like(
    source: Source, data: Any, labels: Any, classes: tuple[str, ...], carried: tuple[str, ...] = ()
) -> tuple[Dataset, NDArray[np.bool_]]:
    """All the samples, labelled in a study's classes; and which of them have a label."""
    with _within_memory(source):
        contents = _contents_for(source, data, labels)
        labelled, is_labelled = label_like(
            _origin(source), contents, source, _in_line(labels, data, contents), classes, carried
        )
        return _finished(labelled, contents, source), is_labelled


def read_in_blocks(source: Source, data: Any = None) -> Iterator[Dataset]:
    """As `read`, but a large .bed file comes some samples at a time."""
    path = source.data and main_file(source.data)
    if (
        not path
        or suffix_of(path) != ".bed"
        or source.impute == "beagle"
        or source.dosages
        or source.sheet
        or source.samples
    ):
        yield read(source, data)
        return
    from gpubench.io.formats.bed import bed_blocks

    require_file(path)
    for contents in bed_blocks(path, selection := Selection(source, _origin(source)), CALLS_AT_ONCE):
        contents = selection.account_for(contents.with_data(name=path.stem))
        yield _finished(contents.data, contents, source)


def _contents_for(source: Source, data: Any, labels: Any) -> Contents:
    contents = _contents(_without_column_of(labels, data, source), data, label_ids=ids_with_labels(source, labels))
    return _with_ids_of(to_host(labels), data, contents)


def _origin(source: Source) -> str:
    return "the data" if source.data is None else str(source.data)


@contextmanager
def _within_memory(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(
            f"There is too little memory to read {_origin(source)}. From a PLINK or VCF file, choose a part with "
            "--chromosome, --region, --variants or --samples."
        ) from None


def _without_column_of(labels: Any, data: Any, source: Source) -> Source:
    """`labels=frame["albino"]` must not leave that column among the features."""
    names = getattr(labels, "columns", [getattr(labels, "name", None)])
    shared = [name for name in names if isinstance(name, str) and name in getattr(data, "columns", ())]
    return source.model_copy(update={"ignore": (*source.ignore, *shared)})


def _with_ids_of(labels: Any, data: Any, contents: Contents) -> Contents:
    """Data with no ids of its own takes those of a Series of labels."""
    needs_ids = contents.numbered and not hasattr(data, "columns")
    if needs_ids and isinstance(labels, pd.Series | pd.DataFrame) and len(labels) == len(contents.data.samples):
        return contents.with_data(samples=as_text(ids_in("labels", labels.index)))
    return contents


def _in_line(labels: Any, data: Any, contents: Contents) -> Any:
    """A Series that shares a frame's index goes by that index, even where the sample ids come from a column."""
    labels, index = to_host(labels), to_host(getattr(data, "index", None))
    if not (isinstance(labels, pd.Series | pd.DataFrame) and isinstance(index, pd.Index)):
        return labels
    if len(index) == len(contents.data.samples) and labels.index.equals(index):
        return labels.to_numpy()
    same_rows = len(index) == len(contents.data.samples) and labels.index.is_unique and index.isin(labels.index).all()
    return labels.reindex(index).to_numpy() if same_rows else labels


def _contents(source: Source, data: Any, on_gpu: bool = False, label_ids: Set[str] = frozenset()) -> Contents:
    if (source.data is None) == (data is None):
        raise InputError("Give the data once: either name a file or pass a table.")
    selection = Selection(source, _origin(source), label_ids)
    if source.data is None:
        contents = selection.cut(_from_memory(data, source, label_ids))
    else:
        path = main_file(source.data)
        contents = read_file(path, selection, on_gpu)
        if suffix_of(path) != ".dataset":
            contents = replace(contents, data=replace(contents.data, name=uncompressed(path).stem))
    return selection.account_for(contents)


def _from_memory(data: Any, source: Source, label_ids: Set[str]) -> Contents:
    if isinstance(data, Dataset):
        return Contents(data)
    alleles = getattr(data, "attrs", {}).get("alleles", {})
    data = to_host(data)
    if not isinstance(data, pd.DataFrame):
        return read_array(_origin(source), as_array(data), source)
    by_default = counts_rows(data.index)
    table = table_from_frame(_origin(source), data, with_index=not (by_default and source.samples_in == "columns"))
    contents = contents_of(table, source, label_ids).with_alleles(alleles)
    if contents.numbered:  # no column of the index is enough alone
        contents = contents.with_data(samples=as_text(ids_in(_origin(source), data.index)))
    return replace(contents, numbered=by_default and contents.data.samples.tolist() == list(map(str, data.index)))


def _finished(data: Dataset, contents: Contents, source: Source) -> Dataset:
    if not data.values.size:
        what = "features" if len(data.samples) else "samples"
        raise InputError(
            f"{_origin(source)} has no {what} to read. Check the file, and the options that choose from it."
        )
    if source.impute == "beagle":
        from gpubench.io.beagle import impute_with_beagle

        data = impute_with_beagle(_origin(source), data, contents.loci, source.min_call_rate)
    if source.kind == "continuous" and data.is_genotypes:
        data = replace(data, values=data.with_nan())
    if contents.loci is not None:
        loci = contents.loci.reindex(data.features)
        data = replace(
            data,
            chromosomes=as_text(loci["chromosome"].fillna("")),
            positions=loci["position"].fillna(0).to_numpy("i8"),
        )
    return replace(data, values=np.ascontiguousarray(data.values))
