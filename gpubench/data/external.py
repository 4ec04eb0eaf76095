"""A second dataset as the test: every model also learns from all of the study's data, and scores this."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubench import io, rna
from gpubench._utils.errors import InputError
from gpubench._utils.wording import counted
from gpubench.data.new_samples import in_line
from gpubench.data.pool import Pool
from gpubench.data.profile import profile_of, unit_columns
from gpubench.data.relatives import families_in_table
from gpubench.data.sets import SetReader
from gpubench.io.dataset import Dataset
from gpubench.io.formats.dispatch import read_table
from gpubench.io.reading import read_like
from gpubench.io.source import source_from
from gpubench.study import Study

OF_THE_STUDYS_DATA = {"data", "labels", "group", "split_by", "samples", "sheet", "ignore"}


@dataclass(frozen=True)
class ExternalReader:
    study: Study
    data: Any  # from Python, in place of the study's files
    labels: Any
    sets: SetReader | None
    say: Callable[[str], None]

    def for_pool(self, pool: Pool, source: io.Source) -> Pool:
        """Its samples that are not in `pool`, with the same features. `source` is how the pool was read."""
        if self.study.test is None and self.data is None:
            raise InputError("The scheme external needs a test set. Give it with --test, or test= from Python.")
        if self.sets and rna.is_fasta(self.study.test or "") != self.sets.are_hairpins:
            raise InputError("The test set must be FASTA if the study's sets are, and otherwise a table.")
        if self.sets and self.sets.are_hairpins:
            test = self.sets.test_set(pool)
            table, is_labelled = self._labelled(
                io.Source(), Dataset("test", test.samples, np.array(["row"]), test.rows[:, None] * 1.0), pool
            )
            assert table.labels is not None
            test, shared = replace(test, labels=table.labels), np.isin(test.rows, pool.rows)
        else:
            table, is_labelled = self._labelled(source.model_copy(update={"data": self.study.test}), self.data, pool)
            test, is_usable = self._aligned(table, pool)
            is_labelled, shared = is_labelled & is_usable, _shared(test, pool)
        if not (kept := is_labelled & ~shared).any():
            raise InputError(f"The test set has no labelled sample that is not also in {pool.dataset}.")
        left_out, size = int((shared & is_labelled).sum()), counted(int(kept.sum()), "sample")
        self.say(f"Test set for {pool.dataset}: {size}; {left_out:,} left out, as they are in both.")
        test = test.take(kept)
        return replace(
            test, samples=test.samples + np.where(np.isin(test.samples, pool.samples), " (test)", ""), left_out=left_out
        )

    def _labelled(self, like: io.Source, data: Any, pool: Pool) -> tuple[Dataset, NDArray[np.bool_]]:
        """Where files are their own labels, so is this one: without a labels file, it is all positives."""
        settings = like.model_dump(exclude=OF_THE_STUDYS_DATA) | {
            "data": like.data,
            "categories": pool.table.categories,
        }
        labels = self.labels
        if pool.label_column in getattr(labels, "columns", ()):
            labels = labels[pool.label_column]
        if labels is not None:
            settings |= {"label": None, "carriers_of": None}
        elif self.study.test_labels:
            label = like.label or read_table(self.study.test_labels).names[-1]
            settings |= {"labels": self.study.test_labels, "label": label, "carriers_of": None}
        elif self.sets:
            table = io.read(source_from(**settings), data)
            return replace(table, labels=np.ones(len(table.samples), bool)), np.ones(len(table.samples), bool)
        else:
            settings["labels"] = like.labels
        return read_like(source_from(**settings), data, labels, pool.classes, pool.table.carried)

    def _aligned(self, table: Dataset, pool: Pool) -> tuple[Pool, NDArray[np.bool_]]:
        """No model is fitted yet, so each feature is taken to matter by how well it follows the labels."""
        known = replace(pool.table.take_samples(pool.rows), labels=pool.labels, classes=pool.classes)
        targets = (
            pool.labels[:, None] == np.arange(len(pool.classes)) if len(pool.classes) > 2 else pool.labels[:, None]
        )
        telling = ((unit_columns(known.with_nan(np.float32)) @ unit_columns(targets * 1.0).T) ** 2).sum(axis=1) + 1e-9
        values, usable = in_line(table, profile_of(known), telling / telling.sum(), self.study.min_call_rate, self.say)
        aligned = replace(
            known.take_samples(np.zeros(0, int)),
            samples=table.samples,
            values=values,
            labels=table.labels,
            groups=None,
            is_test=None,
            parents=None,
        )
        return Pool.of(pool.dataset, aligned), usable


def _shared(test: Pool, pool: Pool) -> NDArray[np.bool_]:
    """By id, unless both only number their rows; and by values, under whatever id."""
    only_numbered = all(_is_only_numbered(own.samples) for own in (test, pool))
    values = np.vstack([pool.table.values[pool.rows], test.table.values])
    names = np.append(np.char.add("a", pool.samples), np.char.add("b", test.samples))
    both = Pool.of("", Dataset("", names, pool.table.features, values, labels=np.append(pool.labels, test.labels)))
    copies = families_in_table(both, with_kinship=False)["copies"]
    is_copy = np.isin(copies[len(pool.rows) :], copies[: len(pool.rows)])
    return is_copy | (np.isin(test.samples, pool.samples) & (not only_numbered))


def _is_only_numbered(samples: NDArray[np.str_]) -> bool:
    """Perhaps with a few rows dropped."""
    return bool(
        np.char.isdecimal(samples).all()
        and (np.diff(numbers := samples.astype(float)) > 0).all()
        and numbers[-1] < 2 * len(numbers)
    )
