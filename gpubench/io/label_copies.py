"""Features that only say the label again. A model that saw one would look perfect, and be of no use."""

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.contents import noting
from gpubench.io.dataset import Dataset
from gpubench.io.source import Source

FEWEST_ROWS_TO_JUDGE = 20
SAME_TRAIT = 0.99999  # the correlation of a trait with itself in other units, rounded


def without_labels_in_other_words(data: Dataset, rows: NDArray[np.bool_], source: Source) -> Dataset:
    """A column whose every word goes with one class, such as a subtype, is an outcome and no feature."""
    if (labels := data.labels) is None or not data.classes or rows.sum() < FEWEST_ROWS_TO_JUDGE:
        return data

    def tells_the_class(name: str) -> bool:
        return all(len(np.unique(labels[rows & (data.values[:, word] == 1)])) < 2 for word in data.columns_of[name])

    asked = {name.casefold() for name in source.categories}
    outcomes = [name for name in data.categories if name.casefold() not in asked and tells_the_class(name)]
    if not outcomes:
        return data
    kept = data.take_features(np.delete(np.arange(len(data.features)), data.columns_named(outcomes)))
    return noting(kept, f"Not used, since each word goes with one class: {listed(outcomes)}. --categories keeps it.")


def refuse_copy_of_labels(origin: object, data: Dataset, rows: NDArray[np.bool_]) -> None:
    """A feature that has one value for each class, and a word for a name, is the phenotype under another name.

    So is any measurement that is a trait in other units.
    """
    if data.labels is None or rows.sum() < FEWEST_ROWS_TO_JUDGE or (data.is_genotypes and not data.classes):
        return
    labels, is_copy = data.labels[rows], _names_the_classes if data.classes else _repeats_the_trait
    for column, name in enumerate(data.features.tolist()):
        may_be_marker = bool(data.classes) and any(map(str.isdigit, name))
        if (
            not may_be_marker
            and name.partition("=")[0] not in data.categories
            and is_copy(data.values[rows, column], labels)
        ):
            raise InputError(
                f"{origin}: {name!r} is a copy of the labels. Leave it out with --ignore, or add "
                f"--kind {'genotypes' if data.is_genotypes else 'continuous'} to keep it as a feature."
            )


def _names_the_classes(values: NDArray[np.number], labels: NDArray[np.generic]) -> bool:
    _, first, of_row = np.unique(labels, return_index=True, return_inverse=True)
    return bool((values == values[first][of_row]).all()) and len(np.unique(values[first])) == len(first)


def _repeats_the_trait(values: NDArray[np.number], trait: NDArray[np.generic]) -> bool:
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(values, trait.astype("f8"))[0, 1]) > SAME_TRAIT)
