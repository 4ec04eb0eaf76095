"""A study's cells, as a table. A cell is one model on one split, at one level of each factor.

A cell is known by its place in the product of all the axes, so a set of cells is an array of integers.
"""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.arrays import runs
from gpubench.data.draws import keys_of
from gpubench.data.feature_sets import feature_count, names_in
from gpubench.data.pool import POOL_FACTORS, Pool
from gpubench.engines import Engine, Placement, open_engine
from gpubench.resampling import PROTOCOL_VERSION
from gpubench.resampling.splits import SplitIds, task_of
from gpubench.rna.cache import current_versions
from gpubench.solvers.backends.team import mix
from gpubench.solvers.stack import Shape
from gpubench.study import EXTERNAL, MONTE_CARLO, NEED_INNER_FOLDS, Study, folds_of
from gpubench.study.hardware import Hardware, place, preparing_device
from gpubench.tasks import Task

COMMON_SETTINGS = (
    "seed", "test_size", "inner_folds", "min_call_rate", "max_correlation", "flip", "balance",
    "negative_shuffle", "shuffles", "metric", "importance", "predictions", "engine", "device",
)  # fmt: skip
"""What every cell depends on, besides its data and its own levels."""

GPU_PROBLEMS, CPU_PROBLEMS, PROBLEMS_PER_CORE = 1000, 100, 6  # for one model in one job
LEAST_VALUES = 2**23  # of a job's problems together: on tiny matrices, fewer would not repay the job's own cost
JOBS_PER_CPU_WORKER = 4  # evens out their work; a GPU would lose more by running half empty
MEMORY_SHARE = 0.05  # of what is free, for one job's matrices. Preparing them takes as much again, for a moment.

Cells = NDArray[np.intp]


