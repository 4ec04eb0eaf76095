"""The long FinalReport. It has a line for each call and runs to gigabytes, so Arrow streams it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.alleles import count_alleles
from gpubench.io.contents import Contents
from gpubench.io.files import blaming, encoding_of, open_bytes
from gpubench.io.limits import check_size
from gpubench.io.names import find_usual, plain, tidy
from gpubench.io.selection import Selection
from gpubench.io.tables.layout import Row

CODINGS = ("AB", "Top", "Forward", "Plus", "Design", "")  # in order of preference
BLOCK_BYTES = 2**23
ALLELES = 15  # the most that fit, so that a pair of them and NOT_LISTED share a byte
NOT_LISTED = 255
HEADS_A_PART = re.compile(r"\s*$|\W*(Header|Data|GSGT|BSGT|Processing|Content|Num |Total |File|Cluster|Gender|Project)")


class Numbering:
    """Gives each wanted name the next number, and the others -1."""

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self.numbers: dict[str, int] = {}
        self._wanted = wanted
        self._as_written: dict[str, int] = {}

    def __call__(self, column: pa.DictionaryArray) -> NDArray[np.intp]:
        words = column.dictionary.to_pylist()
        for word in words:
            if word not in self._as_written:
                name = tidy(word)
                self._as_written[word] = self.numbers.setdefault(name, len(self.numbers)) if self._wanted(name) else -1
        return np.array([self._as_written[word] for word in words], np.intp)[column.indices.to_numpy()]


def read_long_report(path: Path, header: list[str], first: Row, separator: str, selection: Selection) -> Contents:
    columns = _columns(path, header, selection.source.id)
    samples = Numbering(lambda name: bool(name) and selection.wants_sample(name))
    variants = Numbering(lambda name: bool(name) and selection.wants_unplaced(name))
    alleles, codes = Numbering(lambda _: True), np.empty((0, 0), np.uint8)
    with blaming(path, "a FinalReport"):
        for sample, variant, one, two in _blocks(path, header, first, separator, columns):
            calls = np.stack([samples(sample), variants(variant), alleles(one) * ALLELES + alleles(two)])
            if len(alleles.numbers) > ALLELES:
                raise InputError(f"{path} has alleles such as {listed(alleles.numbers, ALLELES)}. Export it again.")
            check_size(path, len(samples.numbers), len(variants.numbers))
            codes = _grown(codes, len(samples.numbers), len(variants.numbers))
            _enter(path, codes, calls[:, (calls >= 0).all(axis=0)], samples, variants)
    ids, names, letters = list(samples.numbers), list(variants.numbers), [*alleles.numbers, *[""] * ALLELES][:ALLELES]
    codes = codes[: len(ids), : len(names)]
    # GenomeStudio writes a line even for a failed call.
    if short := [name for name, row in zip(ids, codes, strict=True) if NOT_LISTED in row]:
        raise InputError(
            f"{path} lacks lines for some SNPs of {listed(short)}. It is truncated or mixes chips: export it again, "
            "or choose a complete part with --samples or --variants."
        )
    values, counted = count_alleles(path, codes, [(a, b) for a in letters for b in letters], names)
    return Contents.of(ids, names, values, counted, [f"Calls are from {listed(header[i] for i in columns[2:])}."])


def _columns(path: Path, header: list[str], id_name: str | None) -> list[int]:
    """Those of the sample, the variant and the two alleles."""
    sample = find_usual(("sampleid", "samplename"), header)
    sample = (find_usual([plain(id_name)], header) or sample) if id_name else sample
    for coding in CODINGS:
        rest = find_usual(("snpname", plain(f"Allele1{coding}"), plain(f"Allele2{coding}")), header)
        if sample and len(rest) == 3:
            return [sample[0], *rest]
    raise InputError(f"{path} lacks SNP Name, Sample ID, or Allele1 and Allele2. Export it with those columns.")


def _blocks(
    path: Path, header: list[str], first: Row, separator: str, columns: list[int]
) -> Iterator[list[pa.DictionaryArray]]:
    """An export's parts may be joined end to end, so the lines that head each part are skipped."""
    number, cells = first
    names, wanted = [str(i) for i in range(len(cells))], [str(i) for i in columns]
    reading = csv.ReadOptions(
        use_threads=False, block_size=BLOCK_BYTES, skip_rows=number - 1, column_names=names, encoding=encoding_of(path)
    )
    parsing = csv.ParseOptions(
        delimiter=separator, invalid_row_handler=lambda row: "skip" if HEADS_A_PART.match(row.text) else "error"
    )
    types = dict.fromkeys(wanted, pa.dictionary(pa.int32(), pa.string()))
    with open_bytes(path) as stream:
        for block in csv.open_csv(
            stream, reading, parsing, csv.ConvertOptions(column_types=types, include_columns=wanted)
        ):
            yield _without_headers(path, block, [header[i] for i in columns])


def _without_headers(path: Path, block: pa.RecordBatch, header: list[str]) -> list[pa.DictionaryArray]:
    if header[0] not in block[0].dictionary.to_pylist():
        return block.columns
    is_header = pc.equal(block[0], header[0])
    for row in block.filter(is_header).to_pylist():
        if list(row.values()) != header:
            raise InputError(f"{path} joins parts with different columns. Export all with the same.")
    return [column.dictionary_decode().dictionary_encode() for column in block.filter(pc.invert(is_header)).columns]


def _grown(codes: NDArray[np.uint8], *shape: int) -> NDArray[np.uint8]:
    """With room for `shape`. It grows by halves, so that copying costs a fixed share."""
    more = [(0, max(need - has, has // 2) if need > has else 0) for need, has in zip(shape, codes.shape, strict=True)]
    return np.pad(codes, more, constant_values=NOT_LISTED) if np.any(more) else codes


def _enter(
    path: Path, codes: NDArray[np.uint8], calls: NDArray[np.intp], samples: Numbering, variants: Numbering
) -> None:
    rows, columns, pairs = calls
    before = codes[rows, columns]
    codes[rows, columns] = pairs
    for call in np.flatnonzero(((before != NOT_LISTED) & (before != pairs)) | (codes[rows, columns] != pairs))[:1]:
        raise InputError(
            f"{path} has two different calls for sample {list(samples.numbers)[rows[call]]!r} at "
            f"{list(variants.numbers)[columns[call]]!r}. Keep one run of each sample, or use --samples or --id."
        )
