"""The one shape that every input format is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

GAP = -1
"""A missing call in a genotype matrix."""


def is_well_called(gaps: NDArray[np.integer], calls: Any, min_call_rate: float) -> NDArray[np.bool_]:
    """Whether a marker or sample with this many gaps, of this many `calls`, reaches the call rate."""
    return calls - gaps >= min_call_rate * calls - 1e-9


def task_name(labels: NDArray[Any]) -> str:
    return {"b": "binary", "f": "regression"}.get(labels.dtype.kind, "multiclass")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples in rows and features in columns, with what is known about each.

    `values` is int8 for genotypes (0, 1, 2 or GAP) and float64 otherwise (NaN for a gap, never infinite).
    Sample ids are unique, and so are feature names.
    """

    name: str
    samples: NDArray[np.str_]
    features: NDArray[np.str_]
    values: NDArray[Any]
    alleles: NDArray[np.str_] | None = None  # features x 2: the counted allele, then the other
    labels: NDArray[Any] | None = None  # true for the positive of two classes, int16 for many, float64 for a trait
    classes: tuple[str, ...] = ("0", "1")  # what the user calls them; of two, the negative first; none for a trait
    groups: NDArray[np.str_] | None = None
    is_test: NDArray[np.bool_] | None = None  # the parts, where a column fixes them
    notes: tuple[str, ...] = ()  # what reading dropped or decided, a sentence each
    categories: tuple[str, ...] = ()  # columns of words; each word is a feature of 0 and 1, named `column=word`
    ploidy: int = 2  # the highest dose, where there are alleles
    parents: NDArray[np.str_] | None = None  # text that full sibs share; empty where a parent is unknown
    chromosomes: NDArray[np.str_] | None = None  # of the features
    positions: NDArray[np.int64] | None = None  # under 1 where unknown
    carried: tuple[str, ...] = ()  # for labels from a variant: the carriers' allele, and "counted" or "other"

    @property
    def is_genotypes(self) -> bool:
        return bool(self.values.dtype == np.int8)

    @cached_property
    def columns_of(self) -> dict[str, list[int]]:
        """Where each feature is, and all the features of each column of categories."""
        columns = {name: [column] for column, name in enumerate(self.features.tolist())}
        return columns | {
            name: np.flatnonzero(np.char.startswith(self.features, f"{name}=")).tolist() for name in self.categories
        }

    def columns_named(self, names: Iterable[str]) -> NDArray[np.intp]:
        """In the table's order."""
        return np.array(sorted({column for name in names for column in self.columns_of[name]}), np.intp)

    def gaps(self) -> NDArray[np.bool_]:
        return self.values == GAP if self.is_genotypes else np.isnan(self.values)

    def with_nan(self, dtype: type = np.float64) -> NDArray[Any]:
        """A copy of the values with NaN for a gap. Calls become `dtype`, and measurements stay float64."""
        return np.where(self.gaps(), dtype(np.nan), self.values)

    def take_samples(self, rows: NDArray[Any]) -> Self:
        """The samples at these positions, or under this mask."""
        return self._take(rows, "samples", "values", "labels", "groups", "is_test", "parents")

    def take_features(self, columns: NDArray[Any]) -> Self:
        """The features at these positions, or under this mask."""
        taken = replace(
            self._take(columns, "features", "alleles", "chromosomes", "positions"), values=self.values[:, columns]
        )
        return replace(taken, categories=tuple(name for name in self.categories if taken.columns_of[name]))

    def _take(self, index: NDArray[Any], *fields: str) -> Self:
        present = {name: getattr(self, name) for name in fields if getattr(self, name) is not None}
        return replace(self, **{name: array[index] for name, array in present.items()})
