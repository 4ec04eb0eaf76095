"""How a sweep gains from more workers, and the work that the client and the scheduler do alone."""

import time
from dataclasses import replace
from functools import partial
from threading import Event

import pyarrow as pa
from harness import HERE, gpubench, machine, print_table

from gpubench import Results
from gpubench._utils.terminal import Terminal
from gpubench.api.run import request_for
from gpubench.runner.executors import Resources, open_executor
from gpubench.runner.jobs import prepare_job, run_job
from gpubench.runner.run import planned
from gpubench.runner.tables import write_splits
from gpubench.store.folder import RunFolder
from gpubench.store.units import save_unit

SWEEP = HERE / "workstation.toml"
TRIPS = 40


def two_cpu_workers(scratch, options):
    """Whole commands, so each pays for starting its cluster. A worker has one thread."""
    sweep = ["run", SWEEP, "--noise", "0,0.1", "--inner-folds", 3, "--device", "cpu", "--no-report"]
    sweep += ["--models", "knn"] if options.tiny else ["--set", "forest.trees=100"]
    gpubench(*sweep, "--repeats", 1, "--out", scratch / "compiling")
    sweep += ["--repeats", 2 if options.tiny else 8, "--threads", 1]
    one, two = (gpubench(*sweep, "--workers", count, "--out", scratch / str(count)) for count in (1, 2))
    rows = [
        (count, cost.seconds, cost.cpu_seconds, f"{one.seconds / count / cost.seconds:.0%}")
        for count, cost in enumerate((one, two), start=1)
    ]
    title = f"{len(Results(scratch / '2').rows):,} cells of {SWEEP.name}; each worker has {machine(scratch / '2')}"
    print_table(title, ["workers", "s", "CPU s", "speed of each, beside one alone"], rows)


def scheduler(scratch, options):
    request = request_for(SWEEP, device=options.device, **{"repeats": 8, "models": "lasso"} if options.tiny else {})
    with planned(request, Terminal(quiet=True), in_process=True) as ready:
        plan = ready.plan
        one_split = replace(plan, study=plan.study.updated(repeats=1))
        (job,) = one_split.jobs(one_split.cells())
        clean = job[one_split.axes(job).noise == 0]
        units = list(run_job(one_split, clean, prepare_job(one_split, clean)))
    vars(plan)["placements"] = {name: placed._replace(device="cuda") for name, placed in plan.placements.items()}
    jobs = plan.jobs(plan.cells(), workers=4)
    cells, sample = sum(map(len, jobs)), pa.concat_tables(units)
    unit = pa.concat_tables([sample] * (len(jobs[0]) // len(sample) + 1)).slice(0, len(jobs[0])).combine_chunks()
    trip = _trip_seconds(RunFolder(scratch), jobs[0], unit)
    start = time.perf_counter()
    write_splits(plan, scratch / "splits.parquet", Event())
    rows = [
        ("cells, and jobs for 4 GPUs", f"{cells:,} in {len(jobs)}"),
        ("one job's trip through the scheduler, its unit saved", f"{1e3 * trip:.0f} ms"),
        ("writing the splits table, while the jobs run", f"{time.perf_counter() - start:.1f} s"),
    ]
    print_table("The workstation sweep's serial work", ["part", "measured"], rows)


def _trip_seconds(folder, job, unit):
    """Jobs of the real size go out and units of the real size come back, with no work between."""
    with open_executor(Resources(workers=2), with_gpu=False) as cluster:
        for _ in range(2):  # the first round imports
            start = time.perf_counter()
            for result in cluster.map_chunks(partial(lambda own, _: own, unit), [job] * TRIPS):
                save_unit(folder, result)
        return (time.perf_counter() - start) / TRIPS
