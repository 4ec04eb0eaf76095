"""`--dry-run`: what a run would do. It writes nothing and folds no hairpin."""

import numpy as np
from rich import box
from rich.table import Column, Table

from gpubench._utils.terminal import Terminal, plain_console, printable
from gpubench.engines.batched import USABLE
from gpubench.runner.plan import Plan
from gpubench.runner.run import Request, folder_for, planned
from gpubench.store.units import done_stamps


def print_plan(request: Request) -> None:
    with planned(request, Terminal()) as ready:
        plan, folder = ready.plan, folder_for(request, ready.plan)
    models, missing = plan.shape.model, plan.missing(done_stamps(folder))
    tallies = ((plan.cells(), None), (missing, None), (missing, plan.fits(missing)))
    counts = np.array([np.bincount(cells % models, weights, models) for cells, weights in tallies], int).T
    table = Table(Column("model", overflow="fold"), "engine", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("cells", "to do", "fits to do", "least memory"):
        table.add_column(heading, justify="right")
    for (name, placement), own in zip(plan.placements.items(), counts, strict=True):
        table.add_row(printable(name), str(placement), *map("{:,}".format, own), _memory(plan, name))
    table.add_row("all", "", *map("{:,}".format, counts.sum(axis=0)), style="bold")
    free = f"{plan.hardware.host_bytes / 1e9:.1f} GB on the host"
    free += f" and {plan.hardware.gpu_bytes / 1e9:.1f} GB on the GPU" if plan.hardware.gpu else ""
    console = plain_console()
    console.print(table)
    console.print(
        printable(f"Batches grow to use what is free: {free}. The run folder would be {folder.path}"), soft_wrap=True
    )


def _memory(plan: Plan, name: str) -> str:
    """For one split. A fit-by-fit engine needs the float64 matrix and a fold's copy of it."""
    shape, model, needed = plan.largest, plan.study.models[name], 16 * plan.largest.n_rows * plan.largest.n_features
    if plan.placements[name].engine == "batched":
        free = plan.hardware.gpu_bytes if plan.placements[name].device == "cuda" else plan.hardware.host_bytes
        sizes = shape, model.candidate_count, plan.task.n_outputs
        needed = sum(model.learner.within(USABLE * free, *sizes).memory(*sizes))
    return f"{-(-needed // 10**6):,} MB"
