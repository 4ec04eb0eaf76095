"""One model's test predictions: the confusion of many classes, or a trait's predicted values against the observed."""

import numpy as np
from matplotlib.colors import PowerNorm

from gpubench.report.figures.canvas import Canvas, Chart, name_rows, text
from gpubench.report.figures.curves import GUESS
from gpubench.report.figures.noise import legend
from gpubench.report.views import View
from gpubench.stats.calls import confusion_matrix, recalls, trait_fit

MOST_CLASSES, MOST_NUMBERED = 40, 12  # that are drawn; that get a number in every square
MOST_POINTS = 3000


def confusion_chart(canvas: Canvas, view: View) -> Chart:
    confusion = confusion_matrix(view.predictions_of(model := view.shown_model), view.pool["classes"])
    shown = confusion.index.isin(recalls(confusion).nsmallest(MOST_CLASSES).index)
    caption = (
        f"The confusion matrix of {model}, with {view.words.noisy(view.rates[0])}: what each class's test samples were "
        "called, in %. The diagonal is each class's recall."
    ) + f" Only the {MOST_CLASSES} classes of lowest recall are drawn." * (len(confusion) > MOST_CLASSES)
    shares = 100 * confusion.div(confusion.sum(axis=1), axis=0).loc[shown, shown]
    size = 7 if len(shares) <= MOST_NUMBERED else 4.5 if canvas.narrow else 5.5
    height = min(1.5 + 0.3 * len(shares), 3.8 if canvas.narrow else 6.8)
    chart, (axes,) = canvas.chart(f"confusion{view.suffix}", caption, height)
    edges = np.arange(len(shares) + 1) - 0.5
    image = axes.pcolormesh(
        edges, edges, shares, cmap="Blues", norm=PowerNorm(0.6, 0, 100), rasterized=len(shares) > MOST_NUMBERED
    )
    is_numbered = np.eye(len(shares), dtype=bool) | (shares.to_numpy() >= (0.5 if len(shares) <= MOST_NUMBERED else 15))
    for row, column in np.argwhere(is_numbered) if len(shares) <= MOST_NUMBERED or not canvas.narrow else ():
        share = shares.iloc[row, column]
        axes.text(
            column, row, f"{share:.0f}", ha="center", va="center", size=size, color="white" if share > 45 else "black"
        )
    name_rows(axes, shares.index)
    axes.set_xticks(np.arange(len(shares)), [text(name, 20) for name in shares], rotation=90)
    axes.set(xlabel="Called", ylabel="True class")
    axes.tick_params(length=0, labelsize=size + 1)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    chart.colorbar(image, ax=axes, shrink=0.6, label="%")
    return chart


def trait_chart(canvas: Canvas, view: View) -> Chart:
    tests = view.predictions_of(model := view.shown_model)
    points, slope = tests.drop_duplicates("sample").head(MOST_POINTS), trait_fit(tests).slope
    caption = (
        f"Observed against predicted values for {model}, with {view.words.noisy(view.rates[0])}. A point is a sample, "
        "the first time that it was tested. With a slope of 1, differences are predicted at their true size; under 1, "
        "they are exaggerated."
    )
    chart, (axes,) = canvas.chart(f"predicted{view.suffix}", caption, 3.6)
    axes.scatter(
        points["predicted"], points["label"], 6, canvas.colour(model), alpha=0.45, linewidths=0, rasterized=True
    )
    centre = tests["predicted"].mean(), tests["label"].mean()
    lines = {"observed = predicted": axes.axline((centre[0], centre[0]), slope=1, **GUESS)}
    if np.isfinite(slope):
        lines[f"fitted, with a slope of {slope:.2f}"] = axes.axline(centre, slope=slope, color="black", linewidth=1)
    trait = text(view.pool["label"] or "value")
    axes.set(xlabel=f"Predicted {trait}", ylabel=f"Observed {trait}")
    axes.grid()
    legend(chart, lines)
    return chart
