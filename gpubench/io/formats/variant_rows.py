"""What the layouts with a row for each variant and a column for each sample share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench.io import names
from gpubench.io.contents import Contents
from gpubench.io.loci import loci_in
from gpubench.io.source import Source
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import read_features
from gpubench.io.tables.table import Table


def has_columns(table: Table, *plain_names: str) -> bool:
    """Among the first, which describe the variants."""
    return set(plain_names) <= set(map(names.plain, table.names[:40]))


def column_named(table: Table, *plain_names: str) -> int:
    return names.find_usual(plain_names, table.names)[0]


@dataclass(frozen=True)
class VariantRows:
    table: Table
    layout: str  # its name, for the note
    variants: list[str]
    samples: Mapping[int, str]  # each sample's column, and its id

    def turned(self, source: Source) -> Table:
        """The cells, with a row for each sample that is not ignored, and a column for each variant."""
        samples = {column: name for column, name in self.samples.items() if name not in source.ignore}
        if not samples:
            raise InputError(f"{self.table.origin} lists variants but no samples. Name the file of genotypes.")
        names.require_unique(self.table.origin, samples.values(), "sample id")
        loci = loci_in(self.table, self.variants)
        variants = self.variants if loci is None else loci.index.tolist()
        if "" in variants:
            place = self.table.places[variants.index("")]
            raise InputError(f"{self.table.origin}, row {place} names no variant. Remove that row, or name it.")
        names.require_unique(self.table.origin, variants, "variant")
        cells = replace(self.table.take_columns(list(samples)), names=list(samples.values()))
        return cells.transposed(variants).take_columns(np.arange(1, len(variants) + 1))

    def contents(self, source: Source, values: NDArray[Any], alleles: Any, *notes: str) -> Contents:
        loci = loci_in(self.table, self.variants)
        samples = [name for name in self.samples.values() if name not in source.ignore]
        ignored = tuple(name for name in source.ignore if name in self.samples.values())
        notes = (*self.table.notes, f"Read as {self.layout}.", *notes)
        features = self.variants if loci is None else loci.index
        return Contents.of(samples, features, values, alleles, notes, loci=loci, ignored=ignored)

    def read(self, source: Source, codes: Mapping[str, float] = {}, gaps: tuple[str, ...] = ()) -> Contents:
        """Where cells are calls or pairs of alleles, once the layout's `codes` and `gaps` are applied."""
        cells = Cells(self.turned(source), (*gaps, *source.gap), source.codes or codes)
        features = read_features(cells, np.arange(len(self.variants)), source)
        return self.contents(source, features.values, features.alleles).with_data(ploidy=features.ploidy)
