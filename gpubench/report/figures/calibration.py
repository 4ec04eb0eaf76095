"""Whether a probability means what it says."""

from gpubench.report.figures.canvas import Canvas, Chart
from gpubench.report.figures.curves import GUESS
from gpubench.report.figures.noise import legend
from gpubench.report.views import View
from gpubench.stats.curves import FEWEST_IN_BIN, reliability


def calibration_chart(canvas: Canvas, view: View) -> Chart:
    caption = (
        "Calibration. Scores are turned into probabilities as predict does it, learnt on one half of the samples and "
        f"tried on the other. On the dashed line, of the samples given 80%, 80% are {view.classes.positives}. A point "
        f"needs {FEWEST_IN_BIN} different samples."
    )
    chart, (axes,) = canvas.chart(f"calibration{view.suffix}", caption, 3)
    lines = {}
    for model in (own for own in canvas.models if own in view.ranking(view.rates[0]).index):
        bins = reliability(view.predictions_of(model))
        (lines[model],) = axes.plot(100 * bins["probability"], 100 * bins["label"], **canvas.pen(model))
    (lines["as stated"],) = axes.plot([0, 100], [0, 100], **GUESS)
    axes.set(xlabel="Stated probability, %", ylabel="Truly positive, %", xlim=(-2, 102), ylim=(-2, 102))
    axes.grid()
    legend(chart, lines)
    return chart
