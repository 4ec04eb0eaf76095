"""The factorial paper's figures, for whichever factors vary."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from gpubench.report.figures.canvas import GREY, ROW, Canvas, Chart, name_rows, text
from gpubench.report.phrases import NAMES, capital, joined, level, percent, scale_of, term_name, unit
from gpubench.stats.factors import HIGHER_ORDER, PAIR, SPLITS, on_shared_entries, varying

BOXES = "A box holds the middle half of the results, its line is the median, and whiskers hold the middle 95%."
SHARED = "Levels are compared only where all of them have results."
MOST_PANELS, MOST_BOXES = 4, 48  # across; down a panel


def rank_chart(canvas: Canvas, ranks: pd.DataFrame) -> Chart:
    caption = (
        f"A factor is something that the study varied, and its values are its levels. Results are ranked by "
        f"{NAMES[ranks['metric'].iloc[0]]}, and each level's ranks are summed. Under 1, a level scores higher than "
        f"average, which for a set of data means easier, not better. {SHARED}"
    )
    factors = dict(list(ranks.groupby("factor", sort=False)))
    chart, panels = _stacked(canvas, "rank-sums", caption, {name: len(own) for name, own in factors.items()})
    for axes, (factor, own) in zip(panels, factors.items(), strict=True):
        own = own.sort_values("level" if factor == "noise" else "relative")
        bars = axes.barh(np.arange(len(own)), own["relative"] - 1, 0.7, 1, color=canvas.fills(factor, own["level"]))
        axes.bar_label(bars, [f"{value:.2f}" for value in own["relative"]], padding=3, size=7)
        axes.axvline(1, color="black", linewidth=0.6)
        name_rows(axes, (level(factor, value) for value in own["level"]))
    reach = 1.15 * max((ranks["relative"] - 1).abs().max(), 0.1)
    panels[-1].set(xlim=(1 - reach, 1 + reach), xlabel="Rank sum, over the average")
    return chart


def variance_chart(canvas: Canvas, shares: pd.DataFrame) -> Chart:
    metric, share = NAMES[shares["metric"].iloc[0]], shares.set_index("term")["share"]
    rest = share.index.isin([HIGHER_ORDER, SPLITS])
    share = pd.concat([share[~rest].sort_values(ascending=False), share[rest]])
    caption = f"Share of the variation (variance) in {metric} that each factor, and each pair, explains."
    chart, (axes,) = canvas.chart("variance-shares", caption, 0.6 + ROW * len(share))
    shades = [
        "#D5D9DE" if term in (HIGHER_ORDER, SPLITS) else GREY if PAIR in term else "#3D4752" for term in share.index
    ]
    bars = axes.barh(np.arange(len(share)), 100 * share, 0.7, color=shades)
    axes.bar_label(bars, list(map(percent, share)), padding=3, size=7)
    axes.set(xlabel="Share of the variance, %", xlim=(0, 112 * share.max()))
    name_rows(axes, (capital(term_name(term)) for term in share.index))
    return chart


def boxes_by_factor(rows: pd.DataFrame, factors: Iterable[str], metric: str) -> dict[str, pd.DataFrame]:
    return {factor: _quantiles(on_shared_entries(rows, factor), [factor], metric) for factor in factors}


def box_chart(canvas: Canvas, by_factor: dict[str, pd.DataFrame], metric: str) -> Chart:
    caption = f"{capital(NAMES[metric])} at each level of each factor, over all splits. {SHARED} {BOXES}"
    chart, panels = _stacked(canvas, "box-plots", caption, {name: len(own) for name, own in by_factor.items()})
    for axes, (factor, boxes) in zip(panels, by_factor.items(), strict=True):
        boxes = boxes.sort_index() if factor == "noise" else boxes.sort_values(0.5, ascending=False, kind="stable")
        _draw_boxes(axes, boxes, canvas.fills(factor, boxes.index))
        name_rows(axes, (level(factor, value) for value in boxes.index))
    panels[-1].set_xlabel(f"{capital(NAMES[metric])}{unit(metric)}")
    return chart


def one_model_chart(canvas: Canvas, rows: pd.DataFrame, model: str, metric: str) -> Chart:
    """`rows` are that model's, and at least two factors vary in them."""
    across, down, pooled = _arrangement(rows)
    caption = f"{capital(NAMES[metric])} of {model}, the recommended model, across the other factors. {BOXES}"
    caption += f" Each box pools {joined(NAMES[name] for name in pooled)}." * bool(pooled)
    order = rows[down].drop_duplicates().set_index(down).index
    parts = list(rows.groupby(across[0], sort=False)) if across else [("", rows)]
    grid = {"ncols": len(parts), "sharex": True, "sharey": True}
    chart, panels = canvas.chart("best-model", caption, 0.9 + 0.85 * ROW * len(order), **grid)
    for axes, (value, own) in zip(panels, parts, strict=True):
        _draw_boxes(axes, _quantiles(own, down, metric).reindex(order), [canvas.colour(model)] * len(order))
        axes.set_title(text(level(across[0], value), 28 if canvas.narrow else 72 // len(parts)) if across else "")
        name_rows(axes, (", ".join(map(level, down, key)) for key in order.to_frame().to_numpy(object)))
        firsts = pd.factorize(order.get_level_values(0))[0]
        for place in np.flatnonzero(np.diff(firsts)) if len(down) > 1 else ():
            axes.axhline(place + 0.5, color="#CCCCCC", linewidth=0.5)
    chart.supxlabel(f"{capital(NAMES[metric])} of {text(model)}{unit(metric)}", fontsize=8)
    return chart


def _arrangement(rows: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """The factor that gets panels, if one is small enough; those that get rows; and those with no room."""
    sizes = rows[varying(rows)].nunique()
    small = sizes.index[sizes <= MOST_PANELS].tolist()
    across = ["negatives"] if "negatives" in small else small[-1:]
    rest = sizes.drop(across)
    fitting = max(int((rest.cumprod() <= MOST_BOXES).sum()), 1)
    return across, rest.index[:fitting].tolist(), rest.index[fitting:].tolist()


def _stacked(canvas: Canvas, name: str, caption: str, levels: dict[str, int]) -> tuple[Chart, list[Axes]]:
    heights = [count + 0.2 for count in levels.values()]
    height = 0.4 + 0.32 * len(levels) + 0.9 * ROW * sum(heights)
    chart, panels = canvas.chart(name, caption, height, nrows=len(levels), sharex=True, height_ratios=heights)
    for axes, factor in zip(panels, levels, strict=True):
        axes.set_title(capital(NAMES[factor]))
    return chart, panels


def _quantiles(rows: pd.DataFrame, factors: list[str], metric: str) -> pd.DataFrame:
    return (
        scale_of(metric) * rows.groupby(factors, sort=False)[metric].quantile([0.025, 0.25, 0.5, 0.75, 0.975]).unstack()
    )


def _draw_boxes(axes: Axes, boxes: pd.DataFrame, colours: Sequence[Any]) -> None:
    places, (least, low, median, high, most) = np.arange(len(boxes)), boxes.to_numpy().T
    axes.use_sticky_edges = False
    axes.hlines(np.tile(places, 2), np.r_[least, high], np.r_[low, most], color="#333333", linewidth=0.7)
    fills = [to_rgba(colour, 0.6) for colour in colours]
    axes.barh(places, high - low, 0.62, low, color=fills, edgecolor="#333333", linewidth=0.5)
    axes.vlines(median, places - 0.31, places + 0.31, color="black", linewidth=1.4)
    axes.margins(x=0.03)
