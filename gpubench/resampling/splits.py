"""Which samples train and which test, which labels are flipped, and the inner folds: for many splits at once.

Draws go by sample id, so the order of a file's rows does not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import is_filled, runs, stacked
from gpubench._utils.threads import blocks, parallel_map
from gpubench.data.draws import keys_of, uniforms
from gpubench.data.pool import Pool
from gpubench.resampling.folds import assign_folds
from gpubench.study import BY_COLUMN, EXTERNAL, MONTE_CARLO, Study, folds_of
from gpubench.tasks import Task

WHOLE = "whole"  # the scheme of a model to keep: every sample trains, but for 1:1 sampling
SAMPLES_AT_ONCE = 2**17  # summed over splits; one thread's share


class SplitIds(NamedTuple):
    """Each split's place in its scheme. Repeats and folds count from 1."""

    scheme: NDArray[np.str_]
    repeat: NDArray[np.int32]
    fold: NDArray[np.int32]

    @classmethod
    def of(cls, repeats: dict[str, int]) -> Self:
        """All the splits of these schemes."""
        places = [np.indices((count, folds_of(scheme)), "i4").reshape(2, -1) + 1 for scheme, count in repeats.items()]
        return cls(np.repeat(list(repeats), [own.shape[1] for own in places]), *np.hstack(places))

    def take(self, index: Any) -> Self:
        return type(self)(self.scheme[index], self.repeat[index], self.fold[index])


