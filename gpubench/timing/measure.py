"""Timing one model on one engine. The clock covers tuning and refits; preparation, which engines share, is left out."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil

from gpubench._utils.arrays import runs
from gpubench._utils.threads import using_threads
from gpubench.engines.fit_by_fit import FitByFit
from gpubench.engines.warm_up import easy_batch
from gpubench.resampling import evaluation
from gpubench.resampling.matrices import Matrices
from gpubench.runner.jobs import cells_by_model, prepare_job
from gpubench.runner.plan import Cells, Plan
from gpubench.solvers.backends import open_device
from gpubench.timing.peak_memory import Peak, gpu_bytes_in_use, watching_memory
from gpubench.timing.sampling import Sampled

TOGETHER = None  # in place of a rate: all rates in one batch, as a run does them
COMPARED = 200  # cells of each rate whose scores are kept


@dataclass
class Clock:
    """One rate's."""

    seconds: float = 0.0  # with an estimate for any inner folds left out
    cpu_seconds: float = 0.0  # in the same proportion, once that is scaled to all cells
    spent: float = 0.0
    cpu_spent: float = 0.0  # by all threads and worker processes
    cells: int = 0
    estimate: bool = False  # some folds or splits were left out
    peak: Peak = field(default_factory=Peak)
    answers: dict[int, tuple[Any, Any]] = field(default_factory=dict)  # each cell's scores and predictions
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
    clocks, allowance = {rate: Clock() for rate in rates}, budget / len(rates) if budget else np.inf
    gpu_baseline = gpu_bytes_in_use() if plan.placements[name].device == "cuda" else None
    with using_threads(threads):
        start_up = _start_up(plan, name)
        for job in _jobs(plan, growing=bool(budget)):
            if not (running := {rate: clock for rate, clock in clocks.items() if clock.spent < allowance}):
                break
            prepared, ((_, cells, levels),) = prepare_job(plan, job), cells_by_model(plan, job)
            for rate, clock in running.items():
                if isinstance(prepared, str):
                    clock.failure = prepared
                    continue
                own = slice(None) if rate is TOGETHER else levels.noise == rate
                prepared.stack.free_layouts()  # each clock pays for its own
                with watching_memory(gpu_baseline) as peak:
                    own_levels = evaluation.Cells(levels.matrix[own], levels.noise[own], levels.remedy[own])
                    _time_cells(plan, prepared, cells[own], own_levels, clock, allowance - clock.spent)
                clock.cpu_spent -= peak.watcher_cpu_seconds
                clock.peak = max(clock.peak, peak, key=lambda each: each.size)
    return Measurement(start_up, clocks)


def _jobs(plan: Plan, growing: bool) -> Iterator[Cells]:
    """In one random order on every engine, so that samples are fair and overlap."""
    cells, most = plan.cells(), plan.splits_to_fill()
    cells = cells[np.argsort(plan.shared_split(cells), kind="stable")]
    splits = [cells[run] for run in runs(plan.shared_split(cells))]
    order, size = np.random.default_rng(plan.study.seed).permutation(len(splits)).tolist(), 1 if growing else most
    while order:
        yield from plan.jobs(np.concatenate([splits[place] for place in sorted(order[:size])]))
        order, size = order[size:], min(2 * size, most)


def _start_up(plan: Plan, name: str) -> float:
    """Imports, compiled code and worker processes, all loaded by two cheap fits for each core."""
    model, laps = plan.study.models[name], []
    cheap = model.grid | ({"trees": (2,)} if "trees" in model.learner.default_grid else {})
    for _ in range(2):
        start = time.perf_counter()
        batch = easy_batch(
            model.learner, plan.placements[name].device, plan.largest.is_genotypes, cheap, plan.task.name
        )
        plan.engine_for(name).solve(batch.take([0] * 2 * plan.hardware.cores))
        laps.append(time.perf_counter() - start)
    return max(laps[0] - laps[1], 0.0)


def _time_cells(
    plan: Plan, matrices: Matrices, cells: Cells, levels: evaluation.Cells, clock: Clock, seconds_left: float
) -> None:
    (name,) = plan.study.models
    on_gpu = plan.placements[name].device == "cuda"
    workers_before = _workers_cpu_seconds()
    start, cpu_start, engine = _now(on_gpu), time.process_time(), plan.engine_for(name)
    sampled = Sampled(engine, seconds_left) if isinstance(engine, FitByFit) and seconds_left < np.inf else None
    outcomes = evaluation.evaluate(sampled or engine, matrices, name, levels)
    spent = _now(on_gpu) - start
    clock.cpu_spent += time.process_time() - cpu_start + max(_workers_cpu_seconds() - workers_before, 0)
    clock.spent += spent
    clock.seconds += spent + (sampled.seconds_spared - sampled.seconds_repeated if sampled else 0)
    clock.cells += len(cells)
    clock.estimate |= bool(sampled and sampled.seconds_spared)
    clock.failure = max(clock.failure, *outcomes.failure)
    for line in np.flatnonzero(outcomes.failure == "")[: COMPARED - len(clock.answers)]:
        rows = slice(outcomes.refits.batch.n_test[line])
        clock.answers[int(cells[line])] = outcomes.scores[line, rows], outcomes.predicted[line, rows]


def _workers_cpu_seconds() -> float:
    """Of this process's children, running or ended."""
    own = psutil.Process()
    total = (ended := own.cpu_times()).children_user + ended.children_system
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += (running := child.cpu_times()).user + running.system
    return float(total)


def _now(on_gpu: bool) -> float:
    if on_gpu:
        open_device("cuda").xp.cuda.Device().synchronize()
    return time.perf_counter()
