"""Illumina GenomeStudio's FinalReport: long, with a line for each call, or a matrix with a line for each SNP."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpubench.errors import InputError
from gpubench.io.alleles import count_alleles
from gpubench.io.contents import Contents, noting
from gpubench.io.files import lines_of
from gpubench.io.formats.delimited import separator_of, split_rows
from gpubench.io.limits import check_size
from gpubench.io.names import plain, tidy
from gpubench.io.selection import Selection
from gpubench.io.tables.interpret import interpret
from gpubench.io.tables.layout import HEAD_ROWS, Row, table_from_rows
from gpubench.io.wording import counted, listed

CODINGS = {"ab": "AB", "top": "Top", "forward": "Forward", "plus": "Plus", "design": "Design", "": "given"}
NOT_LISTED = 0


def is_final_report(path: Path) -> bool:
    first = plain(next((line for line in lines_of(path) if line.strip()), "")[:500])
    return first == "header" or all(name in first for name in ("snpname", "sample", "allele1"))


def read_final_report(path: Path, selection: Selection) -> Contents:
    lines = lines_of(path)
    head = list(islice(lines, 2 * HEAD_ROWS))
    start = next((i + 1 for i, line in enumerate(head) if plain(line[:500]) == "data"), 0)
    rows = split_rows(path, chain(head[start:], lines), separator_of(head[start:]), first_line=start + 1)
    rows = (row for row in rows if any(row[1]))
    number, header = next(rows, (0, []))
    if not header or plain(header[0]) == "header":
        raise InputError(f"{path} has no [Data] section with calls in it. Export the FinalReport again.")
    if any(plain(name).startswith("allele1") for name in header):
        contents = _read_long(path, [plain(name) for name in header], rows, selection)
    else:
        contents = _read_matrix(path, (number, header), rows, selection)
    return replace(contents, data=noting(contents.data, *_against_header(path, head[:start], contents, selection)))


def _read_matrix(path: Path, header: Row, rows: Iterable[Row], selection: Selection) -> Contents:
    number, names = header
    calls = ((line, [cells[0], *(cell.partition("|")[0] for cell in cells[1:])]) for line, cells in rows)  # AB|score
    first = next(calls, (number, []))
    names = ["SNP Name", *(names if names[0].strip() and len(names) < len(first[1]) else names[1:])]
    table = table_from_rows(path, chain([(number, names), first], calls))
    return selection.cut(interpret(table, selection.source.model_copy(update={"samples_in": "columns"})))


def _read_long(path: Path, header: list[str], rows: Iterator[Row], selection: Selection) -> Contents:
    coding = next((key for key in CODINGS if {f"allele1{key}", f"allele2{key}"} <= set(header)), None)
    sample = next(
        (name for name in (plain(selection.source.id or ""), "sampleid", "samplename") if name and name in header), None
    )
    if coding is None or sample is None or "snpname" not in header:
        raise InputError(f"{path} lacks SNP Name, Sample ID, or Allele1 and Allele2. Export it with those columns.")
    report = LongReport(path, selection)
    report.add(rows, len(header), *map(header.index, ("snpname", sample, f"allele1{coding}", f"allele2{coding}")))
    samples, variants = [tidy(name) for name in report.samples], report.variants
    calls, alleles = count_alleles(path, report.codes(), [(a.strip(), b.strip()) for a, b in report.pairs], variants)
    return Contents.of(samples, variants, calls, alleles, [f"Read the {CODINGS[coding]} alleles."])


class LongReport:
    """The wanted calls of a long report, in any order, at a byte each."""

    def __init__(self, path: Path, selection: Selection) -> None:
        self.path, self.selection = path, selection
        self.variants: list[str] = []
        self.samples: dict[str, bytearray] = {}
        self.pairs = {("", "not listed"): NOT_LISTED}
        self._columns: dict[str, int] = {}  # -1 for a variant that is not wanted

    def add(self, rows: Iterable[Row], width: int, variant: int, sample: int, first: int, second: int) -> None:
        columns, samples, pairs = self._columns, self.samples, self.pairs
        for number, cells in rows:
            if len(cells) != width and (len(cells) <= max(variant, sample, first, second) or any(cells[width:])):
                raise InputError(f"{self.path}, line {number} has {len(cells)} cells, not {width}. Export it again.")
            if (column := columns.get(cells[variant])) is None:
                column = self._new_variant(cells[variant])
            if column < 0 or (codes := samples.get(cells[sample]) or self._new_sample(cells[sample])) is None:
                continue
            if column >= len(codes):
                codes.extend(bytes(column + 1 - len(codes)))
            code = pairs.setdefault((cells[first], cells[second]), len(pairs))
            if code > 255 or codes[column] not in (NOT_LISTED, code):
                raise InputError(
                    f"{self.path}, line {number}: a second, different call or a stray one, for sample "
                    f"{cells[sample]!r} at {cells[variant]!r}. Keep one run of each sample, or use --samples or --id."
                )
            codes[column] = code

    def _new_variant(self, name: str) -> int:
        self._columns[name] = len(self.variants) if self.selection.wants_unplaced(tidy(name)) else -1
        if self._columns[name] >= 0:
            self.variants.append(tidy(name))
            check_size(self.path, len(self.samples), len(self.variants))
        return self._columns[name]

    def _new_sample(self, name: str) -> bytearray | None:
        if not self.selection.wants_sample(name.strip()):
            return None
        check_size(self.path, len(self.samples) + 1, len(self.variants))
        return self.samples.setdefault(name, bytearray(len(self.variants)))

    def codes(self) -> NDArray[np.uint8]:
        """GenomeStudio writes a line even for a failed call, so a missing line means a file that was cut short."""
        width = len(self.variants)
        if short := [name for name, codes in self.samples.items() if len(codes) < width or NOT_LISTED in codes]:
            raise InputError(
                f"{self.path} lacks lines for some SNPs of {listed(short)}. It is truncated or mixes chips: export it "
                "again, or choose a complete part with --samples or --variants."
            )
        return np.frombuffer(b"".join(self.samples.values()), np.uint8).reshape(len(self.samples), width)


def _against_header(path: Path, header: list[str], contents: Contents, selection: Selection) -> list[str]:
    """A report may be one of several, or cut at a sample's end: only its header shows that."""
    stated = re.search(r"Num\s+Samples\W+(\d+)", "".join(header))
    found = len(contents.data.samples)
    if stated and int(stated[1]) > found and selection.source.samples is None:
        return [f"The header of {path} states {counted(int(stated[1]), 'sample')}, and it holds {found:,}."]
    return []
