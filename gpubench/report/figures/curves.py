"""What each model could do at every threshold."""

from typing import Any

from gpubench.report.figures.canvas import Canvas, Chart
from gpubench.report.figures.noise import legend
from gpubench.report.views import View
from gpubench.stats.curves import FALSE_POSITIVE_RATES, GRID, mean_curves

GUESS: dict[str, Any] = {"color": "#555555", "linestyle": "--", "linewidth": 0.8}


def curves_chart(canvas: Canvas, view: View) -> Chart:
    caption = (
        "What each model gives as the score needed for a positive call is lowered, with "
        f"{view.words.noisy(view.rates[0])}, as the mean over splits. The ROC curve sets {view.classes.positives} "
        "found against false calls; the area under it is the AUC. Precision is the share of positive calls that are "
        "right, and depends on how common positives are."
    )
    chart, (roc, precision) = canvas.chart(f"curves{view.suffix}", caption, 3.2, ncols=2)
    lines = {}
    for place, model in enumerate(own for own in canvas.models if own in view.ranking(view.rates[0]).index):
        found, right = mean_curves(view.predictions_of(model))
        pen: dict[str, Any] = canvas.pen(model) | {"markevery": (5 + 3 * place % 20, 20)}
        (lines[model],) = roc.plot(100 * FALSE_POSITIVE_RATES, 100 * found, **pen)
        precision.plot(100 * GRID, 100 * right, **pen)
    (lines["guessing"],) = roc.plot([0, 100], [0, 100], **GUESS)
    precision.axhline(100 * view.predictions["label"].mean(), **GUESS)
    roc.set(title="(a) ROC", xlabel="Negatives called positive (FPR), %", ylabel="Positives found (TPR), %")
    precision.set(title="(b) Precision and recall", xlabel="Positives found (recall), %", ylabel="Precision, %")
    for axes in (roc, precision):
        axes.set(xlim=(-2, 102), ylim=(-2, 102))
        axes.grid()
    legend(chart, lines)
    return chart
