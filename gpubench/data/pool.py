"""The samples from which one dataset's splits are drawn."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpubench.data.draws import keys_of_names
from gpubench.io.dataset import Dataset
from gpubench.study.layers import GIVEN

POOL_FACTORS = ("dataset", "negatives", "relatives")


class Families(NamedTuple):
    """What the search for relatives found."""

    evidence: tuple[str, ...]  # that could be used: of copies, pedigree, markers and sequence
    samples: int  # that have a relative
    groups: int  # that those form
    tested_with_kin: int  # where the user fixed the parts: test samples with a relative among the training samples


@dataclass(frozen=True, eq=False)
class Pool:
    """Labelled rows of a table that other pools may share.

    Where negatives are made by shuffling, each is listed under the row of the positive that it is made from.
    """

    dataset: str
    negatives: str
    table: Dataset
    rows: NDArray[np.intp]
    samples: NDArray[np.str_]
    labels: NDArray[Any]  # as `Dataset` has them. The traits of a study share a table, so its own may be another's.
    groups: NDArray[np.str_]  # a sample's own id, where it has no group
    is_test: NDArray[np.bool_] | None = None
    classes: tuple[str, ...] = ("negative", "positive")
    label_column: str = ""  # where the labels had one
    shuffle: str | None = None
    content: bytes = b""  # stands for the table's values in the fingerprint
    relatives: str = "ignore"  # or "group", once `groups` keeps them together
    families: Families | None = None
    real_negatives: "Pool | None" = None  # where its own are shuffled: models are scored on these too
    external: "Pool | None" = None  # the test set of the scheme `external`, in a table with the same features
    left_out: int = 0  # of such a test set: its samples that the study's data has too

    @property
    def levels(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in POOL_FACTORS}

    @classmethod
    def of(cls, dataset: str, table: Dataset, negatives: str = GIVEN) -> Self:
        """A labelled table as it is."""
        assert table.labels is not None
        groups = table.samples if table.groups is None else table.groups
        rows = np.arange(len(groups))
        return cls(dataset, negatives, table, rows, table.samples, table.labels, groups, table.is_test, table.classes)

    @cached_property
    def with_external(self) -> Self:
        """Its samples and then the test set's, whose row here is -1. Splits number the samples in this way."""
        if (test := self.external) is None:
            return self
        fields: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(test, name)) for name in ("samples", "labels", "groups")
        }
        return replace(self, rows=np.append(self.rows, np.full_like(test.rows, -1)), **fields)

    def take(self, members: NDArray[np.bool_]) -> Self:
        fields = {name: getattr(self, name) for name in ("rows", "samples", "labels", "groups", "is_test")}
        return replace(self, **{name: own[members] for name, own in fields.items() if own is not None})

    def with_shuffled_negatives(self, shuffle: str, pooled: bool) -> Self:
        """Its positives, and a negative for each. Unless `pooled`, that stays on the same side as its source."""
        positives = np.flatnonzero(self.labels)
        both = np.tile(positives, 2)
        made = np.arange(len(both)) >= len(positives)
        suffix = np.where(made, f" ({shuffle})", "")
        return replace(
            self,
            shuffle=shuffle,
            rows=self.rows[both],
            samples=self.samples[both] + suffix,
            labels=~made,
            groups=self.groups[both] + suffix if pooled else self.groups[both],
            is_test=None if self.is_test is None else self.is_test[both],
        )

    @cached_property
    def sample_keys(self) -> NDArray[np.uint64]:
        return keys_of_names(self.samples)

    @cached_property
    def group_keys(self) -> NDArray[np.uint64]:
        return self.sample_keys if np.array_equal(self.groups, self.samples) else keys_of_names(self.groups)

    @cached_property
    def group_codes(self) -> NDArray[np.intp]:
        return np.unique(self.group_keys, return_inverse=True)[1]

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything in the data that could change a result."""
        digest = hashlib.sha256(self.content or "\0".join(self.table.features).encode())
        if not self.content:
            digest.update(np.ascontiguousarray(self.table.values[self.rows]).data)
        for array in (self.sample_keys, self.group_keys, self.labels, self.is_test):
            digest.update(b"" if array is None else array.tobytes())
        if len(self.classes) > 2:  # results name them
            digest.update("\0".join(self.classes).encode())
        return digest.hexdigest()
