"""Models side by side, against noise, and under remedies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from gpubench.report.figures.canvas import ROW, Canvas, Chart, name_rows, text
from gpubench.report.phrases import NAMES, bare, capital, number, scale_of, unit
from gpubench.report.views import View
from gpubench.stats.paired import ALPHA, majority_share
from gpubench.stats.splits import split_sizes
from gpubench.tasks.metrics import IN_TRAIT_UNITS, sign_of

LEGEND_CHARACTERS = 16.4  # in an inch
TITLES = {name: capital(own) for name, own in NAMES.items()} | {"tpr": "TPR (sensitivity)", "tnr": "TNR (specificity)"}


def models_chart(canvas: Canvas, view: View) -> Chart:
    ranking, metrics = view.ranking(view.rates[0]), view.comparable(view.words.charted[1:])
    caption = f"Each model with {view.words.noisy(view.rates[0])}{view.remedy}. {_spread(view)}"
    chart, panels = canvas.chart(
        f"models{view.suffix}", caption, 0.7 + ROW * len(ranking), ncols=len(metrics), sharey=True
    )
    for axes, metric in zip(panels, metrics, strict=True):
        low, mean, high = _interval(ranking, metric)
        axes.hlines(np.arange(len(ranking)), low, high, colors=canvas.fills("model", ranking.index))
        for place, model in enumerate(ranking.index):
            axes.plot(mean[place], place, markersize=4.5, **canvas.pen(model))
        axes.set_xlabel(f"{TITLES[metric]}{unit(metric)}")
        _keep_to_percentages(axes.xaxis, metric)
        name_rows(axes, ranking.index)
    return chart


def noise_chart(canvas: Canvas, view: View) -> Chart:
    words, metrics = view.words, view.comparable(view.words.charted)
    caption = (
        f"Results on test samples, whose {words.labels} are never {words.spoilt}, as more training {words.labels} "
        f"are{view.remedy}. "
    )
    caption += "Accuracy is the share of all samples called rightly. " * ("accuracy" in metrics)
    if canvas.crowded:
        return _noise_map(
            canvas, view, caption + f"Each square is the {view.title if view.pooled else 'mean over splits'}."
        )
    chart, panels = canvas.chart(f"noise{view.suffix}", caption + _spread(view), 5, nrows=2, ncols=2, sharex=True)
    # Bands would merge into grey, so each model has bars, a little to one side of the others'.
    models = [model for model in canvas.models if (view.entries["model"] == model).any()]
    gap = 100 * min(0.6 * np.diff(view.rates).min() / len(models), 0.012 * np.ptp(view.rates))
    gap = max(gap, 0.6 * np.ptp(view.rates)) * (not view.pooled)
    for letter, axes, metric in zip("abcd", panels, metrics, strict=False):
        lines = {}
        for place, model in enumerate(models):
            own = view.entries[view.entries["model"] == model]
            (low, mean, high), x = _interval(own, metric), 100 * own["noise"] + gap * (place - (len(models) - 1) / 2)
            axes.vlines(x, low, high, color=canvas.colour(model), alpha=0.6, linewidth=0.7)
            (lines[model],) = axes.plot(x, mean, **canvas.pen(model))
        axes.set(
            title=f"({letter}) {TITLES[metric]}",
            ylabel=unit(metric, "%"),
            xlabel=words.noise_axis * (letter in "cd" or canvas.narrow),
        )
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="y")
    if "accuracy" in metrics:
        majority = 100 * majority_share(split_sizes(view.own(view.results.rows))).mean()
        name = f"always the {'larger' if view.results.task == 'binary' else 'largest'} class"
        lines[name] = panels[0].axhline(majority, color="#555555", linestyle="--", linewidth=0.8)
    for axes, metric in zip(panels, metrics, strict=False):
        _keep_to_percentages(axes.yaxis, metric)
    for axes in panels[len(metrics) :]:
        axes.remove()
    legend(chart, lines)
    return chart


def remedies_chart(canvas: Canvas, view: View) -> Chart:
    tests, metric = view.within(view.results.remedies), view.results.metric
    remedies, baseline = tests["remedy"].unique(), tests["against"].iloc[0]
    models, rates = [model for model in canvas.models if (tests["model"] == model).any()], sorted(set(tests["noise"]))
    caption = (
        f"Change in {NAMES[metric]}{unit(metric, ', in points,')} against the remedy {baseline!r} on the same splits. "
        "A blank was skipped or failed. " + "A star marks a change that chance does not explain." * (not view.pooled)
    )
    height = 0.4 + len(remedies) * (0.35 + ROW * len(models))
    chart, panels = canvas.chart(f"remedies{view.suffix}", caption, height, nrows=len(remedies), sharex=True)
    means = tests.groupby(["remedy", "model", "noise"])[["difference", "p_holm"]].mean()
    reach = max(means["difference"].abs().max(), 0.05 * (view.pool["sd"] if metric in IN_TRAIT_UNITS else 1))
    for axes, remedy in zip(panels, remedies, strict=True):
        gain, p = (means.loc[remedy, name].unstack().reindex(index=models, columns=rates) for name in means)
        _heat_map(
            axes, sign_of(metric) * gain, "RdBu", Normalize(-1.8 * reach, 1.8 * reach)
        )  # pale enough for black text
        for row, column in np.argwhere(gain.notna()):
            change = gain.iloc[row, column]
            label = number(change, "+", 0) if canvas.narrow and unit(metric) else bare(metric, change, "+")
            star = "*" * int(p.iloc[row, column] < ALPHA and not view.pooled)
            axes.text(column, row, label + star, ha="center", va="center", size=7)
        axes.set_title(remedy)
    panels[-1].set_xlabel(view.words.noise_axis)
    return chart


def legend(chart: Chart, handles: dict[str, Any]) -> None:
    widest_first = np.sort([len(text(name)) + 8 for name in handles])[::-1]
    columns = int((widest_first.cumsum() <= LEGEND_CHARACTERS * chart.get_figwidth()).sum()) or 1
    # Labels are set afterwards, since Matplotlib may leave out one that starts with an underscore.
    drawn = chart.legend(handles.values(), ["name"] * len(handles), loc="outside lower center", ncols=columns)
    for label, name in zip(drawn.get_texts(), handles, strict=True):
        label.set_text(text(name))


def _noise_map(canvas: Canvas, view: View, caption: str) -> Chart:
    height = 1.3 + 0.7 * ROW * len(canvas.models)
    chart, panels = canvas.chart(f"noise{view.suffix}", caption, height, ncols=3, sharey=True)
    metrics = ("accuracy", "tpr", "tnr") if view.results.task == "binary" else view.words.tabled
    for axes, metric in zip(panels, [name for name in metrics if name not in IN_TRAIT_UNITS], strict=False):
        means = view.entries.pivot(index="model", columns="noise", values=f"{metric}_mean").reindex(canvas.models)
        image = _heat_map(axes, scale_of(metric) * means, "cividis", Normalize(0, scale_of(metric)))
        axes.set_title(capital(NAMES[metric]))
        axes.tick_params(axis="x", labelrotation=90)
    panels[1].set_xlabel(view.words.noise_axis)
    chart.colorbar(image, ax=panels, location="bottom", shrink=0.4, aspect=30, pad=0.02, label=unit(view.main, "%"))
    return chart


def _heat_map(axes: Axes, shares: pd.DataFrame, colours: str, scale: Normalize) -> Any:
    rows, columns = (np.arange(size + 1) - 0.5 for size in shares.shape)
    image = axes.pcolormesh(columns, rows, shares.to_numpy(), cmap=colours, norm=scale, edgecolors="white", lw=0.3)
    axes.set_xticks(np.arange(shares.shape[1]), [f"{100 * noise:g}" for noise in shares.columns])
    name_rows(axes, shares.index)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    return image


def _interval(entries: pd.DataFrame, metric: str) -> Sequence[Any]:
    return [scale_of(metric) * entries[f"{metric}_{part}"].to_numpy() for part in ("low", "mean", "high")]


def _keep_to_percentages(axis: Any, metric: str) -> None:
    """At least 2 points long, so that a trifle does not fill a panel, and with no tick past 100."""
    if scale_of(metric) == 1 or metric == "mcc":
        return
    low, high = axis.get_data_interval()
    low = max(min(low, high - 2), 0)
    high = max(high, low + 2)
    margin = 0.04 * (high - low)
    axis.axes.set(**{f"{axis.axis_name}lim": (low - margin, high + margin)})


def _spread(view: View) -> str:
    if view.pooled:
        return f"Points are the {view.title}; summary.csv has each one's interval."
    if view.entries[f"{view.main}_low"].isna().all():
        return "One split gives no interval."
    return "Points are means over splits, and bars are 95% intervals."
