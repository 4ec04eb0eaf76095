"""Reading a study's data into pools: one for each dataset and kind of negatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gpubench import io
from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.wording import counted
from gpubench.data.call_rate import well_called_samples
from gpubench.data.pool import Pool
from gpubench.data.sets import SetReader
from gpubench.io.dataset import Dataset
from gpubench.rna import MapChunks, is_fasta
from gpubench.study import Study
from gpubench.study.layers import NOT_FILES, SHUFFLES
from gpubench.study.schema import FILE_KEYS


@dataclass
class Inputs:
    pools: list[Pool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dropped_samples: dict[str, list[str]] = field(default_factory=dict)  # for their call rate, by dataset
    hairpin_sets: SetReader | None = None

    def fill(self, terminal: Terminal, map_chunks: MapChunks | None) -> None:
        """Compute any hairpins' features."""
        if self.hairpin_sets:
            self.hairpin_sets.fold(terminal, map_chunks)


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
            pool = pool.with_shuffled_negatives(shuffle, pooled=study.negative_shuffle == "pooled")
        inputs.pools.append(pool)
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
