"""What limits a large sweep on many GPUs: the work that the client and the scheduler do alone."""

import time
from dataclasses import replace
from functools import partial
from threading import Event

import pyarrow as pa
from harness import HERE, print_table

from gpubench._utils.terminal import Terminal
from gpubench.api.run import request_for
from gpubench.runner.executors import Resources, open_executor
from gpubench.runner.jobs import prepare_job, run_job
from gpubench.runner.run import planned
from gpubench.runner.tables import write_splits
from gpubench.store.folder import RunFolder
from gpubench.store.units import save_unit

TRIPS = 40


def scheduler(scratch, options):
    request = request_for(HERE / "workstation.toml", device=options.device)
    with planned(request, Terminal(quiet=True), in_process=True) as ready:
        plan = ready.plan
        one_split = replace(plan, study=plan.study.updated(repeats=1))
        (job,) = one_split.jobs(one_split.cells())
        clean = job[one_split.axes(job).noise == 0]
        units = list(run_job(one_split, clean, prepare_job(one_split, clean)))
    vars(plan)["placements"] = {name: placed._replace(device="cuda") for name, placed in plan.placements.items()}
    jobs = plan.jobs(plan.cells(), workers=8)
    cells, sample = sum(map(len, jobs)), pa.concat_tables(units)
    unit = pa.concat_tables([sample] * (len(jobs[0]) // len(sample) + 1)).slice(0, len(jobs[0])).combine_chunks()
    trip = _trip_seconds(RunFolder(scratch), jobs[0], unit)
    start = time.perf_counter()
    write_splits(plan, scratch / "splits.parquet", Event())
    rows = [
        ("cells, and jobs for 8 GPUs", f"{cells:,} in {len(jobs)}"),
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
