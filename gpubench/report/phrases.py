"""How numbers, factors and lists read, in the page, the figures and the terminal alike."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

from gpubench.stats.factors import HIGHER_ORDER, PAIR, SPLITS
from gpubench.study.layers import NOT_FILES
from gpubench.tasks.trait_metrics import TRAIT_METRICS

MISSING, MINUS, TIMES = "\N{EN DASH}", "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
SPACE = "\N{NO-BREAK SPACE}"
NAMES = {
    "dataset": "dataset",
    "negatives": "negative set",
    "relatives": "rule for relatives",
    "feature_set": "feature set",
    "noise": "noise rate",
    "remedy": "remedy",
    "scheme": "split scheme",
    "model": "model",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "tpr": "TPR",
    "tnr": "TNR",
    **{name: name.upper() for name in ("f1", "mcc", "auc", "ter", "fpr", "fnr")},
    "precision": "precision",
    "average_precision": "average precision",
    "pearson": "correlation",
    "spearman": "rank correlation",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R\N{SUPERSCRIPT TWO}",
    "bias": "bias",
    HIGHER_ORDER: "three or more factors",
    SPLITS: "split to split",
}
MEANINGS = {
    "accuracy": "the share of all samples called rightly",
    "tpr": "the share of positives found",
    "tnr": "the share of negatives cleared",
    "precision": "the share of positive calls that are right",
    "f1": "a mean of TPR and of the share of positive calls that are right",
    "mcc": "the correlation of calls with labels",
    "auc": "the chance that a positive gets a higher score than a negative",
    "ter": "the share of all samples called wrongly",
    "fpr": "the share of negatives called positive",
    "fnr": "the share of positives missed",
    "average_precision": "the share of positive calls that are right, averaged over thresholds",
    "pearson": "how closely the predictions follow the values",
    "spearman": "how closely the predictions' order follows that of the values",
    "rmse": "the root of the mean squared error",
    "mae": "the mean size of an error",
    "r2": "the share of the trait's variance that is predicted",
}
MEANINGS_FOR_MANY = MEANINGS | {
    "f1": "a mean, over the classes, of the shares of its samples found and of its calls that are right",
    "auc": "the chance that a sample gets a higher score for its own class than another class's sample does",
}
OF_A_TRAIT = (*TRAIT_METRICS, "bias")  # written as plain numbers, where the rest are percentages
RELATIVES = {"group": "relatives kept together", "ignore": "relatives ignored"}


class Note(NamedTuple):
    topic: str
    text: str

    def __str__(self) -> str:
        return f"{self.topic}: {self.text}"


def number(share: float, sign: str = "", decimals: int = 1) -> str:
    """A share in hundredths, with no unit."""
    return MISSING if pd.isna(share) else f"{100 * share:{sign}z.{decimals}f}".replace("-", MINUS)


def percent(share: float) -> str:
    return MISSING if pd.isna(share) else f"{number(share)}%"


def rate(noise: float) -> str:
    return f"{100 * noise:g}%"


def bare(metric: str, value: float, sign: str = "") -> str:
    """A metric's value for a table, which gives the unit once."""
    if metric not in OF_A_TRAIT or pd.isna(value):
        return number(value, sign)
    is_unitless, is_large = metric in ("pearson", "spearman", "r2"), abs(value) >= 100
    return format(value, sign + ("z.3f" if is_unitless else "z,.0f" if is_large else "z#.3g")).replace("-", MINUS)


def figure(metric: str, value: float) -> str:
    return bare(metric, value) if metric in OF_A_TRAIT else percent(value)


def gap(metric: str, difference: float) -> str:
    return bare(metric, difference) if metric in OF_A_TRAIT else points(difference)


def scale_of(metric: str) -> int:
    return 1 if metric in OF_A_TRAIT else 100


def unit(metric: str, words: str = ", %") -> str:
    return "" if metric in OF_A_TRAIT else words


def level(factor: str, value: Any) -> str:
    return rate(value) if factor == "noise" else RELATIVES[value] if factor == "relatives" else str(value)


def condition_name(entry: pd.Series, factors: Iterable[str]) -> str:
    return ", ".join(level(factor, entry[factor]) for factor in factors)


def points(difference: float) -> str:
    return f"{number(difference)} points"


def term_name(term: str) -> str:
    return f" {TIMES} ".join(NAMES[part] for part in term.split(PAIR))


def p_value(p: float) -> str:
    return MISSING if pd.isna(p) else f"<{SPACE}0.001" if p < 0.001 else f"{p:.3f}"


def span(low: float, high: float, form: str = ",") -> str:
    return " to ".join(dict.fromkeys(format(end, form) for end in (low, high)))


def capital(text: str) -> str:
    """For our own words only: a user's name keeps its case."""
    return text[:1].upper() + text[1:]


def joined(parts: Iterable[str], most: int = 6, word: str = "and") -> str:
    parts = list(parts)
    if len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f" {word} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def simulated_note(info: dict[str, Any]) -> str:
    """Empty unless the name of some data, or of its file, says that it is simulated."""
    study = info["study"]
    files = {name: [own["data"]] for name, own in study["datasets"].items()} | study["positives"] | study["negatives"]
    files = {
        own["dataset"]: [study.get("data", "")] for own in info["inputs"]
    } | files  # traits are named by their columns
    names = {own[key] for own in info["inputs"] for key in ("dataset", "negatives")} - set(NOT_FILES)
    simulated = sorted(
        name
        for name in names
        if any("simulated" in own.lower() for own in (name, *(PurePath(path).name for path in files.get(name, ()))))
    )
    if not simulated:
        return ""
    return "Simulated data" if len(simulated) == len(names) else f"Includes simulated data: {joined(simulated)}"


def amount(value: float) -> str:
    """Three significant digits, or every whole one."""
    return MISSING if pd.isna(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def interval(metric: str, mean: float, low: float, high: float) -> str:
    return bare(metric, mean) + (f" ({bare(metric, low)}{SPACE}to{SPACE}{bare(metric, high)})" if pd.notna(low) else "")


def subject(info: dict[str, Any]) -> str:
    names = list(dict.fromkeys(own["dataset"] for own in info["inputs"]))
    return joined(names) if len(names) < 3 else f"{len(names):,} datasets"
