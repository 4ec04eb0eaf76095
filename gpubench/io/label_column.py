"""A column of labels as text, and what it means once it is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """A word for each sample."""

    where: str  # names it in messages
    words: list[str]
    samples: NDArray[np.str_]
    from_plink: bool = False  # its file follows PLINK's conventions
    decimal_comma: bool = False  # its file's form settles that 1,234 is a fraction

    def holding(self, row: Any) -> str:
        return f"{self.where} holds {self.words[row][:60]!r} for sample {str(self.samples[row])!r}"


@dataclass(frozen=True)
class Labels:
    values: NDArray[Any]  # this and the next three as `Dataset` has them
    is_labelled: NDArray[np.bool_]
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
