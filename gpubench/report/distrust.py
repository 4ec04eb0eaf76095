"""What to distrust: the ways in which a study's numbers can look better, or surer, than they are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpubench._utils.wording import counted
from gpubench.report.phrases import NAMES, Note, joined, level, percent, span
from gpubench.stats.intervals import CONFIDENCE, FACTORS
from gpubench.stats.paired import class_sizes, factors_but, majority_share
from gpubench.stats.run_tables import RunTables
from gpubench.stats.separation import separating_features
from gpubench.store.datasets import unshuffled_pools

LEAST_GAIN = 0.1  # of the errors that always naming the larger class makes
NAMED_FEATURES = 2
FEW = 20  # test samples of a class; below it, one of them moves a rate by over 5 points


def cautions(results: RunTables) -> list[Note]:
    rows = results.rows
    sizes = class_sizes(rows).join(rows[FACTORS]).groupby(FACTORS, sort=False).mean()
    cells = results.summary.join(sizes, on=FACTORS).dropna(subset="accuracy_mean")
    return [
        *_failed(rows),
        *_single_split(cells),
        *_majority(cells[~_is_below_chance(cells)], cells),
        *_below_chance(cells, results.info["study"]),
        *_separation(results),
        *_few_test_samples(cells),
        *_edges(rows),
        *_unconverged(rows),
    ]


def _majority(judged: pd.DataFrame, cells: pd.DataFrame) -> Iterator[Note]:
    majority = majority_share(judged)
    idle = judged[judged["accuracy_mean"] - majority < LEAST_GAIN * (1 - majority)]
    if len(idle):
        shares = span(majority[idle.index].min(), majority[idle.index].max(), ".1%")
        yield Note(
            "Accuracy at the majority share",
            f"Always naming the larger class scores {shares}. Accuracy is little or no better for "
            f"{_where(idle, cells)}. Read TPR and TNR instead.",
        )


def _is_below_chance(cells: pd.DataFrame) -> pd.Series:
    """One split has no interval, so it is judged by how far guessing would stray."""
    stray = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(1 / cells["test_positives"] + 1 / cells["test_negatives"]) / 4
    return cells["balanced_accuracy_high"].fillna(cells["balanced_accuracy_mean"] + stray).round(9) < 0.5


def _below_chance(cells: pd.DataFrame, study: dict) -> Iterator[Note]:
    if len(below := cells[_is_below_chance(cells)]):
        pooled = study["negative_shuffle"] == "pooled" and any(
            study["negatives"][name] == ["colshuf"] for name in below["negatives"].unique()
        )
        advice = (
            "Shuffling columns before splitting ties test rows to training rows: use --negative-shuffle separate."
            if pooled
            else "Look for something that ties test rows to training rows, or that makes the two differ."
        )
        lowest = percent(below["balanced_accuracy_mean"].min())
        text = f"Balanced accuracy is clearly under 50%, down to {lowest}, for {_where(below, cells)}. {advice}"
        yield Note("Below chance", text)


def _separation(results: RunTables) -> Iterator[Note]:
    records = [
        (feature, area, pool.dataset, pool.negatives, pool.table.is_genotypes)
        for pool in unshuffled_pools(results.folder)
        for feature, area in separating_features(pool).items()
    ]
    if not records:
        return
    found = pd.DataFrame(records, columns=["feature", "auc", "dataset", "negatives", "genotypes"])
    strongest = found.groupby("feature", sort=False)["auc"].max().sort_values(ascending=False, kind="stable")
    parts = [_separates(found[found["feature"] == feature]) for feature in strongest.index[:NAMED_FEATURES]]
    if unnamed := len(strongest) - len(parts):
        parts.append(f"and {counted(unnamed, 'more feature')}")
    advice = (
        "A marker in tight LD with the cause does so rightly; check that the labels were not derived from it."
        if found["genotypes"].all()
        else "Models may be learning how the samples were collected."
    )
    yield Note("One feature nearly separates the classes", f"{'; '.join(parts)}. {advice}")


def _separates(found: pd.DataFrame) -> str:
    places = (
        joined(datasets) + f" against {negatives}" * (negatives != "given")
        for negatives, datasets in found.groupby("negatives", sort=False)["dataset"]
    )
    areas = span(found["auc"].min(), found["auc"].max(), ".3f")
    return f"{found['feature'].iloc[0]} (AUC {areas}) in {', and in '.join(places)}"


def _few_test_samples(cells: pd.DataFrame) -> Iterator[Note]:
    for column, noun, metric in (("test_positives", "positive", "TPR"), ("test_negatives", "negative", "TNR")):
        if len(few := cells[cells[column] < FEW]):
            fewest = few[column].min()
            held = f"A test part of {joined(few['dataset'].unique())} holds as few as {fewest:.3g} on average"
            effect = f"one of them moves {metric} by {100 / max(fewest, 1):.0f} points"
            yield Note(f"Very few test {noun}s", f"{held}, so {effect}.")


def _single_split(cells: pd.DataFrame) -> Iterator[Note]:
    if len(single := cells[cells["accuracy_count"] == 1]):
        which = "The results rest" if len(single) == len(cells) else f"The results of {_where(single, cells)} rest"
        yield Note("One split", f"{which} on a single split, and so have no interval and no test.")


def _edges(rows: pd.DataFrame) -> Iterator[Note]:
    edged = rows[["model", "edge"]].dropna()
    if len(edged):
        counts = edged.assign(edge=edged["edge"].str.split(",")).explode("edge").value_counts()
        fits = rows.loc[rows["status"] != "failed", "model"].value_counts()
        parts = (f"{name} of {model} in {count:,} of {fits[model]:,} fits" for (model, name), count in counts.items())
        yield Note("Winners on a grid's edge", f"{joined(parts)}. A wider grid, given with --set, may do better.")


def _unconverged(rows: pd.DataFrame) -> Iterator[Note]:
    if which := _fits_that_are("unconverged", rows):
        yield Note("Unconverged fits", f"{which} reached a step limit, in tuning or in the refit. They are counted.")


def _failed(rows: pd.DataFrame) -> Iterator[Note]:
    if which := _fits_that_are("failed", rows):
        reason = rows.loc[rows["status"] == "failed", "message"].mode().iloc[0]
        yield Note("Failed fits", f"{which} failed, and are left out of means and tests. Most often: {reason}")


def _fits_that_are(status: str, rows: pd.DataFrame) -> str:
    counts = (rows["status"] == status).groupby(rows["model"], sort=False).agg(["sum", "size"])
    return joined(f"{some:,} of {fits:,} fits of {model}" for model, some, fits in counts.itertuples() if some)


def _where(some: pd.DataFrame, cells: pd.DataFrame) -> str:
    """The models concerned, and any level to which their trouble is confined."""
    settings, others = cells["model"].value_counts(), factors_but("model")
    models = joined(
        f"{model}{f' ({count:,} of {settings[model]:,} settings)' * int(settings[model] > 1)}"
        for model, count in some["model"].value_counts().items()
    )
    confined = [name for name in others if some[name].nunique() == 1 < cells[name].nunique()]
    only = joined(f"{NAMES[name]} {level(name, some[name].iloc[0])}" for name in confined)
    return f"{models}, only with {only}" if only else models
