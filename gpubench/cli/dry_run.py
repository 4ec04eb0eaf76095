"""`--dry-run`: what a run would do. It writes nothing and folds no hairpin."""

from collections import Counter

from rich import box
from rich.table import Column, Table

from gpubench.engines.batched import memory
from gpubench.runner.plan import Plan
from gpubench.runner.run import Request, folder_for, planned
from gpubench.runner.saved_units import done_stamps
from gpubench.terminal import Terminal, plain_console, printable


def print_plan(request: Request) -> None:
    with planned(request, Terminal()) as ready:
        plan, folder = ready.plan, folder_for(request, ready.plan)
    done, cells, missing, fits = done_stamps(folder), Counter[str](), Counter[str](), Counter[str]()
    for cell in plan.cells():
        cells[cell.model] += 1
        if plan.stamp(cell) not in done:
            missing[cell.model] += 1
            fits[cell.model] += plan.fits(cell)
    table = Table(Column("model", overflow="fold"), "engine", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("cells", "to do", "fits to do", "least memory"):
        table.add_column(heading, justify="right")
    for name, placement in plan.placements.items():
        table.add_row(
            printable(name), str(placement), *(f"{n[name]:,}" for n in (cells, missing, fits)), _memory(plan, name)
        )
    table.add_row("all", "", *(f"{n.total():,}" for n in (cells, missing, fits)), style="bold")
    free = f"{plan.hardware.host_bytes / 1e9:.1f} GB on the host"
    free += f" and {plan.hardware.gpu_bytes / 1e9:.1f} GB on the GPU" if plan.hardware.gpu else ""
    console = plain_console()
    console.print(table)
    console.print(
        printable(f"Batches grow to use what is free: {free}. The run folder would be {folder.path}"), soft_wrap=True
    )


def _memory(plan: Plan, name: str) -> str:
    """For one split. A fit-by-fit engine needs the float64 matrix and a fold's copy of it."""
    shape, model, needed = plan.largest, plan.study.models[name], 16 * plan.largest.rows * plan.largest.features
    if plan.placements[name].engine == "batched":
        needed = memory.batch_bytes(model.algorithm, shape, model.candidate_count)
    return f"{-(-needed // 10**6):,} MB"
