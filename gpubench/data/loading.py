"""Reading a study's data into pools: one for each dataset, kind of negatives and way to treat relatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gpubench import io
from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.wording import counted
from gpubench.data.call_rate import well_called_samples
from gpubench.data.external import ExternalReader
from gpubench.data.pool import Pool
from gpubench.data.relatives import families_in_table, with_families
from gpubench.data.sets import SetReader
from gpubench.io.dataset import Dataset, task_name
from gpubench.io.reading import read_each_label
from gpubench.rna import MapChunks, is_fasta
from gpubench.study import EXTERNAL, Study
from gpubench.study.layers import NOT_FILES, SHUFFLES
from gpubench.study.schema import FILE_KEYS


class InMemory(NamedTuple):
    """What Python passes in place of the files and columns that a study names."""

    data: Any = None
    labels: Any = None
    group: Any = None
    test: Any = None
    test_labels: Any = None


@dataclass
class Inputs:
    study: Study  # with its task settled
    pools: list[Pool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dropped_samples: dict[str, list[str]] = field(default_factory=dict)  # for their call rate, by dataset
    hairpin_sets: SetReader | None = None

    def fill(self, terminal: Terminal, map_chunks: MapChunks | None, device: str = "cpu") -> None:
        """Compute any hairpins' features."""
        if self.hairpin_sets:
            self.hairpin_sets.fold(terminal, map_chunks, device)


def read_inputs(study: Study, given: InMemory, terminal: Terminal) -> Inputs:
    """Hairpins are not folded yet, since that is slow: their pools are good for planning until `fill` is called."""
    inputs = Inputs(study)

    def say(line: str) -> None:
        inputs.notes.append(_without_folders(line, study))
        terminal.say(line)

    def well_called(table: Dataset) -> Dataset:
        return _after_sample_qc(table, study.min_call_rate, inputs, say)

    if given.data is not None and (study.data or study.datasets or study.positives):
        raise InputError("Give the data once: either name files in the study or pass a table.")
    sets = SetReader(study, say, well_called) if study.positives or is_fasta(study.data or "") else None
    pools = list(sets.pools() if sets else _labelled_pools(study, given, say, well_called))
    inputs.study = study.for_task(_task_of(pools))
    if given.group is not None and (sets or study.group):
        raise InputError("An array of groups goes with labelled data, in place of a column: leave one out.")
    if (study.test_labels or given.test_labels is not None) and EXTERNAL not in study.repeats_by_scheme:
        raise InputError("test_labels are the labels of a test set: name it with --test.")
    if EXTERNAL in study.repeats_by_scheme:
        pools = _with_test_sets(pools, ExternalReader(study, given.test, given.test_labels, sets, say))
    for pool in _by_relatives(study, pools, sets, say):
        if (shuffle := study.negatives[pool.negatives][0]) in SHUFFLES:
            real = sets.real_negatives(pool.dataset) if sets else _own_negatives(pool)
            pool = replace(
                pool.with_shuffled_negatives(shuffle, study.negative_shuffle == "pooled"), real_negatives=real
            )
        inputs.pools.append(pool)
    inputs.hairpin_sets = sets if sets and sets.are_hairpins else None
    return inputs


def _task_of(pools: list[Pool]) -> str:
    tasks = {task_name(pool.labels): pool.dataset for pool in pools}
    if len(tasks) > 1:
        kinds = " and ".join(f"{dataset} is {task}" for task, dataset in tasks.items())
        raise InputError(f"A study has one task, but {kinds}. Run them apart, or give them all one with --task.")
    return next(iter(tasks))


def _by_relatives(
    study: Study, pools: list[Pool], sets: SetReader | None, say: Callable[[str], None]
) -> Iterator[Pool]:
    """Each pool at each level of `relatives`. Pools of the same samples share one search."""
    searched: dict[tuple[Dataset, bytes], Pool] = {}
    for pool, level in product(pools, study.relatives):
        if level == "ignore" or not len(pool.samples):
            yield replace(pool, relatives=level)
            continue
        if (key := (pool.table, pool.rows.tobytes() + pool.samples.tobytes())) not in searched:
            of_hairpins = sets and sets.are_hairpins
            searched[key] = with_families(
                pool, sets.families_of(pool) if sets and of_hairpins else families_in_table(pool)
            )
            if not of_hairpins and (found := searched[key].families) and found.samples:
                related = f"{found.samples:,} of {len(pool.samples):,} samples have copies or close relatives"
                say(f"{pool.dataset}: {related}, in {counted(found.groups, 'group')}.")
        yield replace(pool, relatives=level, groups=searched[key].groups, families=searched[key].families)


