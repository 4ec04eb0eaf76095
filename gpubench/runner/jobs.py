"""Doing a job, here or on a worker: prepare its splits once, then run each model on them."""

import time
from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from gpubench.engines.base import Failure
from gpubench.engines.batched.shelf import Shelf
from gpubench.protocol.evaluation import Cell, Outcome, evaluate
from gpubench.protocol.features import Split, prepare_splits
from gpubench.protocol.splits import Turn, partition
from gpubench.runner.plan import CellKey, Job, Plan
from gpubench.runner.units import Finished, unit_table
from gpubench.threads import parallel_map

SplitKey = tuple[str, str, Turn, str]
Prepared = dict[SplitKey, Split | Failure]


def split_key(cell: CellKey) -> SplitKey:
    return cell.dataset, cell.negatives, cell.turn, cell.feature_set


def prepare_job(plan: Plan, job: Job) -> Prepared:
    wanted: dict[tuple[str, str, Turn], list[str]] = defaultdict(list)
    for dataset, negatives, turn, feature_set in dict.fromkeys(map(split_key, job)):
        wanted[dataset, negatives, turn].append(feature_set)

    def prepare(key: tuple[str, str, Turn]) -> Prepared:
        try:
            splits = prepare_splits(partition(plan.study, plan.pools[key[:2]], key[2]), wanted[key])
            return {(*key, split.feature_set): split for split in splits}
        except Exception as error:  # the other splits go on
            return {(*key, feature_set): Failure.of(error) for feature_set in wanted[key]}

    return {key: split for part in parallel_map(prepare, wanted) for key, split in part.items()}


def run_job(plan: Plan, job: Job, prepared: Prepared) -> Iterator[pa.Table]:
    """A unit for each model, as it is finished."""
    shelf = Shelf()
    for name in dict.fromkeys(cell.model for cell in job):
        splits = {cell: prepared[split_key(cell)] for cell in job if cell.model == name}
        ready = {cell: split for cell, split in splits.items() if isinstance(split, Split)}
        start = time.perf_counter()
        outcomes = _outcomes(plan, name, shelf, [Cell(split, cell.noise, cell.remedy) for cell, split in ready.items()])
        finished: list[Finished] = list(zip(ready, ready.values(), outcomes, strict=True))
        finished += [(cell, None, split) for cell, split in splits.items() if isinstance(split, Failure)]
        yield unit_table(plan, finished, time.perf_counter() - start)


def _outcomes(plan: Plan, name: str, shelf: Shelf, cells: list[Cell]) -> list[Outcome | Failure]:
    try:
        return evaluate(plan.engine_for(name, shelf), name, plan.study.models[name], cells)
    except Exception as error:  # the other models go on
        return [Failure.of(error)] * len(cells)