@dataclass(frozen=True, eq=False)
class Splits:
    """A split's rows are its training samples, then its test samples, each in the order of its pool."""

    study: Study
    pools: Sequence[Pool]
    pool: NDArray[np.intp]  # each split's place in `pools`
    ids: SplitIds
    index: NDArray[np.int32]  # [splits, rows]: each row's place in the pool; -1 for padding
    n_train: NDArray[np.int32]

    @cached_property
    def task(self) -> Task:
        """Splits that are labelled or fitted together are of pools with as many classes."""
        return task_of(self.study, self.pools[self.pool[0]])

    @cached_property
    def n_rows(self) -> NDArray[np.int32]:
        return (self.index >= 0).sum(axis=1, dtype="i4")

    @cached_property
    def y(self) -> NDArray[Any]:
        """The clean labels [splits, rows]."""
        return self.by_row([pool.labels for pool in self.pools])

    def by_row(self, by_pool: Sequence[NDArray[Any]], split: Any = slice(None)) -> NDArray[Any]:
        """Spread a fact about each pool's samples over [splits, rows]."""
        pool, index = self.pool[split], self.index[split]
        return np.vstack([by_pool[pool[run.start]][index[run]] for run in runs(pool)])

    def training_labels(self, split: NDArray[np.intp], noise: NDArray[np.float64]) -> NDArray[Any]:
        """[pairs of a split and a noise rate, training rows]. All folds of a repeat share their flips."""
        y = self.y[split, : self.n_train.max()]
        if not noise.any():
            return y
        return self.task.with_noise(y, self._noise_uniforms[split], noise)

    def inner_folds(self, split: NDArray[np.intp], noise: NDArray[np.float64], y: NDArray[Any]) -> NDArray[np.int32]:
        """Each training row's fold, from 0, stratified on the noisy labels, which are all that a user has."""
        study, task = self.study, self.task
        draws = keys_of(study.seed, "inner folds", *self.ids.take(split), noise)
        groups, shares = [pool.group_keys for pool in self.pools], [1 / study.inner_folds] * study.inner_folds

        def assign(block: slice) -> NDArray[np.int32]:
            uniform = uniforms(self.by_row(groups, split[block])[:, : y.shape[1]], draws[block])
            return assign_folds(task.strata(y[block]), task.n_strata, uniform, self.n_train[split[block]], shares)

        return np.vstack(parallel_map(assign, blocks(len(split), -(-SAMPLES_AT_ONCE // y.shape[1]))))

    def real_negatives(self, split: NDArray[np.intp]) -> NDArray[np.intp]:
        """For splits of one pool: table rows of as many of its real negatives as each has test negatives; then -1."""
        real = self.pools[self.pool[split[0]]].real_negatives
        if real is None:
            return np.zeros((len(split), 0), np.intp)
        counts = (
            (~self.y[split] & ~self.is_training()[split] & (self.index[split] >= 0)).sum(axis=1).clip(0, len(real.rows))
        )
        counts[self.ids.scheme[split] == EXTERNAL] = 0
        distinct, line = np.unique(split, return_inverse=True)
        uniform = uniforms(real.sample_keys, keys_of(self.study.seed, "real negatives", *self.ids.take(distinct)))
        first = np.argpartition(uniform, (most := max(int(counts.max()), 1)) - 1)[:, :most]
        first = np.take_along_axis(first, np.take_along_axis(uniform, first, 1).argsort(), 1)
        return np.where(is_filled(counts), real.rows[first][line], -1)

    def is_training(self) -> NDArray[np.bool_]:
        return is_filled(self.n_train, self.index.shape[1])

    @cached_property
    def _noise_uniforms(self) -> NDArray[np.float64]:
        keys = self.by_row([pool.sample_keys for pool in self.pools])[:, : self.n_train.max()]
        uniform = uniforms(keys, keys_of(self.study.seed, "flips", self.ids.scheme, self.ids.repeat))
        return np.where(is_filled(self.n_train), uniform, np.inf)


def task_of(study: Study, pool: Pool) -> Task:
    return study.task_for(pool.labels, pool.classes)


def draw_splits(study: Study, pools: Sequence[Pool], pool: NDArray[np.intp], ids: SplitIds) -> Splits:
    parts = []
    for run in runs(pool * len(pool) + np.unique(ids.scheme, return_inverse=True)[1]):
        own = pools[pool[run.start]]
        size = -(-SAMPLES_AT_ONCE // len(own.samples))
        parts += [(own, ids.take(run).take(block)) for block in blocks(run.stop - run.start, size)]
    index, n_train = zip(*parallel_map(lambda part: _draw(study, *part), parts), strict=True)
    return Splits(study, [own.with_external for own in pools], pool, ids, stacked(index, -1), np.concatenate(n_train))


def whole_pool(study: Study, pool: Pool) -> Splits:
    return draw_splits(study, [pool], np.zeros(1, np.intp), SplitIds.of({WHOLE: 1}))


def _draw(study: Study, pool: Pool, ids: SplitIds) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For splits of one scheme."""
    members, scheme, task = _members(study, pool, ids), str(ids.scheme[0]), task_of(study, pool)
    if scheme == WHOLE:
        is_test = np.zeros(members.shape, bool)
    elif scheme == EXTERNAL:
        tested = np.arange(len(pool.samples), len(pool.with_external.samples), dtype="i4")
        members = np.hstack([members, np.tile(tested, (len(members), 1))])
        is_test = members >= len(pool.samples)
    elif scheme == BY_COLUMN:
        assert pool.is_test is not None
        is_test = pool.is_test[members]
    else:
        folds, lengths = folds_of(scheme), np.full(*members.shape)
        shares = [study.test_size, 1 - study.test_size] if scheme == MONTE_CARLO else [1 / folds] * folds
        uniform = uniforms(pool.group_keys[members], keys_of(study.seed, "split", scheme, ids.repeat))
        assigned = assign_folds(task.strata(pool.labels)[members], task.n_strata, uniform, lengths, shares)
        is_test = assigned == ids.fold[:, None] - 1
    return np.take_along_axis(members, np.argsort(is_test, kind="stable"), 1), (~is_test).sum(axis=1, dtype="i4")


def _members(study: Study, pool: Pool, ids: SplitIds) -> NDArray[np.int32]:
    """All; or for 1:1, as many of each stratum as the smallest has, within each part if the parts are fixed."""
    if not study.balance:
        return np.tile(np.arange(len(pool.samples), dtype="i4"), (len(ids.repeat), 1))
    draws, task, chosen = keys_of(study.seed, "sampling", ids.scheme, ids.repeat), task_of(study, pool), []
    strata = task.strata(pool.labels)
    for part in (True,) if pool.is_test is None else (pool.is_test, ~pool.is_test):
        by_stratum = [np.flatnonzero(part & (strata == stratum)) for stratum in range(task.n_strata)]
        count = min(map(len, by_stratum))
        for own in by_stratum if count else ():
            chosen.append(own[np.argpartition(uniforms(pool.sample_keys[own], draws), count - 1)[:, :count]])
    return np.sort(np.hstack([np.empty((len(draws), 0), int), *chosen]).astype("i4"))
