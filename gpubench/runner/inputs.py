"""Reading a study's data into pools: one for each dataset and kind of negatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gpubench import io
from gpubench.dataset import Dataset
from gpubench.errors import InputError
from gpubench.io.wording import counted
from gpubench.protocol.checks import check_feature_counts, check_pool
from gpubench.protocol.negatives import with_shuffled_negatives
from gpubench.protocol.pool import Pool
from gpubench.protocol.preparation import well_called_samples
from gpubench.rna import MapChunks, is_fasta
from gpubench.runner.sets import SetReader
from gpubench.study import Study
from gpubench.study.layers import NOT_FILES, SHUFFLES
from gpubench.study.schema import FILE_KEYS
from gpubench.terminal import Terminal

Pools = dict[tuple[str, str], Pool]


@dataclass
class Inputs:
    pools: Pools = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dropped_samples: dict[str, list[str]] = field(default_factory=dict)  # for their call rate, by dataset
    hairpin_sets: SetReader | None = None

    def fill(self, terminal: Terminal, map_chunks: MapChunks | None) -> dict[str, Any] | None:
        """Compute any hairpins' features, and return how."""
        return self.hairpin_sets.fold(terminal, map_chunks) if self.hairpin_sets else None


def read_inputs(study: Study, data: Any, labels: Any, terminal: Terminal) -> Inputs:
    """Hairpins are not folded yet, since that is slow: their pools are good for planning until `fill` is called."""
    inputs = Inputs()

    def say(line: str) -> None:
        inputs.notes.append(_without_folders(line, study))
        terminal.say(line)

    def well_called(table: Dataset) -> Dataset:
        return _after_sample_qc(table, study.min_call_rate, inputs, say)

    if data is not None and (study.data or study.datasets or study.positives):
        raise InputError("Give the data once: either name files in the study or pass a table.")
    sets = SetReader(study, say, well_called) if study.positives or is_fasta(study.data or "") else None
    for pool in sets.pools() if sets else _labelled_pools(study, data, labels, say, well_called):
        shuffle = study.negatives[pool.negatives][0]
        if shuffle in SHUFFLES:
            pool = with_shuffled_negatives(pool, shuffle, pooled=study.negative_shuffle == "pooled")
        check_pool(study, pool)
        inputs.pools[pool.dataset, pool.negatives] = pool
    check_feature_counts(study, inputs.pools.values())
    inputs.hairpin_sets = sets if sets and sets.are_hairpins else None
    return inputs


def _without_folders(line: str, study: Study) -> str:
    """Notes go into the report, which is shared with people who need not know where the files were."""
    sources = (study, *study.datasets.values())
    for path in (getattr(source, key) for source in sources for key in FILE_KEYS):
        line = line.replace(str(path), path.name) if path else line
    return line


def _labelled_pools(
    study: Study, data: Any, labels: Any, say: Callable[[str], None], well_called: Callable[[Dataset], Dataset]
) -> Iterator[Pool]:
    if data is None and not (study.data or study.datasets):
        raise InputError("The study has no data. Name a file with data, or several with datasets or positives.")
    if files := [paths[0] for paths in study.negatives.values() if paths[0] not in NOT_FILES]:
        raise InputError(
            f"negatives: {files[0]!r} is not given, colshuf or rowshuf. Files of negatives go with positives, "
            "not with labelled data."
        )
    for name, source in _sources(study).items():
        table = io.read_labelled(source, data, labels)
        table = replace(table, name=name or table.name)
        for line in (io.describe(table), *table.notes):
            say(line)
        table = well_called(table)
        yield from (Pool.of(table.name, table, negatives) for negatives in study.negatives)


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