class Axes(NamedTuple):
    """Some cells' places along each axis."""

    pool: Any
    split: Any
    feature_set: Any
    noise: Any
    remedy: Any
    model: Any


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs."""

    study: Study
    pools: list[Pool]
    hardware: Hardware
    of_hairpins: bool = False

    @cached_property
    def task(self) -> Task:
        """That of the pool with the most classes. All pools have the same kind."""
        return task_of(self.study, max(self.pools, key=lambda pool: len(pool.classes)))

    @cached_property
    def leading_pool(self) -> NDArray[np.intp]:
        """For each pool, the first whose matrices are the same: a trait's splits do not depend on its values."""
        first: dict[Any, int] = {}
        keys = (
            place if pool.classes or pool.external else (pool.table, pool.relatives)
            for place, pool in enumerate(self.pools)
        )
        return np.array([first.setdefault(key, place) for place, key in enumerate(keys)])

    @cached_property
    def split_ids(self) -> SplitIds:
        return SplitIds.of(self.study.repeats_by_scheme)

    @cached_property
    def shape(self) -> Axes:
        study = self.study
        levels: tuple[Any, ...] = (
            self.pools,
            self.split_ids.fold,
            study.feature_sets,
            study.noise,
            study.remedies,
            study.models,
        )
        return Axes(*map(len, levels))

    @property
    def cells_per_split(self) -> int:
        """Counting any that are skipped."""
        return math.prod(self.shape[2:])

    def cells(self) -> Cells:
        """In the order of the result rows."""
        is_run = [
            [(model, remedy) not in self.skipped for model in self.study.models] for remedy in self.study.remedies
        ]
        return np.flatnonzero(np.broadcast_to(is_run, self.shape))

    def axes(self, cells: Cells) -> Axes:
        return Axes(*np.unravel_index(cells, self.shape))

    def keys(self, cells: Cells) -> dict[str, tuple[NDArray[Any], NDArray[np.intp]]]:
        """The columns that name cells: each one's levels, and the cells' places among them."""
        study, at = self.study, self.axes(cells)
        levels = {
            **{name: ([pool.levels[name] for pool in self.pools], at.pool) for name in POOL_FACTORS},
            "feature_set": (list(study.feature_sets), at.feature_set),
            "noise": (study.noise, at.noise),
            "remedy": (study.remedies, at.remedy),
            **{name: (own, at.split) for name, own in self.split_ids._asdict().items()},
            "model": (list(study.models), at.model),
        }
        return {name: (np.asarray(own), places) for name, (own, places) in levels.items()}

    @cached_property
    def skipped(self) -> list[tuple[str, str]]:
        """The models and remedies that cannot go together."""
        unweighable = [name for name, model in self.study.models.items() if not model.learner.takes_class_weights]
        return [(name, "class-weights") for name in unweighable if "class-weights" in self.study.remedies]

    @cached_property
    def methods(self) -> dict[str, Any]:
        """What decides results besides the data and the settings."""
        hairpins = {"hairpin features": current_versions().features} if self.of_hairpins else {}
        models = {name: model.method() for name, model in self.study.models.items()}
        return {"protocol": PROTOCOL_VERSION, **hairpins, "models": models}

    def stamps(self, cells: Cells) -> NDArray[np.uint64]:
        """A number that names a result by all that decides it, so that a saved one is never served for another."""
        stamps = np.zeros(len(cells), "u8")
        for keys, places in zip(self._keys_by_axis, self.axes(cells), strict=True):
            stamps = mix(stamps, keys[places])
        if EXTERNAL in self.study.repeats_by_scheme:  # so that a test set can be added to a finished study
            at, tests = (
                self.axes(cells),
                keys_of(np.array([pool.external and pool.external.fingerprint for pool in self.pools])),
            )
            stamps = np.where(self.split_ids.scheme[at.split] == EXTERNAL, mix(stamps, tests[at.pool]), stamps)
        return stamps

    @cached_property
    def _keys_by_axis(self) -> list[NDArray[np.uint64]]:
        study, plain = self.study, self.study.to_plain()
        common = [plain.get(name) for name in COMMON_SETTINGS], self.methods | {"models": None}
        by_axis = (
            [
                (common, pool.levels, pool.fingerprint, pool.real_negatives and pool.real_negatives.fingerprint)
                for pool in self.pools
            ],
            [(name, sorted(names_in(rule)) or rule) for name, rule in study.feature_sets.items()],
            study.noise,
            study.remedies,
            [(name, model, self.methods["models"][name]) for name, model in plain["models"].items()],
        )
        keys = [keys_of(np.array([json.dumps(level, sort_keys=True) for level in axis])) for axis in by_axis]
        return [keys[0], keys_of(*self.split_ids), *keys[1:]]

    def missing(self, done: NDArray[np.uint64]) -> Cells:
        cells = self.cells()
        return cells[~np.isin(self.stamps(cells), done)] if len(done) else cells

    def inner_folds(self, cells: Cells) -> NDArray[np.intp]:
        """For each cell. Remedies without class weights share one tuning, which is counted with the first of them."""
        remedies, counts = self.study.remedies, np.zeros(self.shape[-2:], np.intp)
        for column, model in zip(counts.T, self.study.models.values(), strict=True):
            tuned = [remedy for remedy in remedies if model.candidate_count > 1 or remedy in NEED_INNER_FOLDS]
            first = next((remedy for remedy in tuned if remedy != "class-weights"), None)
            column[:] = [remedy in tuned and remedy in (first, "class-weights") for remedy in remedies]
        return self.study.inner_folds * counts.ravel()[cells % counts.size]

    def fits(self, cells: Cells) -> NDArray[np.intp]:
        """For each cell: every candidate on every inner fold, and the refit."""
        candidates = np.array([model.candidate_count for model in self.study.models.values()])
        return 1 + self.inner_folds(cells) * candidates[cells % len(candidates)]

    @cached_property
    def largest(self) -> Shape:
        """No split's matrix is much larger."""
        study, pools = self.study, self.pools
        sizes = [np.bincount(self.task.strata(pool.labels)) for pool in pools]
        rows = int(max(len(own) * own.min() if study.balance else own.sum() for own in sizes))
        shares = [
            1 - study.test_size if s == MONTE_CARLO else 1 - 1 / folds_of(s) or 1 for s in study.repeats_by_scheme
        ]
        features = max(feature_count(own, pool.table) for own in study.feature_sets.values() for pool in pools)
        n_train = round(rows * max(shares))
        rows += (rows - n_train) // 2 * any(pool.real_negatives for pool in pools)
        rows += max(len(pool.with_external.rows) - len(pool.rows) for pool in pools)
        return Shape(rows, n_train, features, all(pool.table.is_genotypes for pool in pools))

    @cached_property
    def placements(self) -> dict[str, Placement]:
        return {
            name: place(self.study, name, self.largest, self.hardware, self.task.n_outputs)
            for name in self.study.models
        }

    @cached_property
    def preparing_device(self) -> str:
        table_bytes = sum(table.values.nbytes for table in {pool.table for pool in self.pools})
        return preparing_device(self.study, table_bytes + self._bytes_per_split / MEMORY_SHARE / 4, self.hardware)

    @property
    def placed_algorithms(self) -> list[tuple[str, Placement]]:
        return [(model.algorithm, self.placements[name]) for name, model in self.study.models.items()]

    @property
    def uses_gpu(self) -> bool:
        return any(placement.device == "cuda" for placement in self.placements.values())

    def engine_for(self, name: str) -> Engine:
        return open_engine(self.placements[name], self.study.models[name].learner)

    def jobs(self, cells: Cells, workers: int = 1) -> list[Cells]:
        """Whole splits, enough to fill a device, or fewer if that would leave workers idle.

        Only with fewer splits than workers is there a job for each model, since each then prepares the split again.
        """
        cells = cells[np.argsort(self.shared_split(cells), kind="stable")]
        starts, size = np.flatnonzero(np.diff(self.shared_split(cells), prepend=-1)), self.splits_to_fill()
        if workers > 1:
            size = max(1, min(size, len(starts) // (workers * (1 if self.uses_gpu else JOBS_PER_CPU_WORKER))))
        kinds = np.array([2 * len(pool.classes) + pool.table.is_genotypes for pool in self.pools])  # a batch holds one
        cuts = np.concatenate([starts[run][::size] for run in runs(kinds[self.axes(cells[starts]).pool])])
        jobs, models = np.split(cells, cuts[1:]), self.shape.model
        if len(starts) >= workers:
            return jobs
        return [job[job % models == model] for job in jobs for model in np.unique(job % models)]

    def shared_split(self, cells: Cells) -> NDArray[np.intp]:
        """A number for each cell's split, which is the same for traits that share its matrices."""
        pool, split = np.divmod(cells // self.cells_per_split, self.shape.split)
        return self.leading_pool[pool] * self.shape.split + split

    def splits_to_fill(self) -> int:
        """Engines that fit one at a time need no company, and smaller jobs lose less to an interruption."""
        hardware, placements = self.hardware, set(self.placements.values())
        problems = (1 + self.inner_folds(np.arange(self.cells_per_split))).reshape(-1, self.shape.model).sum(axis=0)
        problems *= np.bincount(self.leading_pool).max() * self.task.n_outputs
        wanted = max(CPU_PROBLEMS, PROBLEMS_PER_CORE * hardware.cores)
        wanted = GPU_PROBLEMS if Placement("batched", "cuda") in placements else wanted
        if all(placement.engine == "batched" for placement in placements):
            wanted = max(wanted, LEAST_VALUES // (self.largest.n_rows * self.largest.n_features))
        free = min(hardware.host_bytes, hardware.gpu_bytes if self.preparing_device == "cuda" else math.inf)
        return max(1, min(-(-wanted // int(problems.max())), int(MEMORY_SHARE * free / self._bytes_per_split)))

    @property
    def _bytes_per_split(self) -> int:
        shape = self.largest
        return len(self.study.feature_sets) * shape.n_rows * shape.n_features * (1 if shape.is_genotypes else 8)
