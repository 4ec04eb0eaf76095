"""`gpubench time`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpubench.cli.options import DATA, STUDY, with_options
from gpubench.cli.run import Data, NoReport, Out

if TYPE_CHECKING:
    import pandas as pd


@with_options(*STUDY, *DATA)
def time(
    data: Data,
    engines: Annotated[
        str, typer.Option(metavar="NAMES", help="Of batched, batched:cpu, batched:cuda, cuml, sklearn.")
    ] = "batched,sklearn",
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0.001, help="For each model on each engine; a slower one is sampled."),
    ] = None,
    runs: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="Timings of each; the median and spread are given.")
    ] = 3,
    out: Out = None,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Time one study on several engines, on the same splits."""
    from gpubench._utils.files import atomically
    from gpubench._utils.spreadsheet import write_csv
    from gpubench._utils.terminal import Terminal
    from gpubench.api.results import Results
    from gpubench.api.run import request_for
    from gpubench.runner.run import carry_out, planned
    from gpubench.study.layers import listed
    from gpubench.timing.comparison import compare, plans_to_time

    request, terminal = request_for(data, out=out, **options), Terminal()
    with planned(request, terminal, in_process=True) as ready:
        plans = plans_to_time(ready.plan, listed(engines))
        folder = carry_out(request, ready, terminal)
    timings = compare(plans, budget, request.resources.threads, terminal, runs)
    with atomically(folder / "timings.csv") as partial:
        write_csv(timings, partial)
    Results(folder).report.write(page=not no_report, threads=request.resources.threads)
    _print(timings, f"Timings are in {folder / 'timings.csv'}")
    if timings["message"].any():
        raise typer.Exit(1)


def _print(timings: "pd.DataFrame", last_line: str) -> None:
    from rich import box
    from rich.table import Column, Table

    from gpubench._utils.terminal import plain_console, printable
    from gpubench.report.study_tables import timing_conditions

    table = Table(
        Column("model", overflow="fold"), "noise", "engine", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    for heading in ("warm s", "±", "CPU s", "cold s", "speed-up", "MB", "agree"):
        table.add_column(heading, justify="right")
    for model, own in timings.groupby("model", sort=False):
        shown = own if own["noise"].nunique() > 1 else own.dropna(subset="noise")
        for row in shown.sort_values("noise", kind="stable").itertuples():
            rate = f"{100 * row.noise:g}%" if row.noise >= 0 else "all"
            table.add_row(printable(model), rate, f"{row.engine}:{row.device}", *_figures(row))
        table.add_section()
    console = plain_console()
    console.print(table)
    lines = [timing_conditions(timings)]
    if timings["runs"].max() > 1:
        lines.append("± is half the range of the warm times.")
    if timings["estimate"].any():
        lines.append("~ marks an estimate: a sample, scaled. A speed-up against one is an estimate too.")
    lines += [f"Failed: {message}" for message in timings["message"].unique() if message]
    console.print(printable("\n".join([*lines, last_line])), soft_wrap=True)


def _figures(row: Any) -> list[str]:
    from gpubench.report.phrases import amount

    if row.message:
        return ["failed"]
    warm, cpu, cold = (
        "~" * row.estimate + amount(own) for own in (row.warm_seconds, row.cpu_seconds, row.cold_seconds)
    )
    spread = f"{(row.warm_seconds_max - row.warm_seconds_min) / 2 / row.warm_seconds:.0%}" if row.runs > 1 else ""
    peak = row.peak_gpu_mb if row.device == "cuda" else row.peak_host_mb
    return [warm, spread, cpu, cold, f"{row.speedup:,.1f}x", f"{peak:,.0f}", f"{row.agreement:.1%}"]
