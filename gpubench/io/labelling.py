"""Labels, groups and parts for a matrix."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError, MissingColumnError
from gpubench._utils.wording import choices, counted, listed
from gpubench.io.classes import carriers, carriers_like
from gpubench.io.contents import Contents, as_text, noting
from gpubench.io.dataset import Dataset, task_name
from gpubench.io.files import suffix_of
from gpubench.io.formats.dispatch import has_sheets, read_table
from gpubench.io.formats.memory import as_word, to_host
from gpubench.io.joining import join_table, join_values
from gpubench.io.label_column import Column, Labels
from gpubench.io.label_copies import refuse_copy_of_labels, without_labels_in_other_words
from gpubench.io.label_kinds import labels_like, read_labels
from gpubench.io.names import find, label_key, plain
from gpubench.io.pedigree import parents_in
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS
from gpubench.io.tables.table import Table

IS_TEST = {"train": False, "training": False, "test": True, "testing": True}


class Facts:
    """The columns about samples: those of the labels file, then the data's own."""

    def __init__(self, origin: object, contents: Contents, source: Source) -> None:
        self.notes: list[str] = []
        self._samples, self._decimal_comma = contents.data.samples, {origin: contents.decimal_comma}
        self._frames: list[tuple[object, pd.DataFrame, list[str]]] = [(origin, contents.facts, list(contents.facts))]
        if source.labels is not None:
            table = _labels_table(source.labels, source)
            joined, self.notes = join_table(table, contents, source)
            self._frames.insert(0, (source.labels, joined, table.names))
            self._decimal_comma[source.labels] = table.decimal_comma

    def parents(self) -> NDArray[np.str_] | None:
        return next((own for _, frame, _ in self._frames if (own := parents_in(frame)) is not None), None)

    def column(self, name: str, option: str) -> Column:
        for origin, frame, names in self._frames:
            if (index := find(name, list(frame))) is not None:
                where, words = f"Column {name!r} of {origin}", frame.iloc[:, index].tolist()
                return Column(where, words, self._samples, _is_plinks(origin, names), self._decimal_comma[origin])
        origin, _, names = self._frames[0]
        remedy = "" if len(self._frames) > 1 else " Or name a file that has it with --labels."
        raise MissingColumnError(f"{origin} has no column {name!r} for {option}. {choices(name, names)}{remedy}")


def _labels_table(path: Path, source: Source) -> Table:
    return read_table(path, source.sample_columns[:1], None if has_sheets(source.data) else source.sheet)


def ids_with_labels(source: Source, labels: Any) -> set[str]:
    """All that may be a sample's id in the labels file, or in a Series of labels."""
    if source.labels is None:
        return set(map(as_word, labels.index)) if isinstance(labels := to_host(labels), pd.Series) else set()
    table = _labels_table(source.labels, source)
    return {word for column in range(min(len(table.names), 3)) for word in table.column(column)}


def _is_plinks(origin: object, columns: list[str]) -> bool:
    """Whether a file shows that it follows PLINK's conventions: by its suffix, or by its columns of ids."""
    suffix = suffix_of(Path(str(origin)))
    return suffix in (".psam", ".pgen", ".pvar") or "#IID" in columns or {"fid", "iid"} <= set(map(plain, columns))


def label(
    origin: object, contents: Contents, source: Source, facts: Facts, labels: Any, groups: Any = None
) -> tuple[Dataset, NDArray[np.bool_]]:
    """All samples with labels, groups and parts set; and which of them have a label. `source` names one at most."""
    data, classes = contents.data, _labels(origin, contents, source, labels, facts)
    data = replace(data, labels=classes.values, classes=classes.classes, carried=classes.carried or data.carried)
    if source.carriers_of is not None:
        data = data.take_features(np.char.partition(data.features, "#")[:, 0] != source.carriers_of.partition("#")[0])
    if contents.data.labels is None:
        data = without_labels_in_other_words(data, classes.is_labelled, source)
    if source.carriers_of is None and source.kind is None and contents.data.labels is None:
        refuse_copy_of_labels(origin, data, classes.is_labelled)
    if (parents := facts.parents()) is not None:
        data = replace(data, parents=parents)
    if source.group is not None:
        data = replace(data, groups=_groups(facts.column(source.group, "--group"), classes.is_labelled))
    if groups is not None:
        column = Column("group", join_values(groups, contents, "groups")[0], data.samples)
        data = replace(data, groups=_groups(column, classes.is_labelled))
    if source.split_by is not None:
        data = replace(data, is_test=_parts(facts.column(source.split_by, "--split-by"), classes.is_labelled))
    return noting(data, *facts.notes, *classes.notes), classes.is_labelled


