"""What a format's reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.io.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Contents:
    """A matrix, and what else its file says about the samples and the variants."""

    data: Dataset
    facts: pd.DataFrame = field(default_factory=pd.DataFrame)  # text, a row for each sample: phenotypes, families
    loci: pd.DataFrame | None = None  # chromosome and position, indexed by feature name
    numbered: bool = False  # the input has no sample ids, so they are row numbers
    ignored: tuple[str, ...] = ()  # the names in `Source.ignore` that the reader itself found and left out
    decimal_comma: bool = False  # the file's form settles that 1,234 among the facts is a fraction

    @classmethod
    def of(
        cls,
        samples: Any,
        features: Any,
        values: NDArray[Any],
        alleles: Any = None,
        notes: Sequence[str] = (),
        **rest: Any,
    ) -> Self:
        alleles = None if alleles is None else as_text(alleles).reshape(-1, 2)
        return cls(Dataset("data", as_text(samples), as_text(features), values, alleles, notes=tuple(notes)), **rest)

    def with_data(self, **changes: Any) -> Self:
        return replace(self, data=replace(self.data, **changes))

    def with_alleles(self, alleles: Mapping[str, Sequence[str]]) -> Self:
        """With the counted and the other allele set, if the cells did not name them and all are known here."""
        features = self.data.features.tolist()
        if self.data.alleles is not None or not alleles or not all(name in alleles for name in features):
            return self
        return self.with_data(alleles=as_text([alleles[name] for name in features]))


def as_text(names: Any) -> NDArray[np.str_]:
    return np.asarray(names, dtype=object).astype(np.str_)


def noting(data: Dataset, *notes: str) -> Dataset:
    return replace(data, notes=(*data.notes, *notes))
