"""Facts about samples from a second file or from Python, put in the order of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted, listed
from gpubench.io import names
from gpubench.io.contents import Contents
from gpubench.io.formats.memory import as_word, counts_rows, to_host
from gpubench.io.source import Source
from gpubench.io.tables.table import Table


def join_table(table: Table, contents: Contents, source: Source) -> tuple[pd.DataFrame, list[str]]:
    """The table's label, group, split and parent columns, and notes on the join."""
    samples = contents.data.samples.tolist()
    for label in source.label_columns:
        table.index_of(label, "--label")
    wanted = {i for name in source.sample_columns if (i := names.find(name, table.names)) is not None}
    parents = names.find_usual((*names.FATHERS, *names.MOTHERS), table.names)
    family_ids = names.find_usual(("fid", "iid"), table.names) if parents else []
    columns = {table.names[i]: table.column(i) for i in sorted({*wanted, *parents, *family_ids})}
    ids = _ids_of(table, contents, source, wanted)
    _refuse_other_numbering(table.origin, ids, contents)
    joined, notes = _join(table.origin, pd.DataFrame(columns, index=ids), samples)
    if contents.numbered:
        notes.append(
            f"The data has no ids, so those in {table.origin} are taken as its row numbers, from {samples[0]}."
        )
    return joined, [*table.notes, *notes]


def _ids_of(table: Table, contents: Contents, source: Source, taken: set[int]) -> list[str]:
    """Of the columns that may hold ids, the one that matches the most samples."""
    samples = contents.data.samples.tolist()
    candidates = [table.column(i) for i in _id_columns(table, contents, source, taken)]
    if not candidates:
        if contents.numbered and len(table.codes) == len(samples):
            return samples
        raise InputError(f"{table.origin} has no column of sample ids. Add one, so that labels cannot slip a row.")
    for family in names.find_usual(("fid",), table.names):
        candidates.append([f"{fid}_{iid}" for fid, iid in zip(table.column(family), candidates[0], strict=True)])
    candidates.append([names.ARRAY_SUFFIX.sub("", name) for name in candidates[0]])
    matches = [len(set(samples).intersection(ids)) for ids in candidates]
    best = [ids for ids, count in zip(candidates, matches, strict=True) if count == max(matches)]
    if max(matches) and any(ids != best[0] for ids in best):
        raise InputError(f"Several columns of {table.origin} could hold the sample ids. Name the one with --id.")
    return best[0]


def _id_columns(table: Table, contents: Contents, source: Source, taken: set[int]) -> list[int]:
    """--id may name a column of either file. Row numbers match numeric ids by chance, so they are the last resort."""
    if source.id is not None and (
        names.find(source.id, table.names) is not None or names.find(source.id, list(contents.facts)) is None
    ):
        return [table.index_of(source.id, "--id")]
    counters = names.find_usual(names.ROW_NUMBERS, table.names)
    usual = [i for i in names.find_usual(names.SAMPLE_IDS, table.names) if i not in counters]
    others = [i for i in range(min(len(table.names), 50)) if i not in taken]
    distinct = [i for i in others if 2 * len(set(table.column(i))) > len(table.codes)]
    counting = [
        i for i in distinct if _counts_rows(table.column(i)) or (i in counters and table.column(i)[0].isdigit())
    ]
    return names.find_usual(("iid",), table.names) or usual or [i for i in distinct if i not in counting] or distinct


def _counts_rows(words: list[str]) -> bool:
    return any(words == [str(first + i) for i in range(len(words))] for first in (0, 1))


def _refuse_other_numbering(origin: object, ids: list[str], contents: Contents) -> None:
    """pandas numbers rows from 0 and R from 1. Joined, they would match well and slip every label by a row."""
    samples = contents.data.samples.tolist()
    if contents.numbered:
        slips = not set(ids) <= {*samples, ""}
    else:
        slips = _counts_rows(ids) and _counts_rows(samples) and ids[0] != samples[0]
    if slips:
        raise InputError(
            f"The data's samples are only numbered, {samples[0]} to {samples[-1]}, and the ids in {origin} "
            f"({listed(ids, most=3)}) are not those numbers. Give both files a column with the same ids."
        )


def _join(origin: object, facts: pd.DataFrame, samples: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    facts = facts[facts.index != ""]
    is_known = facts.index.isin(samples)
    if not is_known.any():
        raise InputError(
            f"No id in {origin} matches a sample: it has {listed(facts.index, most=3)}, and the data has "
            f"{listed(samples, most=3)}. Ids are compared as text. Name their column with --id, or add "
            "--samples-in columns if the data has a row for each feature."
        )
    distinct = facts[~facts.map(names.label_key).assign(_id=facts.index).duplicated().to_numpy()]
    if twice := names.repeated(distinct.index):
        raise InputError(f"{origin} lists {listed(twice)} more than once, with different values. Keep one row each.")
    strangers = facts.index[~is_known].unique()
    note = f"Not in the data: {counted(len(strangers), 'id')} of {origin} ({listed(strangers, most=3)})."
    return distinct.reindex(samples, fill_value=""), [note] if len(strangers) else []


def join_values(labels: Any, contents: Contents, what: str = "labels") -> tuple[list[str], list[str]]:
    """Labels from Python as text, and notes on the join. A Series is joined on its index."""
    labels, samples = to_host(labels), contents.data.samples.tolist()
    values = np.asarray(labels, dtype=object)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.ndim != 1:
        raise InputError(f"{what} has the shape {values.shape}. Pass one value for each sample.")
    words = [names.tidy(as_word(value)) for value in values]
    if isinstance(labels, pd.Series | pd.DataFrame):
        ids = [names.tidy(as_word(name)) for name in labels.index]
        if counts_rows(labels.index) and not set(ids) >= set(samples):
            raise InputError(
                f"The index of {what} only counts its rows, and the samples are {listed(samples, most=3)}. Index it "
                f"by those ids or, if it is in the samples' order, pass {what}.to_numpy()."
            )
        joined, notes = _join(what, pd.DataFrame({"label": words}, index=ids), samples)
        return joined["label"].tolist(), notes
    if len(words) != len(samples):
        raise InputError(f"There are {len(words):,} {what} for {len(samples):,} samples. Pass one for each sample.")
    return words, []
