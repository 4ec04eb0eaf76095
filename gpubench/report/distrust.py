"""What to distrust: the ways in which a study's numbers can look better, or surer, than they are."""

from collections.abc import Iterator

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.report.phrases import NAMES, Note, amount, capital, figure, gap, joined, level, span
from gpubench.report.task_words import WORDS
from gpubench.report.views import main_metric, result_of_guessing, stray_of_guessing, with_results, with_sizes
from gpubench.stats.grid_edges import rising_edges
from gpubench.stats.paired import factors_but, majority_share
from gpubench.stats.run_tables import RunTables
from gpubench.stats.separation import following_features, separating_features
from gpubench.store.datasets import load_pools
from gpubench.tasks.metrics import IN_TRAIT_UNITS

LEAST_GAIN = 0.1  # of the errors that always naming the larger class makes
LEAST_LOSS = 0.05  # of the trait's variance
NAMED_FEATURES = 2
FEW = 20  # test samples of a class; below it, one of them moves a rate by over 5 points


def cautions(results: RunTables) -> list[Note]:
    rows, entries = results.rows, with_results(with_sizes(results.summary, results))
    is_below = _is_below_chance(entries, main_metric(results))
    against_a_constant = _worse_than_the_mean if results.task == "regression" else _majority
    giveaways = {"binary": _separation, "regression": _near_copies}.get(results.task, lambda _: ())
    few_tested = _few_of_a_class if results.task == "binary" else _few_test_samples
    return [
        *_failed(rows),
        *_single_split(entries),
        *against_a_constant(entries[~is_below], entries),
        *_below_chance(entries[is_below], entries, results),
        *giveaways(results),
        *few_tested(entries),
        *_edges(results),
        *_unconverged(rows),
    ]


def _majority(judged: pd.DataFrame, entries: pd.DataFrame) -> Iterator[Note]:
    majority = majority_share(judged)
    idle = judged[judged["accuracy_mean"] - majority < LEAST_GAIN * (1 - majority)]
    if len(idle):
        shares = span(majority[idle.index].min(), majority[idle.index].max(), ".1%")
        size, instead = ("larger", "TPR and TNR") if "tpr_mean" in entries else ("largest", "balanced accuracy")
        yield Note(
            "Accuracy at the majority share",
            f"Always naming the {size} class scores {shares}. Accuracy is little or no better for "
            f"{_where(idle, entries)}. Read {instead} instead.",
        )


def _worse_than_the_mean(judged: pd.DataFrame, entries: pd.DataFrame) -> Iterator[Note]:
    if len(worse := judged[(judged["r2_mean"] < -LEAST_LOSS) & (judged["noise"] == entries["noise"].min())]):
        yield Note(
            "Further off than the mean",
            f"Predicting the mean for every sample would give smaller errors than {_where(worse, entries)}. Such "
            "predictions may still put samples in order, but do not take their values at face value.",
        )


def _is_below_chance(entries: pd.DataFrame, metric: str) -> pd.Series:
    highest = entries[f"{metric}_high"].fillna(entries[f"{metric}_mean"] + stray_of_guessing(entries))
    return (highest - result_of_guessing(entries)).round(9) < 0


def _below_chance(below: pd.DataFrame, entries: pd.DataFrame, results: RunTables) -> Iterator[Note]:
    if len(below):
        study, metric = results.info["study"], main_metric(results)
        pooled = study["negative_shuffle"] == "pooled" and any(
            study["negatives"][name] == ["colshuf"] for name in below["negatives"].unique()
        )
        advice = (
            "Shuffling columns before splitting ties test rows to training rows: use --negative-shuffle separate."
            if pooled
            else "Look for something that ties test rows to training rows, or that makes the two differ."
        )
        lowest, chance = (figure(metric, below[f"{metric}_mean"].min()), WORDS[results.task].guessing)
        text = (
            f"{capital(NAMES[metric])} is clearly under {chance}, down to {lowest}, for {_where(below, entries)}. "
            f"{advice}"
        )
        yield Note("Below chance", text)


