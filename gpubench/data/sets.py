"""Studies that cross files of positives with files of negatives: hairpins in FASTA, or rows of tables."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from gpubench import io, rna
from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import parallel_map
from gpubench._utils.wording import counted, listed
from gpubench.data.alignment import OF_FEATURES, aligned, with_words_of
from gpubench.data.draws import key_of
from gpubench.data.feature_sets import names_in
from gpubench.data.pool import Pool
from gpubench.io.dataset import Dataset
from gpubench.rna.fasta import note_on_too_long
from gpubench.rna.features import columns_of
from gpubench.study import Study
from gpubench.study.layers import GIVEN, SHUFFLES, set_name

Records = dict[str | tuple[str, bytes], str]
"""Each record's name, under what makes it the same record: its sequence, or its id and values."""

LABEL_SETTINGS = ("label", "labels", "positive", "carriers_of", "group", "split_by")
CLASSES = ("negative", "positive")


class SetReader:
    """Reads every file once, into one table that all the pools share."""

    def __init__(self, study: Study, say: Callable[[str], None], well_called: Callable[[Dataset], Dataset]) -> None:
        self.study, self.say, self.well_called = study, say, well_called
        self.positives = study.positives or {set_name(study.data): (str(study.data),)}
        self.negatives = {name: () if paths[0] in SHUFFLES else paths for name, paths in study.negatives.items()}
        paths = list(
            dict.fromkeys(path for sets in (self.positives, self.negatives) for own in sets.values() for path in own)
        )
        _check_settings(study, paths)
        self.are_hairpins = rna.is_fasta(paths[0])
        self.records: dict[str, Records] = {}
        self.row: dict[Any, int] = {}
        self._real_negatives: dict[str, Pool | None] = {}
        self.table = (
            self._read_hairpins(paths + [str(study.test)] * rna.is_fasta(study.test or ""))
            if self.are_hairpins
            else self._read_tables(paths)
        )

    def pools(self) -> Iterator[Pool]:
        """Where negatives are to be made by shuffling, a pool has its positives alone."""
        negative_sets = {name: self._union(name, paths) for name, paths in self.negatives.items()}
        positive_sets = {name: self._union(name, paths) for name, paths in self.positives.items()}
        for note in parallel_map(self._note_on_relatives, positive_sets.items()) if self.are_hairpins else ():
            if note:
                self.say(note)
        for dataset, positives in positive_sets.items():
            for name, negatives in negative_sets.items():
                yield self._pool(dataset, name, positives, negatives)

    def families_of(self, pool: Pool) -> dict[str, np.ndarray]:
        """For hairpins."""
        sequences = list(self.row)
        return {"sequence": rna.relative_groups([sequences[row] for row in pool.rows])}

    def test_set(self, pool: Pool) -> Pool:
        """For hairpins. All are positives."""
        records = self.records[str(self.study.test)]
        return self._pool_of(pool.dataset, pool.negatives, records, records)

    def real_negatives(self, dataset: str) -> Pool | None:
        """Those of all the files of negatives, but for any that are among this dataset's positives."""
        if dataset not in self._real_negatives:
            own = [self.records[path] for path in self.positives[dataset]]
            files = (self.records[path] for paths in self.negatives.values() for path in paths)
            members = {
                key: name for file in files for key, name in file.items() if not any(key in each for each in own)
            }
            self._real_negatives[dataset] = self._pool_of(dataset, GIVEN, members, {}) if members else None
        return self._real_negatives[dataset]

    def fold(self, terminal: Terminal, map_chunks: rna.MapChunks | None, device: str) -> None:
        """Fill in the hairpins' features."""
        with terminal.progress("Hairpin features") as update:
            self.table.values[:] = rna.compute_features(
                list(self.row),
                self.table.features.tolist(),
                shuffles=self.study.shuffles,
                device=device,
                map_chunks=map_chunks,
                on_progress=update,
            )

    def _read_hairpins(self, paths: list[str]) -> Dataset:
        for path in paths:
            hairpins = rna.read_fasta(path)
            self._add(path, dict(zip(hairpins.sequences, hairpins.names, strict=True)))
            repeated = f"; {counted(hairpins.duplicates, 'identical one')} left out" if hairpins.duplicates else ""
            self.say(f"Read {Path(path).name}: {counted(len(hairpins.names), 'distinct sequence')}{repeated}.")
            if hairpins.too_long:
                self.say(note_on_too_long(hairpins.too_long))
        features = _hairpin_features(self.study)
        return self._table(np.array(features), np.zeros((len(self.row), len(features))))

    def _read_tables(self, paths: list[str]) -> Dataset:
        tables = self._with_the_same_categories(paths)
        calls = all(table.is_genotypes for table in tables)
        rows: dict[tuple[str, bytes], np.ndarray] = {}
        for path, table in zip(paths, tables, strict=True):
            self.say(io.describe(table))
            table = _in_line(path, self.well_called(table), paths[0], tables[0])
            values = table.values if calls else table.with_nan()
            own = {(name, row.tobytes()): row for name, row in zip(table.samples.tolist(), values, strict=True)}
            self._add(path, {key: key[0] for key in own})
            rows |= own
        table = self._table(tables[0].features, np.array(list(rows.values())), tables[0].alleles)
        return replace(table, **{name: getattr(tables[0], name) for name in ("categories", "ploidy", *OF_FEATURES)})

    def _with_the_same_categories(self, paths: list[str]) -> list[Dataset]:
        """A column may hold several words in one file, and one or others in the next."""
        tables = [io.read(self.study.source(data=path)) for path in paths]
        if categories := sorted({name for table in tables for name in table.categories}):
            tables = [io.read(self.study.source(data=path, categories=categories)) for path in paths]
        return [reduce(lambda own, other: with_words_of(other, own), tables, table) for table in tables]

    def _add(self, path: str, records: Records) -> None:
        self.records[path] = records
        for key in records:
            self.row.setdefault(key, len(self.row))

    def _table(self, features: np.ndarray, values: np.ndarray, alleles: np.ndarray | None = None) -> Dataset:
        return Dataset("sets", np.arange(1, len(values) + 1).astype(str), features, values, alleles, classes=CLASSES)

    def _union(self, name: str, paths: tuple[str, ...]) -> Records:
        union: Records = {}
        for path in paths:
            union |= {key: own for key, own in self.records[path].items() if key not in union}
        if repeated := sum(len(self.records[path]) for path in paths) - len(union):
            self.say(f"{name}: {len(union):,} distinct; {repeated:,} that its files share count once.")
        return union

    def _note_on_relatives(self, named_set: tuple[str, Records]) -> str:
        dataset, positives = named_set
        sizes = np.bincount(rna.relative_groups(list(map(str, positives))))
        related, groups = int(sizes[sizes > 1].sum()), counted(int((sizes > 1).sum()), "group")
        return f"{dataset}: {related:,} of {len(positives):,} have relatives, in {groups}." if related else ""

    def _pool(self, dataset: str, name: str, positives: Records, negatives: Records) -> Pool:
        if both := [own for key, own in positives.items() if key in negatives]:
            self.say(f"In both {dataset} and {name}, and left out of that pair: {listed(both, most=50)}.")
        members = {key: own for key, own in (positives | negatives).items() if (key in positives) != (key in negatives)}
        return self._pool_of(dataset, name, members, positives)

    def _pool_of(self, dataset: str, name: str, members: Records, positives: Records) -> Pool:
        samples, rows = _distinct(members), np.array([self.row[key] for key in members], int)
        labels = np.array([key in positives for key in members], bool)
        content = " ".join(map(str, members)).encode() if self.are_hairpins else b""
        return Pool(dataset, name, self.table, rows, samples, labels, samples, content=content)


