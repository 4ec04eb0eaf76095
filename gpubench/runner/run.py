"""One run, from start to finish."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.wording import counted
from gpubench.data.loading import InMemory, Inputs, read_inputs
from gpubench.resampling.checks import check_study
from gpubench.runner.executors import Executor, Resources, open_executor
from gpubench.runner.extension import check_extends, default_folder
from gpubench.runner.plan import Plan
from gpubench.runner.record import feature_qc, run_record, write_study_file
from gpubench.runner.tables import write_splits, write_tables
from gpubench.store import checksums
from gpubench.store.datasets import POOLS, save_pools
from gpubench.store.folder import RECORD, DamagedRecordError, RunFolder
from gpubench.store.units import save_unit, start_again
from gpubench.study import Study
from gpubench.study.hardware import wants_gpu
from gpubench.study.schema import files_named_in


@dataclass(frozen=True)
class Request:
    study: Study
    out: Path | None = None
    resources: Resources = Resources()  # noqa: RUF009
    in_memory: InMemory = InMemory()  # noqa: RUF009


@dataclass(frozen=True)
class Ready:
    plan: Plan
    inputs: Inputs
    executor: Executor


@contextmanager
def planned(request: Request, terminal: Terminal, *, in_process: bool = False) -> Iterator[Ready]:
    """All checks of the input are made here, before any fit."""
    study = request.study
    if request.out:
        check_extends(RunFolder(request.out), study)
    with open_executor(request.resources, wants_gpu(study), in_process=in_process) as executor:
        inputs = read_inputs(study, request.in_memory, terminal)
        check_study(study := inputs.study, inputs.pools)
        plan = Plan(study, inputs.pools, executor.hardware(), of_hairpins=bool(inputs.hairpin_sets))
        if len(plan.skipped) == len(study.remedies) * len(study.models):
            raise InputError(
                "None of these models takes class weights, so there is nothing to run. Add none to --remedies."
            )
        for line in _engine_lines(plan):
            terminal.say(line)
        yield Ready(plan, inputs, executor)


def folder_for(request: Request, plan: Plan) -> RunFolder:
    folder = RunFolder(request.out) if request.out else default_folder(plan)
    check_extends(folder, plan.study, plan)
    folder.refuse_inputs_among_outputs(files_named_in(plan.study.to_plain()))
    return folder


def carry_out(request: Request, ready: Ready, terminal: Terminal) -> Path:
    """Do what the folder lacks, and write its tables."""
    plan, folder = ready.plan, folder_for(request, ready.plan)
    ready.inputs.fill(terminal, ready.executor.map_chunks, plan.preparing_device)
    with folder.locked():
        check_extends(folder, plan.study, plan)  # another run may have come and gone since
        record = run_record(plan, ready.inputs, ready.executor.workers())
        folder.remove_drafts()
        if not _is_finished(folder, terminal):
            folder.write_record(record)
            write_study_file(folder, plan)
        done = start_again(folder, terminal.say)
        with folder.replacing(record) as draft, ThreadPoolExecutor(1) as background, _set_at_exit() as ended:
            writing = [
                background.submit(save_pools, folder, plan.pools, draft(POOLS), terminal.say),
                background.submit(copy_context().run, write_splits, plan, draft("splits.parquet"), ended),
            ]
            _run_missing(ready, folder, done, terminal)
            record["qc"]["features"] = feature_qc(write_tables(folder, plan, draft))
            for task in writing:
                task.result()
            record["hardware"]["workers"] = ready.executor.workers()  # more GPUs may have joined
            record["complete"] = True
            write_study_file(folder, plan)
    return folder.path


@contextmanager
def _set_at_exit() -> Iterator[Event]:
    """So that Ctrl-C need not wait for work in the background."""
    try:
        yield (event := Event())
    finally:
        event.set()


def _is_finished(folder: RunFolder, terminal: Terminal) -> bool:
    """Whether the folder has a finished study's record. Names any damage, all of which this run mends."""
    try:
        record = folder.record() or {}
    except DamagedRecordError:
        terminal.say(f"{folder.path / RECORD} is damaged or lost, so it is written again.")
        return False
    for name in record.get(checksums.FILES, ()):
        if checksums.has_changed(folder.path, record, name):
            terminal.say(f"{folder.path / name} is damaged or lost, so it is written again.")
    return bool(record.get("complete"))


def _run_missing(ready: Ready, folder: RunFolder, done: NDArray[np.uint64], terminal: Terminal) -> None:
    plan, executor, missing = ready.plan, ready.executor, ready.plan.missing(done)
    already = (cells := len(plan.cells())) - len(missing)
    terminal.say(f"{counted(cells, 'cell')} in {folder.path}" + (f"; {already:,} already done." if already else "."))
    if not len(missing):
        return
    executor.warm_up(plan, terminal)
    with terminal.progress("Cells") as update:
        update(finished := 0, len(missing))
        for unit in executor.units(plan, plan.jobs(missing, executor.workers())):
            save_unit(folder, unit)
            update(finished := finished + len(unit), len(missing))


def _engine_lines(plan: Plan) -> Iterator[str]:
    models = defaultdict(list)
    for name, placement in plan.placements.items():
        models[placement].append(name)
    for placement, names in models.items():
        where = plan.hardware.gpu if placement.device == "cuda" else counted(plan.hardware.cores, "thread")
        yield f"Engine {placement} ({where}): {', '.join(names)}."
    if wants_gpu(plan.study) and not plan.hardware.gpu:
        yield f"No GPU is used: {plan.hardware.no_gpu_because}."
    elif wants_gpu(plan.study) and (too_large := _too_large_for_the_gpu(plan)):
        yield f"Too large for the GPU's {plan.hardware.gpu_bytes / 1e9:.1f} GB of free memory: {', '.join(too_large)}."
    if plan.skipped:
        yield f"Skipped, since they take no class weights: class-weights for {', '.join(m for m, _ in plan.skipped)}."


def _too_large_for_the_gpu(plan: Plan) -> list[str]:
    built_in = [name for name, model in plan.study.models.items() if model.learner.is_batched]
    return [name for name in built_in if plan.placements[name].device == "cpu"]
