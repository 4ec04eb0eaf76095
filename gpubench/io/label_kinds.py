"""Whether a label column holds two classes, many classes or a trait."""

import numpy as np

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.classes import class_names, classes_like, many_classes, two_classes
from gpubench.io.label_column import Column, Labels
from gpubench.io.names import label_key
from gpubench.io.source import Source
from gpubench.io.traits import numbers_in, trait_values

MOST_SCORES = 20  # more different numbers than this are measurements, unless they count classes
MOST_NUMBERED_CLASSES = 100


def read_labels(column: Column, source: Source) -> Labels:
    match source.task or ("binary" if source.positive else _task_of(column, class_names(column, source))):
        case "binary":
            return two_classes(column, source)
        case "multiclass":
            return many_classes(column, source)
    return trait_values(column, source)


def labels_like(column: Column, source: Source, classes: tuple[str, ...]) -> Labels:
    """In the terms of a study with these classes. A trait has none."""
    return classes_like(column, source, classes) if classes else trait_values(column, source, may_be_constant=True)


def _task_of(column: Column, names: dict[str, str]) -> str:
    numbers = numbers_in(list(names.values()))
    is_number = ~np.isnan(numbers)
    if len(names) < 3:
        return "regression" if len(names) == 1 and (numbers[is_number] % 1).any() else "binary"
    if is_number.sum() <= len(names) / 2:
        return "multiclass"
    numbers, samples = np.unique(numbers[is_number]), sum(label_key(word) in names for word in column.words)
    counts_up = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all() and len(numbers) <= MOST_NUMBERED_CLASSES
    seldom_repeat = len(numbers) > samples / 2 and (len(numbers) > MOST_SCORES / 2 or (numbers % 1).any())
    if (len(numbers) > MOST_SCORES and not counts_up) or seldom_repeat:
        return "regression"
    plink = " If 0 means no label, as in PLINK, add --unlabelled 0." if set(names) == {"0", "1", "2"} else ""
    raise InputError(
        f"{column.where} has {len(names):,} values ({listed(names.values(), most=10)}), which could be classes or "
        "amounts. Say which with --task multiclass or --task regression, or set some against the rest with "
        f"--positive.{plink}"
    )