def _check_settings(study: Study, paths: list[str]) -> None:
    if GIVEN in paths:
        raise InputError("Positives need negatives. Give --negatives a file of them, colshuf or rowshuf.")
    if named := [key for key in LABEL_SETTINGS if getattr(study, key) is not None]:
        raise InputError(f"A file of positives or negatives is its own label: leave out {' and '.join(named)}.")
    if other := next((path for path in paths if rna.is_fasta(path) != rna.is_fasta(paths[0])), None):
        raise InputError(f"{paths[0]} and {other} cannot share a study: give all sets as FASTA, or all as tables.")


def _hairpin_features(study: Study) -> list[str]:
    """Only those that some feature set can see."""
    sets = study.feature_sets.values()
    columns = columns_of([name for feature_set in sets for name in names_in(feature_set)])
    if "all" in sets or "low-variance" in sets or ("rowshuf",) in study.negatives.values():
        return list(rna.FEATURES)
    return [rna.FEATURES[column] for column in sorted(set(columns))]


def _in_line(path: str, table: Dataset, first_path: str, first: Dataset) -> Dataset:
    """`table` with the first file's columns and alleles."""
    for lacking, own, other, other_path in ((path, table, first, first_path), (first_path, first, table, path)):
        if len(missing := np.setdiff1d(other.features, own.features)):
            raise InputError(
                f"{lacking} lacks columns that {other_path} has: {listed(missing)}. All sets need the same columns."
            )
    return aligned(path, table, first)


def _distinct(members: Records) -> np.ndarray:
    """Records that share a name are told apart by their content, whatever order they come in."""
    uses = Counter(members.values())
    return np.array(
        [name if uses[name] == 1 else f"{name} ({key_of(key) % 16**8:08x})" for key, name in members.items()], str
    )
