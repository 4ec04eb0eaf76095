"""Where the time went."""

import numpy as np
import pandas as pd

from gpubench.report.figures.canvas import ROW, Canvas, Chart, name_rows, plain_log, text
from gpubench.report.figures.noise import legend
from gpubench.report.phrases import TIMES, amount

ESTIMATED = "estimated from a sample of the fits"


def time_chart(canvas: Canvas, rows: pd.DataFrame) -> Chart:
    seconds = rows.groupby("model", sort=False)["seconds"].sum()
    caption = "Time that the study spent on each model, with its tuning and any first-use compiling."
    chart, (axes,) = canvas.chart("time-by-model", caption, 0.6 + ROW * len(seconds))
    bars = axes.barh(np.arange(len(seconds)), seconds, 0.7, color=canvas.fills("model", seconds.index))
    axes.bar_label(bars, [f"{amount(value)} s" for value in seconds], padding=3, size=7)
    axes.set_xlabel("Seconds, summed over batches")
    axes.margins(x=0.1)
    name_rows(axes, seconds.index)
    return chart


def rate_chart(canvas: Canvas, timings: pd.DataFrame, noise_axis: str) -> Chart:
    """`timings` are those of single rates."""
    engines = list(timings.sort_values("noise", kind="stable").groupby(["engine", "device"], sort=False))
    caption = "Warm time for each model at each noise rate." + f" Open points are {ESTIMATED}." * _estimates(timings)
    caption += " Models have the colours that they have in the other figures." * canvas.crowded
    chart, panels = canvas.chart("time-by-rate", caption, 3, ncols=len(engines), sharey=True)
    lines = {}
    for axes, ((engine, device), own) in zip(panels, engines, strict=True):
        for model, times in own.groupby("model", sort=False):
            (lines[model],) = axes.plot(100 * times["noise"], times["warm_seconds"], **canvas.pen(model))
            guessed = times[times["estimate"]]
            axes.plot(100 * guessed["noise"], guessed["warm_seconds"], ls="", mfc="white", **canvas.pen(model))
        axes.set(title=text(f"{engine} on {device}"), xlabel=noise_axis)
        axes.grid(axis="y")
    panels[0].set_ylabel("Seconds")
    plain_log(panels[0].yaxis)
    if not canvas.crowded:
        legend(chart, lines)
    return chart


def speedup_chart(canvas: Canvas, timings: pd.DataFrame) -> Chart:
    """`timings` has a row for each engine and model, and the reference's speed-ups are all 1."""
    engines = {
        f"{engine} on {device}": own for (engine, device), own in timings.groupby(["engine", "device"], sort=False)
    }
    reference = [name for name, own in engines.items() if (own["speedup"].dropna() == 1).all()][-1]
    models, estimated = timings["model"].unique(), set(timings.loc[timings["estimate"], "model"])
    del engines[reference]
    caption = f"Speed-up over {reference}, warm." + f" A star marks a time {ESTIMATED}." * bool(estimated)
    grid = {"ncols": len(engines), "sharex": True, "sharey": True}
    chart, panels = canvas.chart("speed-ups", caption, 0.8 + ROW * len(models), **grid)
    for axes, (name, own) in zip(panels, engines.items(), strict=True):
        speedups = own.set_index("model")["speedup"].reindex(models)
        bars = axes.barh(np.arange(len(models)), speedups - 1, 0.7, 1, color=canvas.fills("model", models))
        labels = [f"{amount(value)}{TIMES}{'*' * (model in estimated)}" for model, value in speedups.items()]
        axes.bar_label(bars, labels, padding=3, size=7)
        axes.axvline(1, color="black", linewidth=0.6)
        axes.set(title=text(name), xlabel=f"Times as fast as {text(reference)}")
        name_rows(axes, models)
    slowest, fastest = timings["speedup"].min(), timings["speedup"].max()
    room = max(fastest / slowest, 2) ** (0.12 * len(engines))
    panels[0].set_xlim(slowest / room if slowest < 1 else 1, fastest * room)
    plain_log(panels[0].xaxis)
    return chart


def _estimates(timings: pd.DataFrame) -> bool:
    return bool(timings["estimate"].any())
