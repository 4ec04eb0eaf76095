"""Labels, groups and parts for a matrix."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import choices, counted, listed
from gpubench.io.classes import Classes, carriers, carriers_like, classes_like, two_classes
from gpubench.io.contents import Contents, as_text, noting
from gpubench.io.dataset import Dataset
from gpubench.io.files import suffix_of
from gpubench.io.formats.dispatch import has_sheets, read_table
from gpubench.io.formats.memory import as_word, to_host
from gpubench.io.joining import join_table, join_values
from gpubench.io.names import find, label_key, plain
from gpubench.io.pedigree import parents_in
from gpubench.io.source import Source
from gpubench.io.tables.cells import GAP_WORDS
from gpubench.io.tables.table import Table

FEWEST_ROWS_TO_JUDGE = 20
IS_TEST = {"train": False, "training": False, "test": True, "testing": True}


@dataclass(frozen=True)
class Column:
    where: str
    words: list[str]
    from_plink: bool = False


class Facts:
    """The columns about samples: those of the labels file, then the data's own."""

    def __init__(self, origin: object, contents: Contents, source: Source) -> None:
        self.notes: list[str] = []
        self._frames: list[tuple[object, pd.DataFrame, list[str]]] = [(origin, contents.facts, list(contents.facts))]
        if source.labels is not None:
            table = _labels_table(source.labels, source)
            joined, self.notes = join_table(table, contents, source)
            self._frames.insert(0, (source.labels, joined, table.names))

    def parents(self) -> NDArray[np.str_] | None:
        return next((own for _, frame, _ in self._frames if (own := parents_in(frame)) is not None), None)

    def column(self, name: str, option: str) -> Column:
        for origin, frame, names in self._frames:
            if (index := find(name, list(frame))) is not None:
                return Column(f"Column {name!r} of {origin}", frame.iloc[:, index].tolist(), _is_plinks(origin, names))
        origin, _, names = self._frames[0]
        remedy = "" if len(self._frames) > 1 else " Or name a file that has it with --labels."
        raise InputError(f"{origin} has no column {name!r} for {option}. {choices(name, names)}{remedy}")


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
    origin: object, contents: Contents, source: Source, labels: Any, groups: Any = None
) -> tuple[Dataset, NDArray[np.bool_]]:
    """All samples with labels, groups and parts set; and which of them have a label."""
    data, facts = contents.data, Facts(origin, contents, source)
    classes = _classes(origin, contents, source, labels, facts)
    data = replace(data, labels=classes.is_positive, classes=classes.names, carried=classes.carried or data.carried)
    if source.carriers_of is not None:
        data = data.take_features(np.char.partition(data.features, "#")[:, 0] != source.carriers_of.partition("#")[0])
    if contents.data.labels is None:
        data = _without_labels_in_other_words(data, classes.is_labelled, source)
    if source.carriers_of is None and source.kind is None and contents.data.labels is None:
        _refuse_copy_of_labels(origin, data, classes.is_labelled)
    if (parents := facts.parents()) is not None:
        data = replace(data, parents=parents)
    if source.group is not None:
        data = replace(data, groups=_groups(facts.column(source.group, "--group"), data, classes.is_labelled))
    if groups is not None:
        data = replace(
            data, groups=_groups(Column("group", join_values(groups, contents, "groups")[0]), data, classes.is_labelled)
        )
    if source.split_by is not None:
        data = replace(data, is_test=_parts(facts.column(source.split_by, "--split-by"), data, classes.is_labelled))
    return noting(data, *facts.notes, *classes.notes), classes.is_labelled


def label_like(
    origin: object, contents: Contents, source: Source, labels: Any, names: tuple[str, str], carried: tuple[str, ...]
) -> tuple[Dataset, NDArray[np.bool_]]:
    """As `label`, in the classes of a study."""
    if labels is not None:
        classes = classes_like("labels", join_values(labels, contents)[0], source, names)
    elif source.carriers_of is not None:
        classes = carriers_like(*_variant(origin, contents.data, source.carriers_of), carried)
    elif source.label is not None:
        column = Facts(origin, contents, source).column(source.label, "--label")
        classes = classes_like(column.where, column.words, source, names)
    else:
        raise InputError(
            f"No labels were named for {origin}. Give them with --test-labels, or test_labels= from Python."
        )
    return replace(contents.data, labels=classes.is_positive, classes=names), classes.is_labelled


