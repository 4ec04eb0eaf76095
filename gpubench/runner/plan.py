"""A study's cells, and the jobs that they are done in."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from gpubench.engines import Placement, open_engine
from gpubench.engines.base import Engine
from gpubench.engines.batched.memory import Shape
from gpubench.engines.batched.shelf import Shelf
from gpubench.protocol.draws import key_of
from gpubench.protocol.features import feature_count, names_in
from gpubench.protocol.pool import Pool
from gpubench.protocol.remedies import NEED_INNER_FOLDS
from gpubench.protocol.splits import Turn, turns
from gpubench.runner.hardware import Hardware, place
from gpubench.runner.inputs import Pools
from gpubench.study import MONTE_CARLO, Study, folds_of

COMMON_SETTINGS = (
    "seed", "test_size", "inner_folds", "min_call_rate", "max_correlation", "flip", "balance",
    "negative_shuffle", "relatives", "shuffles", "predictions", "engine", "device",
)  # fmt: skip
"""What every cell depends on, besides its data and its own levels."""

GPU_PROBLEMS, CPU_PROBLEMS, PROBLEMS_PER_CORE = 1000, 100, 6  # for one model in one job
JOBS_PER_CPU_WORKER = 4  # evens out their work; a GPU would lose more by running half empty
HOST_SHARE = 0.1  # of free memory, for one job's prepared matrices


class CellKey(NamedTuple):
    dataset: str
    negatives: str
    feature_set: str
    noise: float
    remedy: str
    scheme: str
    repeat: int
    fold: int
    model: str

    @property
    def turn(self) -> Turn:
        return Turn(self.scheme, self.repeat, self.fold)


Job = list[CellKey]


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs. Cells and jobs are made as they are asked for, so a long sweep holds few of them."""

    study: Study
    pools: Pools
    hardware: Hardware

    @cached_property
    def placements(self) -> dict[str, Placement]:
        models = self.study.models.items()
        return {name: place(self.study, name, model, self.largest, self.hardware) for name, model in models}

    @property
    def placed_algorithms(self) -> list[tuple[str, Placement]]:
        return [(model.algorithm, self.placements[name]) for name, model in self.study.models.items()]

    @property
    def uses_gpu(self) -> bool:
        return any(placement.device == "cuda" for placement in self.placements.values())

    @cached_property
    def skipped(self) -> list[tuple[str, str]]:
        """The models and remedies that cannot go together."""
        unweighable = [name for name, model in self.study.models.items() if not model.rules.takes_class_weights]
        return [(name, "class-weights") for name in unweighable if "class-weights" in self.study.remedies]

    @cached_property
    def largest(self) -> Shape:
        """No split's matrix is much larger."""
        study, pools = self.study, self.pools.values()
        rows = max(_rows(study, pool) for pool in pools)
        shares = [1 - study.test_size if s == MONTE_CARLO else 1 - 1 / folds_of(s) or 1 for s in study.schemes]
        features = max(feature_count(own, pool) for own in study.feature_sets.values() for pool in pools)
        calls = all(pool.table.is_genotypes for pool in pools)
        return Shape(rows, round(rows * max(shares)), features, calls)

    def engine_for(self, name: str, shelf: Shelf | None = None) -> Engine:
        model = self.study.models[name]
        return open_engine(self.placements[name], model.algorithm, model.scale, model.estimator, shelf)

    def cells_by_partition(self) -> Iterator[list[CellKey]]:
        study = self.study
        levels = [
            level
            for level in product(study.feature_sets, study.noise, study.remedies, study.models)
            if (level[3], level[2]) not in self.skipped
        ]
        for pool, turn in product(self.pools, turns(study)):
            yield [CellKey._make((*pool, *level[:3], *turn, level[3])) for level in levels]

    def cells(self) -> Iterator[CellKey]:
        return (cell for cells in self.cells_by_partition() for cell in cells)

    def stamp(self, cell: CellKey) -> int:
        """Names a result by all that decides it, so that a saved one is never served for anything else."""
        return key_of(self._stamps[cell.dataset, cell.negatives, cell.feature_set, cell.model], *cell[3:8])

    def fits(self, cell: CellKey) -> int:
        """Counting every candidate on every inner fold, and the refit."""
        return 1 + self._inner_folds(cell) * self._candidates[cell.model]

    def jobs(self, done: Container[int], workers: int) -> Iterator[Job]:
        """Whole partitions, enough to fill a device, or fewer if that would leave workers idle.

        Only with fewer partitions than workers is there a job for each model, since each then prepares the split again.
        """
        size, by_model = self.partitions_to_fill(), False
        if workers > 1:
            missing = sum(1 for _ in self._gathered(done, 1))
            wanted = workers * (1 if self.uses_gpu else JOBS_PER_CPU_WORKER)
            size, by_model = max(1, min(size, missing // wanted)), missing < workers
        for job in self._gathered(done, size):
            models = dict.fromkeys(cell.model for cell in job)
            yield from ([cell for cell in job if cell.model == model] for model in models) if by_model else [job]

    def _gathered(self, done: Container[int], size: int) -> Iterator[Job]:
        job: Job = []
        partitions = 0
        for cells in self.cells_by_partition():
            if missing := [cell for cell in cells if self.stamp(cell) not in done]:
                job, partitions = job + missing, partitions + 1
            if partitions == size:
                yield job
                job, partitions = [], 0
        if job:
            yield job

    def partitions_to_fill(self) -> int:
        """Engines that fit one at a time need no company, and smaller jobs lose less to an interruption."""
        study, shape = self.study, self.largest
        cells = next(self.cells_by_partition())
        problems = max(sum(1 + self._inner_folds(c) for c in cells if c.model == model) for model in study.models)
        batched_on_gpu = Placement("batched", "cuda") in self.placements.values()
        wanted = GPU_PROBLEMS if batched_on_gpu else max(CPU_PROBLEMS, PROBLEMS_PER_CORE * self.hardware.cores)
        each = len(study.feature_sets) * shape.rows * shape.features * (1 if shape.calls else 8)
        return max(1, min(-(-wanted // max(problems, 1)), int(HOST_SHARE * self.hardware.host_bytes / each)))

    def _inner_folds(self, cell: CellKey) -> int:
        """Remedies without class weights share one tuning, which is counted with the first of them."""
        tuned = [
            remedy for remedy in self.study.remedies if self._candidates[cell.model] > 1 or remedy in NEED_INNER_FOLDS
        ]
        first = next((remedy for remedy in tuned if remedy != "class-weights"), None)
        return self.study.inner_folds if cell.remedy in tuned and cell.remedy in (first, "class-weights") else 0

    @cached_property
    def _candidates(self) -> dict[str, int]:
        return {name: model.candidate_count for name, model in self.study.models.items()}

    @cached_property
    def _stamps(self) -> dict[tuple[str, str, str, str], int]:
        plain = self.study.to_plain()
        common = [plain[name] for name in COMMON_SETTINGS]
        feature_sets = {name: sorted(names_in(chosen)) or chosen for name, chosen in self.study.feature_sets.items()}
        return {
            (*key, set_name, name): key_of(common, key, pool.fingerprint, set_name, chosen, name, _as_run(model))
            for key, pool in self.pools.items()
            for set_name, chosen in feature_sets.items()
            for name, model in plain["models"].items()
        }


def _as_run(model: dict[str, Any]) -> list[tuple[str, Any]]:
    """Naive Bayes is always standardised, so rows that were made without that are not served."""
    return sorted((model | {"scale": model["scale"] or model["algorithm"] == "naive-bayes"}).items())


def _rows(study: Study, pool: Pool) -> int:
    positives = int(pool.labels.sum())
    return 2 * min(positives, len(pool.labels) - positives) if study.balance else len(pool.labels)
