"""PLINK 1 text files: .ped with its .map, and the .raw of `--recode A`."""

import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.io.alleles import NO_ALLELE, UNKNOWN, count_alleles_with_deletions
from gpubench.io.contents import Contents
from gpubench.io.files import companion, fields_of
from gpubench.io.formats.plink_samples import COLUMNS, sample_facts
from gpubench.io.limits import check_size
from gpubench.io.loci import read_plink_variants
from gpubench.io.names import VariantNamer, tidy
from gpubench.io.selection import Selection
from gpubench.io.tables.cells import Cells
from gpubench.io.tables.features import read_features
from gpubench.io.tables.table import Table, encode_rows

LEAD = len(COLUMNS)
RAW_NAME = re.compile(r"(.+)_(<.+>|[^_(]+)(?:\(/(.+)\))?")  # rs1_A, or rs1_A(/G) with the other allele


class SampleLines:
    """The wanted lines of a file in which each sample has PLINK's six columns and then `width` values."""

    def __init__(self, path: Path, selection: Selection, width: int, reason: str) -> None:
        self.path, self.selection, self.width, self.reason = path, selection, width, reason
        self.leads: list[list[str]] = []
        self.numbers: list[int] = []

    def values(self, lines: Iterable[tuple[int, list[str]]], columns: Iterable[int]) -> Iterator[tuple[str, ...]]:
        pick = itemgetter(0, 0, *(LEAD + column for column in columns))  # two more, so that it always gives a tuple
        for number, fields in lines:
            if len(fields) != LEAD + self.width:
                raise InputError(
                    f"{self.path}, line {number} has {len(fields):,} fields, but {self.reason} "
                    f"{LEAD + self.width:,}. It is truncated or does not fit: export it again."
                )
            if any(map(self.selection.wants_sample, (tidy(fields[1]), "_".join(fields[:2])))):
                self.leads.append(fields[:LEAD])
                self.numbers.append(number)
                check_size(self.path, len(self.leads), 1)
                yield pick(fields)[2:]


def read_ped(path: Path, selection: Selection) -> Contents:
    map_path = selection.source.map or companion(path, ".map")
    loci = read_plink_variants(map_path)
    columns = selection.features(loci.index.tolist(), loci)
    lines = SampleLines(path, selection, 2 * len(loci), f"the {counted(len(loci), 'variant')} of {map_path.name} need")
    rows = lines.values(
        (line for line in fields_of(path) if not line[1][0].startswith("#")), (2 * columns[:, None] + (0, 1)).ravel()
    )
    codes, words = encode_rows(path, rows, 2 * len(columns))
    facts, loci = sample_facts(path, lines.leads, COLUMNS), loci.iloc[columns]
    letters, letter_of_word = np.unique([word.upper() for word in words.to_pylist()], return_inverse=True)
    alleles = letter_of_word.astype(np.min_scalar_type(len(letters) ** 2))[codes]
    pairs = [(first, second) for first in letters.tolist() for second in letters.tolist()]
    genotypes = alleles[:, ::2] * len(letters) + alleles[:, 1::2]
    deletions = _sites_with_deletions(alleles, letters.tolist())
    calls, counted_alleles = count_alleles_with_deletions(path, genotypes, pairs, loci.index, deletions)
    return Contents.of(facts.index, loci.index, calls, counted_alleles, facts=facts, loci=loci)


def _sites_with_deletions(alleles: NDArray[Any], letters: list[str]) -> NDArray[np.bool_]:
    """PLINK's gap is 0, so a dash beside one other allele is a deletion.

    Some exports write dashes for gaps. That shows at sites with two other alleles, and then only heterozygotes count.
    """
    if "-" not in letters:
        return np.zeros(alleles.shape[1] // 2, bool)
    by_site, is_real = alleles.reshape(len(alleles), -1, 2), np.array([own not in NO_ALLELE for own in letters])
    is_dash, real = by_site == letters.index("-"), is_real[by_site]
    highest, lowest = (
        np.where(real, by_site, 0).max(axis=(0, 2)),
        np.where(real, by_site, len(letters)).min(axis=(0, 2)),
    )
    has_dash, has_two = is_dash.any(axis=(0, 2)), highest > lowest
    has_heterozygote = (is_dash & real[:, :, ::-1]).any(axis=(0, 2))
    return ~has_two & (has_heterozygote if (has_dash & has_two).any() else has_dash & real.any(axis=(0, 2)))


def read_raw(path: Path, selection: Selection) -> Contents:
    fields = fields_of(path)
    _, header = next(fields, (1, []))
    matches = [RAW_NAME.fullmatch(name) for name in header[LEAD:]]
    if tuple(header[:LEAD]) != COLUMNS or not all(matches):
        raise InputError(f"{path} does not start with {' '.join(COLUMNS)} and variants. Make it with plink --recode A.")
    additive = {i: match for i, match in enumerate(matches) if match and match[2] != "HET"}
    namer = VariantNamer()
    names = [namer(match[1], "0", 0) for match in additive.values()]
    chosen = selection.features(names)
    columns, names = np.array(list(additive))[chosen], [names[i] for i in chosen]

    lines = SampleLines(path, selection, len(matches), "its header has")
    codes, words = encode_rows(path, lines.values(fields, columns), len(columns))
    facts = sample_facts(path, lines.leads, COLUMNS)
    cells = Cells(Table(str(path), names, codes, words, lines.numbers), selection.source.gap)
    values = read_features(cells, np.arange(len(names)), selection.source).values
    alleles = [(additive[i][2], additive[i][3] or UNKNOWN) for i in columns]
    notes = ["Left out the _HET columns, which repeat the calls."] if len(additive) < len(matches) else []
    return Contents.of(facts.index, names, values, alleles, notes, facts=facts)
