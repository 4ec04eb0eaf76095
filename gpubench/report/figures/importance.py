"""Which features the models rely on, and how that changes as labels get noisier."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpubench.report.figures.canvas import COLOURS, GREY, MARKERS, ROW, Canvas, Chart, name_rows, plain_log, text
from gpubench.report.figures.noise import legend
from gpubench.report.views import View
from gpubench.stats.importance import TOP, still_leading

FOLLOWED = 5
MEANING = "Importance is how much a model relies on a feature, as a share of its leading one's."


def importance_chart(canvas: Canvas, view: View, table: pd.DataFrame) -> Chart:
    """`table` is the view's. Along the chromosomes where positions are known, and otherwise the leading features."""
    models = dict(list(table[table["noise"] == view.rates[0]].groupby("model", sort=False)))
    is_placed = bool(table["position"].notna().mean() > 0.5)
    caption = f"What each model relies on, with {view.words.noisy(view.rates[0])}. {MEANING}"
    caption += " A marker may owe it to a cause nearby, and close neighbours share it." * is_placed
    height = len(models) * (1.2 if is_placed else 0.3 + 0.8 * ROW * TOP) + 0.4
    chart, panels = canvas.chart(f"importance{view.suffix}", caption, height, nrows=len(models), sharex=True)
    starts = _chromosome_starts(table.dropna(subset="position"))
    for axes, (model, own) in zip(panels, models.items(), strict=True):
        own = own.assign(share=100 * own["importance"] / own["importance"].max())
        axes.set_title(text(model))
        if is_placed:
            _along_chromosomes(axes, own.dropna(subset="position"), starts, canvas.colour(model))
        else:
            axes.barh(np.arange(len(top := own.head(TOP))), top["share"], 0.7, color=canvas.colour(model))
            name_rows(axes, top["feature"])
    if is_placed and len(starts) > 2:
        names = [
            text(name, 5) if not canvas.narrow or place % 2 == 0 else "" for place, name in enumerate(starts.index[:-1])
        ]
        panels[-1].set_xticks((starts.to_numpy()[1:] + starts.to_numpy()[:-1]) / 2, names)
    where = "Chromosome" if len(starts) > 2 else f"Position on chromosome {text(starts.index[0])}, Mb"
    panels[-1].set_xlabel(where if is_placed else "Importance, %")
    return chart


def _chromosome_starts(table: pd.DataFrame) -> pd.Series:
    """In Mb, laid end to end, and then the end of the last."""
    lengths = 1.03 * table.groupby("chromosome")["position"].max().astype("f8") / 1e6
    lengths = lengths.sort_index(key=lambda names: names.str.zfill(12))
    return pd.Series(np.append(0, lengths.cumsum()), [*lengths.index, None])


def _along_chromosomes(axes: Axes, table: pd.DataFrame, starts: pd.Series, colour: str) -> None:
    place = starts.index.get_indexer(table["chromosome"])
    x, share = starts.to_numpy()[place] + table["position"].to_numpy("f8") / 1e6, table["share"].to_numpy()
    axes.scatter(x, share, 7, [GREY if own % 2 else colour for own in place], linewidths=0)
    axes.set(ylabel="Importance, %", ylim=(-4, 125), yticks=[0, 50, 100])
    axes.ticklabel_format(axis="x", useOffset=False)
    if len(x):
        name = text(table["feature"].iloc[0], 24)
        axes.annotate(name, (x[0], share[0]), (0, 4), textcoords="offset points", ha="center", size=7)


def stability_chart(canvas: Canvas, view: View, table: pd.DataFrame, model: str) -> Chart:
    caption = (
        f"How the leading features change as labels get noisier. (a) How many of each model's {TOP} leading features "
        f"at the lowest rate are still among its leading {TOP}. (b) Where the {FOLLOWED} that lead for {model} then "
        "rank; a line ends when its feature is no longer listed."
    )
    chart, (kept, ranks) = canvas.chart(f"importance-noise{view.suffix}", caption, 3.1, ncols=2, sharex=True)
    lines = {}
    for name, own in still_leading(table, view.rates).iterrows():
        (lines[name],) = kept.plot(100 * own.index, 100 * own, **canvas.pen(name))
    by_rate = table[table["model"] == model].pivot(index="feature", columns="noise", values="rank")
    leading = by_rate.reindex(columns=view.rates).nsmallest(FOLLOWED, view.rates[0])
    for place, (_, own) in enumerate(leading.iterrows()):
        ranks.plot(100 * own.index, own, color=COLOURS[-1 - place], marker=MARKERS[-1 - place], linestyle=":")
    names = ranks.legend(ranks.lines, ["name"] * len(leading), fontsize=7).get_texts()
    for label, feature in zip(names, leading.index, strict=True):
        label.set_text(text(feature, 20))
    kept.set(title=f"(a) Leading {TOP} that stay", ylabel="%", xlabel=view.words.noise_axis, ylim=(-4, 104))
    ranks.set(title=f"(b) Ranks for {text(model, 20)}", ylabel="Rank", xlabel=view.words.noise_axis)
    ranks.set_ylim(4 * max(leading.max(axis=None), TOP), 0.8)
    plain_log(ranks.yaxis)
    legend(chart, lines)
    return chart