def label_like(
    origin: object, contents: Contents, source: Source, labels: Any, names: tuple[str, ...], carried: tuple[str, ...]
) -> tuple[Dataset, NDArray[np.bool_]]:
    """As `label`, in the classes of a study."""
    if labels is not None:
        classes = labels_like(Column("labels", join_values(labels, contents)[0], contents.data.samples), source, names)
    elif source.carriers_of is not None:
        classes = carriers_like(*_variant(origin, contents.data, source.carriers_of), carried)
    elif len(source.label_columns) > 1:
        raise InputError("A model predicts one column of labels: name one with --label.")
    elif source.label is not None:
        classes = labels_like(Facts(origin, contents, source).column(source.label_columns[0], "--label"), source, names)
    else:
        raise InputError(
            f"No labels were named for {origin}. Give them with --test-labels, or test_labels= from Python."
        )
    return replace(contents.data, labels=classes.values, classes=names), classes.is_labelled


def _labels(origin: object, contents: Contents, source: Source, labels: Any, facts: Facts) -> Labels:
    data = contents.data
    if labels is not None:
        if source.label is not None or source.carriers_of is not None:
            raise InputError("Labels were passed, and label or carriers_of names others. Keep one of them.")
        words, notes = join_values(labels, contents)
        classes = read_labels(Column("labels", words, data.samples), source)
        return replace(classes, notes=(*notes, *classes.notes))
    if source.carriers_of is not None:
        return carriers(f"{source.carriers_of!r} in {origin}", *_variant(origin, data, source.carriers_of))
    if source.label is not None:
        return read_labels(facts.column(source.label_columns[0], "--label"), source)
    if data.labels is None:
        offer = f" Its columns about samples are {listed(contents.facts, most=8)}." if contents.facts.size else ""
        raise InputError(
            f"No labels were named for {origin}. Add --label COLUMN, with --labels FILE if the column is in another "
            f"file, or --carriers-of VARIANT.{offer}"
        )
    saved = np.array(data.classes)[data.labels.astype(int)] if data.classes else data.labels
    kept = {"positive": data.classes[1]} if len(data.classes) == 2 else {"task": task_name(data.labels)}
    source = source if source.positive else source.model_copy(update=kept)
    return read_labels(Column(str(origin), list(map(str, saved.tolist())), data.samples), source)


def _variant(origin: object, data: Dataset, variant: str) -> tuple[NDArray[np.float64], list[str] | None]:
    """Its calls, with NaN for a gap, and its alleles."""
    features = data.features.tolist()
    if variant not in features:
        turned = " It is a row there: add --samples-in columns." if variant in data.samples else ""
        raise InputError(f"{origin} has no variant {variant!r}.{turned or ' ' + choices(variant, features)}")
    column = data.take_features(np.array([features.index(variant)]))
    calls = column.with_nan()[:, 0]
    if data.ploidy != 2 or (column.alleles is None and not np.isin(calls[~np.isnan(calls)], (0, 1, 2)).all()):
        raise InputError(f"{variant!r} in {origin} is not genotypes of 0, 1 and 2, so it has no carriers. Use --label.")
    alleles = None if column.alleles is None else column.alleles[0].tolist()
    return np.rint(calls), alleles


def _groups(column: Column, needed: NDArray[np.bool_]) -> NDArray[np.str_]:
    lacking = needed & np.array([word.casefold() in GAP_WORDS for word in column.words])
    if lacking.any():
        raise InputError(f"{column.where} has no group for {listed(column.samples[lacking])}. Give each sample one.")
    first_spelling: dict[str, str] = {}
    return as_text([first_spelling.setdefault(word.casefold(), word) for word in column.words])


def _parts(column: Column, needed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    keys = [label_key(word) for word in column.words]
    for row in np.flatnonzero(needed & ~np.isin(keys, list(IS_TEST)))[:1]:
        raise InputError(f"{column.holding(row)}. Write train or test.")
    is_test = np.array([IS_TEST.get(key, False) for key in keys])
    if len(set(is_test[needed].tolist())) < 2:
        raise InputError(f"{column.where} puts every labelled sample in one part. Mark some train and some test.")
    return is_test


def drop_unlabelled(data: Dataset, is_labelled: NDArray[np.bool_]) -> Dataset:
    if is_labelled.all():
        return data
    dropped = data.samples[~is_labelled]
    note = f"Dropped {counted(len(dropped), 'sample')} with no label ({listed(dropped, most=3)})."
    return noting(data.take_samples(is_labelled), note)