def _separation(results: RunTables) -> Iterator[Note]:
    records = [
        (feature, area, pool.dataset, pool.negatives, pool.table.is_genotypes)
        for pool in load_pools(results.folder, shuffle="", relatives=results.info["study"]["relatives"][0])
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
        "A marker that is inherited with the cause does so rightly; check that the labels were not derived from it."
        if found["genotypes"].all()
        else "Models may be learning how the samples were collected."
    )
    meaning = "AUC is the chance that it puts a positive and a negative in the right order."
    yield Note("One feature nearly separates the classes", f"{'; '.join(parts)}. {meaning} {advice}")


def _separates(found: pd.DataFrame) -> str:
    places = (
        joined(datasets) + f" against {negatives}" * (negatives != "given")
        for negatives, datasets in found.groupby("negatives", sort=False)["dataset"]
    )
    areas = span(found["auc"].min(), found["auc"].max(), ".3f")
    return f"{found['feature'].iloc[0]} (AUC {areas}) in {', and in '.join(places)}"


def _near_copies(results: RunTables) -> Iterator[Note]:
    found = [
        f"{feature} (r = {correlation:.3f}) in {pool.dataset}"
        for pool in load_pools(results.folder, relatives=results.info["study"]["relatives"][0])
        for feature, correlation in following_features(pool).items()
    ]
    if found:
        advice = "Check that it is known before the trait is, and was not derived from it."
        yield Note("One feature nearly gives the trait", f"{joined(found, NAMED_FEATURES)}. {advice}")


def _few_test_samples(entries: pd.DataFrame) -> Iterator[Note]:
    column, of_what = ("smallest", " of its rarest class") if "smallest" in entries else ("rows", "")
    if len(few := entries[entries[column] < FEW]):
        held = f"A test part of {joined(few['dataset'].unique())} holds as few as {few[column].min():.3g} samples"
        effect = "that class's recall" if of_what else "every result"
        yield Note("Very few test samples", f"{held}{of_what} on average, so {effect} varies much by chance.")


def _few_of_a_class(entries: pd.DataFrame) -> Iterator[Note]:
    for column, noun, metric in (("test_positives", "positive", "TPR"), ("test_negatives", "negative", "TNR")):
        if len(few := entries[entries[column] < FEW]):
            fewest = few[column].min()
            held = f"A test part of {joined(few['dataset'].unique())} holds as few as {fewest:.3g} on average"
            effect = f"one of them moves {metric} by {100 / max(fewest, 1):.0f} points"
            yield Note(f"Very few test {noun}s", f"{held}, so {effect}.")


def _single_split(entries: pd.DataFrame) -> Iterator[Note]:
    if len(single := entries[entries["splits"] - entries["failed"] < 2]):
        which = "The results rest" if len(single) == len(entries) else f"The results of {_where(single, entries)} rest"
        yield Note("One split", f"{which} on a single split, and so have no interval and no test.")


def _edges(results: RunTables) -> Iterator[Note]:
    if results.rows["edge"].isna().all():
        return
    metric, words = results.tuning_metric, WORDS[results.task]
    parts = [
        f"{own.model} still gains {f'{own.gain:.1%}' if metric in IN_TRAIT_UNITS else gap(metric, own.gain)} at its "
        f"{'largest' if own.is_largest else 'smallest'} {own.parameter}, {amount(own.value)}, with "
        f"{words.noisy(own.noise)}"
        for own in rising_edges(results.rows, results.tuning, metric)
    ]
    if parts:
        tried = "Each model's settings were chosen from a list of values, its grid"
        yield Note("A wider grid may do better", f"{tried}. {'; '.join(parts)}. Give further values with --set.")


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


def _where(some: pd.DataFrame, entries: pd.DataFrame) -> str:
    """The models concerned, and any level to which their trouble is confined."""
    conditions, others = entries["model"].value_counts(), factors_but("model")
    models = joined(
        f"{model}{f' ({count:,} of {conditions[model]:,} conditions)' * int(conditions[model] > 1)}"
        for model, count in some["model"].value_counts().items()
    )
    confined = [name for name in others if some[name].nunique() == 1 < entries[name].nunique()]
    only = joined(f"{NAMES[name]} {level(name, some[name].iloc[0])}" for name in confined)
    return f"{models}, only with {only}" if only else models