def _classes(origin: object, contents: Contents, source: Source, labels: Any, facts: Facts) -> Classes:
    data = contents.data
    if labels is not None:
        if source.label is not None or source.carriers_of is not None:
            raise InputError("Labels were passed, and label or carriers_of names others. Keep one of them.")
        words, notes = join_values(labels, contents)
        classes = two_classes("labels", words, source, from_plink=False)
        return replace(classes, notes=(*notes, *classes.notes))
    if source.carriers_of is not None:
        return carriers(f"{source.carriers_of!r} in {origin}", *_variant(origin, data, source.carriers_of))
    if source.label is not None:
        column = facts.column(source.label, "--label")
        return two_classes(column.where, column.words, source, column.from_plink)
    if data.labels is None:
        offer = f" Its columns about samples are {listed(contents.facts, most=8)}." if contents.facts.size else ""
        raise InputError(
            f"No labels were named for {origin}. Add --label COLUMN, with --labels FILE if the column is in another "
            f"file, or --carriers-of VARIANT.{offer}"
        )
    names = np.array(data.classes)[data.labels.astype(int)].tolist()
    kept = source.model_copy(update={"positive": source.positive or data.classes[1]})
    return two_classes(str(origin), names, kept, from_plink=False)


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


def _without_labels_in_other_words(data: Dataset, rows: NDArray[np.bool_], source: Source) -> Dataset:
    """A column whose every word goes with one class, such as a subtype, is an outcome and no feature."""
    if data.labels is None or rows.sum() < FEWEST_ROWS_TO_JUDGE:
        return data
    sides = rows & data.labels, rows & ~data.labels

    def tells_the_class(name: str) -> bool:
        has_word = data.values[:, data.columns_of[name]] == 1
        positives, negatives = (has_word[side].any(axis=0) for side in sides)
        return not (positives & negatives).any()

    asked = {name.casefold() for name in source.categories}
    outcomes = [name for name in data.categories if name.casefold() not in asked and tells_the_class(name)]
    if not outcomes:
        return data
    kept = data.take_features(np.delete(np.arange(len(data.features)), data.columns_named(outcomes)))
    return noting(kept, f"Not used, since each word goes with one class: {listed(outcomes)}. --categories keeps it.")


def _refuse_copy_of_labels(origin: object, data: Dataset, rows: NDArray[np.bool_]) -> None:
    """A feature that has one value for each class, and a word for a name, is the phenotype under another name."""
    if data.labels is None or rows.sum() < FEWEST_ROWS_TO_JUDGE:
        return
    for column, name in enumerate(data.features.tolist()):
        if not any(map(str.isdigit, name)) and name.partition("=")[0] not in data.categories:
            values = [np.unique(data.values[rows & side, column]) for side in (data.labels, ~data.labels)]
            if len(values[0]) == len(values[1]) == 1 and abs(values[0][0] - values[1][0]) > 0:
                raise InputError(
                    f"{origin}: {name!r} is a copy of the labels. Leave it out with --ignore, or add "
                    f"--kind {'genotypes' if data.is_genotypes else 'continuous'} to keep it as a feature."
                )


def _groups(column: Column, data: Dataset, needed: NDArray[np.bool_]) -> NDArray[np.str_]:
    lacking = needed & np.array([word.casefold() in GAP_WORDS for word in column.words])
    if lacking.any():
        raise InputError(f"{column.where} has no group for {listed(data.samples[lacking])}. Give each sample one.")
    first_spelling: dict[str, str] = {}
    return as_text([first_spelling.setdefault(word.casefold(), word) for word in column.words])


def _parts(column: Column, data: Dataset, needed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    keys = [label_key(word) for word in column.words]
    for row in np.flatnonzero(needed & ~np.isin(keys, list(IS_TEST)))[:1]:
        raise InputError(
            f"{column.where} holds {column.words[row]!r} for sample {str(data.samples[row])!r}. Write train or test."
        )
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
