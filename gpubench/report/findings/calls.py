"""What the recommended model's own predictions show: which classes it confuses, or how a trait's values come out."""

import pandas as pd

from gpubench.report.phrases import joined, percent
from gpubench.report.views import View
from gpubench.stats.calls import TOP_SHARE, confusion_matrix, recalls, trait_fit

NAMED_CLASSES = 3
FAIR_SLOPES = (0.8, 1.25)


def hardest_classes(view: View) -> str:
    if view.results.task != "multiclass" or view.predictions.empty:
        return ""
    confusion = confusion_matrix(view.predictions_of(model := view.shown_model), view.pool["classes"])
    recall = recalls(confusion).dropna().sort_values(kind="stable")
    if recall.iloc[0] == 1:
        return f"{model} calls every test sample of every class rightly."
    hardest = (
        f"{name} ({percent(own)}; {_most_often(confusion.loc[name])})"
        for name, own in recall[recall < 1].head(NAMED_CLASSES).items()
    )
    return (
        f"A class's recall is the share of its samples that are called rightly. For {model} it is lowest in "
        f"{joined(hardest)}, and highest in {recall.index[-1]} ({percent(recall.iloc[-1])})."
    )


def _most_often(calls: pd.Series) -> str:
    return f"most often taken for {calls.drop(calls.name).idxmax()}"


def selection(view: View) -> str:
    if view.results.task != "regression" or view.predictions.empty:
        return ""
    slope, picked = trait_fit(view.predictions_of(model := view.shown_model))
    size = (
        "too large" if slope < FAIR_SLOPES[0] else "too small" if slope > FAIR_SLOPES[1] else "of about the right size"
    )
    return (
        (
            f"Picking the highest {TOP_SHARE:.0%} by {model}'s predictions finds {percent(picked)} of the true highest "
            f"{TOP_SHARE:.0%}, where chance finds {TOP_SHARE:.0%}."
        )
        + f" The slope of observed on predicted values is {slope:.2f}, so the differences that it predicts are {size}."
        * bool(pd.notna(slope))
    )
