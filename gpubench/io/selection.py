"""Choosing samples and variants. Readers ask before they load values."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.io.contents import Contents, noting
from gpubench.io.files import lines_of
from gpubench.io.loci import chromosome_key, read_map
from gpubench.io.names import SAMPLE_IDS, VARIANT_IDS, plain, tidy
from gpubench.io.source import Region, Source


class Selection:
    """The part of one input that a `Source` asks for."""

    def __init__(self, source: Source, origin: object, label_ids: Set[str] = frozenset()) -> None:
        self.source, self.origin, self.label_ids = source, origin, label_ids
        self.region = Region.parse(source.region) if source.region else None
        self.chromosomes = {chromosome_key(name) for name in (self.region[:1] if self.region else source.chromosome)}
        self.map = read_map(source.map) if source.map else None
        self._mapped = {} if self.map is None else {row[0]: row[1:3] for row in self.map.itertuples(name=None)}
        self._variants = _read_list(source.variants) if source.variants else None
        self._samples = _read_list(source.samples) if source.samples else None
        self._ignored = dict.fromkeys(source.ignore, False)  # and whether each was met
        self._chromosomes_seen: dict[str, None] = {}

    def wants(self, name: str, chromosome: str, position: int) -> bool:
        """Whether to read this variant. The one that gives the labels is read wherever it lies."""
        chromosome, position = self._mapped.get(name, (chromosome, position))
        self._chromosomes_seen[chromosome] = None
        if name == self.source.carriers_of:
            return True
        if name in self._ignored:
            self._ignored[name] = True
            return False
        return (
            (self._variants is None or name in self._variants or name.partition("=")[0] in self._variants)
            and (not self.chromosomes or chromosome_key(chromosome) in self.chromosomes)
            and (self.region is None or self.region.start <= position <= self.region.end)
        )

    def wants_unplaced(self, name: str) -> bool:
        """The same, for a variant whose file does not say where it lies."""
        if self.chromosomes and self.map is None:
            raise InputError(f"{self.origin} does not say where its variants lie. Add a map file with --map.")
        return self.wants(name, "0", 0)

    def features(self, names: Sequence[str], loci: pd.DataFrame | None = None) -> NDArray[np.intp]:
        """The positions of the wanted features. `loci` are the file's own, where it has them."""
        if loci is None:
            return np.flatnonzero(list(map(self.wants_unplaced, names)))
        loci = loci.loc[names]
        return np.flatnonzero(list(map(self.wants, names, loci["chromosome"].tolist(), loci["position"].tolist())))

    def saw_chromosomes(self, names: Iterable[str]) -> None:
        self._chromosomes_seen |= dict.fromkeys(names)

    def samples(self, ids: Sequence[str]) -> NDArray[np.intp]:
        """The positions of the wanted samples."""
        rows = np.flatnonzero([self.wants_sample(name) for name in ids])
        if len(ids) and not len(rows):
            raise InputError(
                f"No id in {self.source.samples} is in {self.origin}, whose samples are {listed(ids)}. "
                "List those ids, one a line."
            )
        return rows

    def wants_sample(self, name: str) -> bool:
        return self._samples is None or name in self._samples

    def cut(self, contents: Contents) -> Contents:
        """The wanted part of contents that had to be read whole."""
        data, facts = contents.data, contents.facts
        rows, columns = self.samples(data.samples.tolist()), self.features(data.features.tolist(), contents.loci)
        if len(rows) < len(data.samples):
            data, facts = data.take_samples(rows), facts.iloc[rows] if len(facts) else facts
        if len(columns) < len(data.features):
            data = data.take_features(columns)
        return replace(contents, data=data, facts=facts)

    def account_for(self, contents: Contents) -> Contents:
        """Refuse an empty choice, and note what was asked for but is not there."""
        data, source = contents.data, self.source
        absent = self.chromosomes - {chromosome_key(name) for name in self._chromosomes_seen}
        if absent:
            raise InputError(
                f"{self.origin} has no chromosome {listed(sorted(absent))}. "
                f"Choose from {listed(self._chromosomes_seen, most=30)}."
            )
        unmet = [name for name, met in self._ignored.items() if not met and name not in contents.ignored]
        if unmet and not self.chromosomes:  # with an index, other chromosomes are never seen
            raise InputError(f"{self.origin} has no feature {listed(unmet)} for --ignore. Check the spelling.")
        if (self.region or self._variants is not None) and not set(data.features.tolist()) - {source.carriers_of}:
            raise InputError(f"No variant of {self.origin} is in {source.region or source.variants}. Widen the choice.")
        notes = _absent(self._variants, [*data.features, *data.categories], "variant")
        notes += _absent(self._samples, data.samples, "sample")
        return replace(contents, data=noting(data, *notes), loci=contents.loci if self.map is None else self.map)


def _read_list(path: Path) -> dict[str, set[str]]:
    """For each way of reading a line, the lines read so: a line is a name, or PLINK's family and individual id."""
    names: dict[str, set[str]] = {}
    lines = [line for line in (tidy(line).strip('"') for line in lines_of(path)) if line]
    for line in lines:
        fields = line.split()
        for name in (line, *((fields[1], "_".join(fields[:2])) if len(fields) > 1 else ())):
            names.setdefault(name, set()).add(line)
    return names


def _absent(wanted: dict[str, set[str]] | None, present: Iterable[str], noun: str) -> list[str]:
    if wanted is None:
        return []
    lines = set().union(*wanted.values()).difference(*(wanted.get(name, ()) for name in present))
    absent = sorted(line for line in lines if plain(line) not in (*SAMPLE_IDS, *VARIANT_IDS, "fidiid"))
    return [f"Not read: {counted(len(absent), 'listed ' + noun)} ({listed(absent)})."] if absent else []
