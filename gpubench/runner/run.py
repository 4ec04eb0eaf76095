"""One run, from start to finish."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpubench.errors import InputError
from gpubench.io.wording import counted
from gpubench.models import ESTIMATOR
from gpubench.runner import checksums
from gpubench.runner.executors import Executor, Resources, open_executor
from gpubench.runner.extension import check_extends, default_folder
from gpubench.runner.folder import RECORD, DamagedRecordError, RunFolder
from gpubench.runner.hardware import wants_gpu
from gpubench.runner.inputs import Inputs, read_inputs
from gpubench.runner.plan import Plan
from gpubench.runner.record import feature_qc, run_record, write_study_file
from gpubench.runner.saved_data import POOLS, save_pools
from gpubench.runner.saved_units import save_unit, start_again
from gpubench.runner.tables import write_tables
from gpubench.study import Study
from gpubench.study.schema import files_named_in
from gpubench.terminal import Terminal


@dataclass(frozen=True)
class Request:
    study: Study
    out: Path | None = None
    resources: Resources = Resources()  # noqa: RUF009
    data: Any = None  # from Python, in place of files
    labels: Any = None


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
        inputs = read_inputs(study, request.data, request.labels, terminal)
        plan = Plan(study, inputs.pools, executor.hardware())
        if not next(plan.cells_by_partition()):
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


def run_study(request: Request, terminal: Terminal) -> Path:
    with planned(request, terminal) as ready:
        return carry_out(request, ready, terminal)


def carry_out(request: Request, ready: Ready, terminal: Terminal) -> Path:
    """Do what the folder lacks, and write its tables."""
    plan, folder = ready.plan, folder_for(request, ready.plan)
    hairpins = ready.inputs.fill(terminal, ready.executor.map_chunks)
    with folder.locked():
        check_extends(folder, plan.study, plan)  # another run may have come and gone since
        record = run_record(plan, ready.inputs, hairpins, ready.executor.workers())
        folder.remove_drafts()
        if not _is_finished(folder, terminal):
            folder.write_record(record)
            write_study_file(folder, plan)
        done = start_again(folder, terminal.say)
        with folder.replacing(record) as draft, ThreadPoolExecutor(1) as background:
            saving = background.submit(save_pools, folder, plan.pools, draft(POOLS), terminal.say)
            _run_missing(ready, folder, done, terminal)
            saving.result()
            record["qc"]["features"] = feature_qc(write_tables(folder, plan, draft))
            record["hardware"]["workers"] = ready.executor.workers()  # more GPUs may have joined
            record["complete"] = True
            write_study_file(folder, plan)
    return folder.path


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


def _run_missing(ready: Ready, folder: RunFolder, done: set[int], terminal: Terminal) -> None:
    plan, executor = ready.plan, ready.executor
    cells = sum(map(len, plan.cells_by_partition()))
    missing = sum(plan.stamp(cell) not in done for cell in plan.cells()) if done else cells
    terminal.say(
        f"{counted(cells, 'cell')} in {folder.path}"
        + (f"; {cells - missing:,} already done." if missing < cells else ".")
    )
    if not missing:
        return
    executor.warm_up(plan, terminal)
    with terminal.progress("Cells") as update:
        update(finished := 0, missing)
        for unit in executor.units(plan, plan.jobs(done, executor.workers())):
            save_unit(folder, unit)
            update(finished := finished + len(unit), missing)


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
    built_in = [name for name, model in plan.study.models.items() if model.algorithm != ESTIMATOR]
    return [name for name in built_in if plan.placements[name].device == "cpu"]
