"""Timing every model on every engine, and setting the results side by side."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.wording import unknown
from gpubench.runner.plan import Plan
from gpubench.solvers.backends import open_device
from gpubench.study import Study
from gpubench.timing.measure import TOGETHER, Clock, Measurement, measure

ENGINES = ("batched", "batched:cpu", "batched:cuda", "cuml", "sklearn")
NEAR = 0.1  # of the SD of the reference's predictions of a trait


def plans_to_time(plan: Plan, engines: Sequence[str]) -> list[Plan]:
    """A plan for each model and each engine that has it. Any engine that cannot run is refused here."""
    plans = {}
    for choice in engines:
        if choice not in ENGINES:
            raise InputError(f"engines: {unknown('engine', choice, ENGINES)}.")
        engine, _, device = choice.partition(":")
        device = device or (plan.study.device if engine == "batched" else "auto")
        for name, model in plan.study.models.items():
            study: Study = plan.study.updated(models={name: model}, engine=engine, device=device)
            own = Plan(study, plan.pools, plan.hardware)
            if own.placements[name].engine == engine and len(own.cells()):
                plans[name, own.placements[name]] = own
    if not plans:
        raise InputError("None of these engines has any of the study's models. Add batched or sklearn to --engines.")
    return list(plans.values())


def compare(
    plans: list[Plan], budget: float | None, threads: int | None, terminal: Terminal, runs: int = 1
) -> pd.DataFrame:
    """The engines take turns, so that a busy spell of the machine slows them alike. Their runs share the budget."""
    rows, each = [], budget and budget / runs
    if plans[0].hardware.gpu:
        open_device("cuda").release_memory()  # what the study left in this process's pool is for the timed ones now
    with terminal.progress("Timings") as update:
        for run in range(runs):
            measured: dict[str, dict[Plan, Measurement]] = {}
            for done, plan in enumerate(plans, start=run * len(plans)):
                update(done, runs * len(plans))
                # A fresh process gives each a true cold start, and a peak of memory that is its own.
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    measurement = process.submit(_measure_and_tidy, plan, each, threads).result()
                measured.setdefault(next(iter(plan.study.models)), {})[plan] = measurement
            rows += [row for name, own in measured.items() for row in _rows(name, own)]
    hardware, timings = plans[0].hardware, over_runs(pd.DataFrame(rows))
    gpu = timings["device"].map({"cuda": hardware.gpu})
    return timings.assign(processor=hardware.processor, threads=hardware.cores, gpu=gpu)


def over_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each engine, model and rate: the median times with their range, and the worst of the rest."""
    runs = rows.groupby(["engine", "device", "model", "noise"], sort=False, dropna=False)
    return runs.agg(
        fits=("fits", "first"),
        runs=("fits", "size"),
        **{
            name + suffix: (name, how)
            for name in ("warm_seconds", "speedup")
            for suffix, how in (("", "median"), ("_min", "min"), ("_max", "max"))
        },
        **{name: (name, "median") for name in ("cpu_seconds", "cold_seconds")},
        **{name: (name, "max") for name in ("peak_host_mb", "peak_gpu_mb", "max_score_difference")},
        agreement=("agreement", "min"),
        **{name: (name, "max") for name in ("estimate", "message")},
    ).reset_index()


def _measure_and_tidy(plan: Plan, budget: float | None, threads: int | None) -> Measurement:
    try:
        return measure(plan, budget, threads)
    finally:
        get_reusable_executor().shutdown(kill_workers=True)  # or the process would wait for them to idle out


def _rows(name: str, measured: dict[Plan, Measurement]) -> Iterator[dict[str, Any]]:
    """The reference is scikit-learn if it was timed, and otherwise the last engine."""
    clocks = {plan: _scaled(plan, measurement) for plan, measurement in measured.items()}
    reference = next(
        (clocks[plan] for plan in clocks if plan.placements[name].engine == "sklearn"), [*clocks.values()][-1]
    )
    for plan, own in clocks.items():
        for rate, clock in own.items():
            gpu_bytes = clock.peak.gpu_bytes
            yield {
                **plan.placements[name]._asdict(),
                "model": name,
                "noise": np.nan if rate is TOGETHER else rate,
                "fits": plan.fits(plan.cells()).sum() // (1 if rate is TOGETHER else plan.shape.noise),
                "warm_seconds": clock.seconds,
                "cpu_seconds": clock.cpu_seconds,
                "cold_seconds": clock.seconds + measured[plan].start_up,
                "speedup": reference[rate].seconds / clock.seconds,
                "peak_host_mb": clock.peak.host_bytes / 1e6,
                "peak_gpu_mb": np.nan if gpu_bytes is None else gpu_bytes / 1e6,
                **_agreement(clock, reference[rate]),
                "estimate": clock.estimate,
                "message": clock.failure,
            }


def _scaled(plan: Plan, measurement: Measurement) -> dict[float | None, Clock]:
    """Each rate's clock, scaled to all its cells; then all rates, summed unless they were timed as one batch."""
    clocks, cells = measurement.clocks, len(plan.cells())
    for rate, clock in clocks.items():
        whole = cells if rate is TOGETHER else cells // len(plan.study.noise)
        clock.seconds = np.nan if clock.failure or not clock.cells else clock.seconds * whole / clock.cells
        clock.cpu_seconds = clock.seconds * max(clock.cpu_spent, 0) / clock.spent if clock.spent else np.nan
        clock.estimate |= clock.cells < whole
    parts = list(clocks.values())
    summed = Clock(
        seconds=sum(clock.seconds for clock in parts),
        cpu_seconds=sum(clock.cpu_seconds for clock in parts),
        estimate=any(clock.estimate for clock in parts),
        peak=max((clock.peak for clock in parts), key=lambda peak: peak.size),
        answers={cell: answer for clock in parts for cell, answer in clock.answers.items()},
        failure=max(clock.failure for clock in parts),
    )
    return clocks if TOGETHER in clocks else clocks | {TOGETHER: summed}


def _agreement(clock: Clock, reference: Clock) -> dict[str, float]:
    pairs = [(answer, reference.answers[cell]) for cell, answer in clock.answers.items() if cell in reference.answers]
    if not pairs:
        return {"agreement": np.nan, "max_score_difference": np.nan}
    return {
        "agreement": float(np.concatenate([_agrees(ours[1], theirs[1]) for ours, theirs in pairs]).mean()),
        "max_score_difference": max(float(np.abs(ours[0] - theirs[0]).max()) for ours, theirs in pairs),
    }


def _agrees(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[np.bool_]:
    return np.abs(ours - theirs) <= NEAR * theirs.std() if ours.dtype.kind == "f" else ours == theirs