def _with_test_sets(pools: list[Pool], reader: ExternalReader) -> list[Pool]:
    sources, read = _sources(reader.study), {}
    for pool in pools:
        if (key := (pool.table, pool.rows.tobytes(), pool.label_column)) not in read:
            source = sources.get(pool.dataset) or sources.get(pool.table.name) or reader.study.source()
            label = pool.label_column if source.label else None
            read[key] = reader.for_pool(pool, source.model_copy(update={"label": label}))
    return [replace(pool, external=read[pool.table, pool.rows.tobytes(), pool.label_column]) for pool in pools]


def _own_negatives(pool: Pool) -> Pool | None:
    """Where the user fixed the parts, those of the test part."""
    chosen = ~pool.labels if pool.is_test is None else ~pool.labels & pool.is_test
    return pool.take(chosen) if chosen.any() else None


def _without_folders(line: str, study: Study) -> str:
    """Notes go into the report, which is shared with people who need not know where the files were."""
    sources = (study, *study.datasets.values())
    for path in (getattr(source, key, None) for source in sources for key in FILE_KEYS):
        line = line.replace(str(path), path.name) if path else line
    return line


def _labelled_pools(
    study: Study, given: InMemory, say: Callable[[str], None], well_called: Callable[[Dataset], Dataset]
) -> Iterator[Pool]:
    if given.data is None and not (study.data or study.datasets):
        raise InputError("The study has no data. Name a file with data, or several with datasets or positives.")
    if files := [paths[0] for paths in study.negatives.values() if paths[0] not in NOT_FILES]:
        raise InputError(
            f"negatives: {files[0]!r} is not given, colshuf or rowshuf. Files of negatives go with positives, "
            "not with labelled data."
        )
    for name, source in _sources(study).items():
        matrices: list[Dataset] = []
        for column, table in _announced(read_each_label(source, given.data, given.labels, given.group), name, say):
            table = well_called(table)
            # Traits that were measured on the same samples share one table, and so its splits' matrices and kernels.
            same = (own for own in matrices if _is_same_matrix(own, table))
            matrices.append(next(same, replace(table, name=name or table.name)))
            pool = replace(Pool.of(table.name, table), label_column=column, table=matrices[-1])
            yield from (replace(pool, negatives=negatives) for negatives in study.negatives)


def _announced(by_label: dict[Any, Dataset], name: str, say: Callable[[str], None]) -> Iterator[tuple[Any, Dataset]]:
    """Each label's table under its name in the study, once the user has been told what is new in it."""
    last_notes: tuple[str, ...] = ()
    for column, table in by_label.items():
        table = replace(table, name=f"{name} {column}".strip() if len(by_label) > 1 else name or table.name)
        for line in (io.describe(table), *(note for note in table.notes if note not in last_notes)):
            say(line)
        last_notes = table.notes
        yield column, table


def _is_same_matrix(one: Dataset, other: Dataset) -> bool:
    """For two that were read from one file."""
    return np.array_equal(one.samples, other.samples) and np.array_equal(one.features, other.features)


def _sources(study: Study) -> dict[str, io.Source]:
    """A dataset takes the study's own reading settings, but for those that it gives."""
    named = study.datasets or {"": io.Source()}
    return {name: study.source(**own.model_dump(exclude_defaults=True)) for name, own in named.items()}


def _after_sample_qc(table: Dataset, min_call_rate: float, inputs: Inputs, say: Callable[[str], None]) -> Dataset:
    kept = well_called_samples(table, min_call_rate)
    if kept.all():
        return table
    inputs.dropped_samples.setdefault(table.name, []).extend(table.samples[~kept].tolist())
    say(f"Dropped {counted(int((~kept).sum()), 'sample')} with a call rate under {100 * min_call_rate:g}%.")
    return table.take_samples(kept)
