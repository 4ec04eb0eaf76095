"""Timing one model on one engine. The clock covers tuning and refits; preparation, which engines share, is left out."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpubench.engines import open_device
from gpubench.engines.base import Failure
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.protocol.evaluation import Cell, evaluate
from gpubench.protocol.features import Split
from gpubench.protocol.tuning import Trial
from gpubench.runner.jobs import Prepared, prepare_job, split_key
from gpubench.runner.plan import CellKey, Job, Plan
from gpubench.threads import using_threads
from gpubench.timing.peak_memory import Peak, gpu_bytes_in_use, watching_memory
from gpubench.timing.sampling import Sampled

TOGETHER = None  # in place of a rate: all rates in one batch, as a run does them
COMPARED = 200  # cells of each rate whose scores are kept


@dataclass
class Clock:
    """One rate's."""

    seconds: float = 0.0  # with an estimate for any inner folds left out
    spent: float = 0.0
    cells: int = 0
    estimate: bool = False  # some folds or splits were left out
    peak: Peak = field(default_factory=Peak)
    answers: dict[CellKey, tuple[Any, Any]] = field(default_factory=dict)  # scores and predictions
    failure: str = ""


@dataclass
class Measurement:
    start_up: float  # what the first call in a process takes, over and above a later one
    clocks: dict[float | None, Clock]


def measure(plan: Plan, budget: float | None, threads: int | None) -> Measurement:
    """For a plan of one model, in a fresh process. With a budget, splits are sampled until it is spent."""
    (name,) = plan.study.models
    rates: list[float | None] = list(plan.study.noise)
    rates += [TOGETHER] * (plan.placements[name].engine == "batched" and len(rates) > 1)
    clocks, start_up = {rate: Clock() for rate in rates}, None
    allowance = budget / len(rates) if budget else np.inf
    gpu_baseline = gpu_bytes_in_use() if plan.placements[name].device == "cuda" else None
    with using_threads(threads):
        for job in _jobs(plan, growing=bool(budget)):
            if not (running := {rate: clock for rate, clock in clocks.items() if clock.spent < allowance}):
                break
            prepared = prepare_job(plan, job)
            start_up = _start_up(plan, name, prepared) if start_up is None else start_up
            for rate, clock in running.items():
                cells = [cell for cell in job if rate in (TOGETHER, cell.noise)]
                with watching_memory(gpu_baseline) as peak:
                    _time_cells(plan, cells, prepared, clock, allowance - clock.spent)
                clock.peak = max(clock.peak, peak, key=lambda each: each.size)
    return Measurement(start_up or 0.0, clocks)


def _jobs(plan: Plan, growing: bool) -> Iterator[Job]:
    """In one random order on every engine, so that samples are fair and overlap."""
    partitions, most = list(plan.cells_by_partition()), plan.partitions_to_fill()
    order = np.random.default_rng(plan.study.seed).permutation(len(partitions)).tolist()
    size = 1 if growing else most
    while order:
        yield [cell for place in order[:size] for cell in partitions[place]]
        order, size = order[size:], min(2 * size, most)


def _start_up(plan: Plan, name: str, prepared: Prepared) -> float:
    """Imports, compiled code and worker processes, all loaded by one cheap fit for each core."""
    split = next((each for each in prepared.values() if isinstance(each, Split) and each.counts.kept), None)
    if split is None:
        return 0.0
    trial, rows = Trial(split, 0.0, name, plan.study.models[name], False), split.matrix.train_rows
    cheap = {key: 2 if key == "trees" else value for key, value in trial.candidates[0].items()}
    problem, laps = trial.problem(np.ones(rows, bool), np.arange(rows, rows + 1), [cheap], -1), []
    for _ in range(2):
        start = time.perf_counter()
        plan.engine_for(name).solve([replace(problem) for _ in range(2 * plan.hardware.cores)])
        laps.append(time.perf_counter() - start)
    return max(laps[0] - laps[1], 0.0)


def _time_cells(plan: Plan, keys: list[CellKey], prepared: Prepared, clock: Clock, seconds_left: float) -> None:
    name = keys[0].model
    ready = {key: split for key in keys if isinstance(split := prepared[split_key(key)], Split)}
    cells = [Cell(split, key.noise, key.remedy) for key, split in ready.items()]
    on_gpu = plan.placements[name].device == "cuda"
    start, engine = _now(on_gpu), plan.engine_for(name)
    sampled = Sampled(engine, seconds_left) if isinstance(engine, FitByFit) and seconds_left < np.inf else None
    outcomes = evaluate(sampled or engine, name, plan.study.models[name], cells)
    spent = _now(on_gpu) - start
    spared = sampled.seconds_spared if sampled else 0.0
    clock.seconds, clock.spent, clock.cells = (
        clock.seconds + spent + spared,
        clock.spent + spent,
        clock.cells + len(cells),
    )
    clock.estimate |= spared > 0
    for key, outcome in zip(ready, outcomes, strict=True):
        if isinstance(outcome, Failure):
            clock.failure = outcome.reason
        elif len(clock.answers) < COMPARED:
            clock.answers[key] = outcome.scores, outcome.predicted


def _now(on_gpu: bool) -> float:
    if on_gpu:
        open_device("cuda").xp.cuda.Device().synchronize()
    return time.perf_counter()
