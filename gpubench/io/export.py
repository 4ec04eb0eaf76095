"""What was read, as a CSV file that reads back the same."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically, check_destination
from gpubench._utils.spreadsheet import escape
from gpubench.io.dataset import Dataset
from gpubench.io.formats.dispatch import main_file
from gpubench.io.reading import read
from gpubench.io.source import Source

CALLS = np.array(["0", "1", "2", ""], dtype=object)  # the last one is at index GAP


def convert(source: Source, out: Path) -> Dataset:
    """Write the matrix to `out`, whole or not at all, and return it."""
    inputs = source.data and main_file(source.data), source.labels, source.variants, source.samples, source.map
    check_destination(out, inputs)
    try:
        with atomically(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            dataset = read(source)
            csv.writer(file, lineterminator="\n").writerows(_rows(dataset))
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}). Name another file.") from None
    return dataset


def _rows(dataset: Dataset) -> Iterator[list[object]]:
    yield ["sample", *map(escape, dataset.features.tolist())]
    for sample, values in zip(dataset.samples.tolist(), dataset.values, strict=True):
        cells = CALLS[values] if dataset.is_genotypes else np.where(np.isnan(values), "", values.astype(object))
        yield [escape(sample), *cells]
