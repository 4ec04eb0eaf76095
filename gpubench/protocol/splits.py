"""Which samples train and which test, which labels are flipped, and the inner folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench.protocol.draws import uniforms
from gpubench.protocol.pool import Pool
from gpubench.protocol.stratify import deal
from gpubench.study import BY_COLUMN, MONTE_CARLO, Study, folds_of


class Turn(NamedTuple):
    """One split's place in its scheme. Repeats and folds count from 1."""

    scheme: str
    repeat: int
    fold: int


def turns(study: Study) -> Iterator[Turn]:
    """Beside Monte Carlo, a k-fold scheme is repeated until it has as many splits."""
    for scheme in study.schemes:
        folds = folds_of(scheme)
        repeats = -(-study.repeats // folds) if MONTE_CARLO in study.schemes else study.repeats
        yield from (Turn(scheme, repeat + 1, fold + 1) for repeat in range(repeats) for fold in range(folds))


@dataclass(frozen=True, eq=False)
class Partition:
    """`train` and `test` are positions in the pool. Draws go by sample id, so row order does not matter."""

    study: Study
    pool: Pool
    turn: Turn
    train: NDArray[np.intp]
    test: NDArray[np.intp]

    def labels(self, noise: float) -> NDArray[np.bool_]:
        """The training labels. One that is flipped at some rate is flipped at every higher rate."""
        clean = self.pool.labels[self.train]
        return clean ^ (self._exposure < noise) if noise else clean

    def inner_folds(self, noise: float) -> NDArray[np.intp]:
        """Each training row's fold, from 0, stratified on the noisy labels, which are all that a user has."""
        luck = uniforms(self.pool.group_keys[self.train], self.study.seed, "inner folds", *self.turn, noise)
        count = self.study.inner_folds
        return deal(self.labels(noise), self.pool.group_codes[self.train], luck, [1 / count] * count)

    @cached_property
    def _exposure(self) -> NDArray[np.float64]:
        """The lowest rate that flips each training label."""
        luck = uniforms(self.pool.sample_keys[self.train], self.study.seed, "flips", self.turn.scheme, self.turn.repeat)
        if self.study.flip == "both":
            return luck
        return np.where(self.pool.labels[self.train] == (self.study.flip == "positives"), luck, 1)


def partition(study: Study, pool: Pool, turn: Turn) -> Partition:
    members = _members(study, pool, turn)
    is_test = _is_test(study, pool, turn, members)
    return Partition(study, pool, turn, members[~is_test], members[is_test])


def whole_pool(study: Study, pool: Pool) -> Partition:
    """Every sample trains, but for 1:1 sampling."""
    turn = Turn("whole", 1, 1)
    return Partition(study, pool, turn, _members(study, pool, turn), np.arange(0))


def _is_test(study: Study, pool: Pool, turn: Turn, members: NDArray[np.intp]) -> NDArray[np.bool_]:
    if turn.scheme == BY_COLUMN:
        assert pool.is_test is not None
        return pool.is_test[members]
    folds = folds_of(turn.scheme)
    shares = [study.test_size, 1 - study.test_size] if turn.scheme == MONTE_CARLO else [1 / folds] * folds
    luck = uniforms(pool.group_keys[members], study.seed, "split", turn.scheme, turn.repeat)
    return deal(pool.labels[members], pool.group_codes[members], luck, shares) == turn.fold - 1


def _members(study: Study, pool: Pool, turn: Turn) -> NDArray[np.intp]:
    """All; or for 1:1, the smaller class and as many of the larger, within each part if the parts are fixed."""
    if not study.balance:
        return np.arange(len(pool.labels))
    luck = uniforms(pool.sample_keys, study.seed, "sampling", turn.scheme, turn.repeat)
    chosen = []
    for part in (True,) if pool.is_test is None else (pool.is_test, ~pool.is_test):
        smaller, larger = sorted((np.flatnonzero(part & pool.labels), np.flatnonzero(part & ~pool.labels)), key=len)
        chosen += [smaller, larger[np.argpartition(luck[larger], len(smaller) - 1)[: len(smaller)]]]
    return np.sort(np.concatenate(chosen))
