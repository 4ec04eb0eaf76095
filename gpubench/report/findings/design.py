"""What the figures are figures of: strangers or relatives, and real negatives or shuffled ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.data.pool import POOL_FACTORS
from gpubench.report.classes import source_of
from gpubench.report.phrases import NAMES, Note, figure, joined, percent, span
from gpubench.report.views import View, with_results
from gpubench.stats.comparisons import baseline_remedy
from gpubench.stats.run_tables import RunTables
from gpubench.study import BY_COLUMN, EXTERNAL

KEPT_TOGETHER = {
    "copies": "copies of a sample",
    "pedigree": "full sibs in the pedigree",
    "markers": "families that the markers show",
    "sequence": "hairpins that share 20 bases in a row",
}


def question(view: View) -> str:
    info, wanted = view.results.info, set(view.contexts[list(POOL_FACTORS)].itertuples(index=False, name=None))
    pools = [own for own in info["inputs"] if tuple(own[name] for name in POOL_FACTORS) in wanted]
    found = [own["families"] for own in pools if own["families"]]
    columns = sorted({source_of(info, own["dataset"]).get("group", "group") for own in pools if own["has_groups"]})
    groups = f" Each is from a {' or '.join(columns)} that the model has not seen." * bool(columns)
    if (view.contexts["scheme"] == BY_COLUMN).all():
        kin = max((own["tested_with_kin"] for own in found), default=0)
        shared = f" Of them, {kin:,} have a copy or close relative in the training part, which makes them easier."
        return "How well a model calls the samples of the test part that you named." + shared * bool(kin)
    if not found:
        return (
            "How well a model calls new samples that may have relatives, or copies, among those that it learnt from."
            f"{groups} On unrelated samples it may do worse."
        )
    return (
        f"How well a model calls new samples with no {_absent(found)} among those that it learnt from.{groups} "
        + _found(found, pools)
    )


def _absent(found: list[dict[str, Any]]) -> str:
    return "copy" if all(list(own["evidence"]) == ["copies"] for own in found) else "copy or close relative"


def _found(found: list[dict[str, Any]], pools: list[dict[str, Any]]) -> str:
    evidence = [words for name, words in KEPT_TOGETHER.items() if any(name in own["evidence"] for own in found)]
    related, groups = ([own[name] for own in found] for name in ("samples", "groups"))
    sentences = [f"No split divides {joined(evidence, word='or')}."]
    if not any(related):
        sentences = [f"The search for {joined(evidence)} found none."]
    elif len(found) == 1:
        sentences.append(f"That concerns {related[0]:,} samples, in {counted(groups[0], 'group')}.")
    else:
        sentences.append(f"That concerns {span(min(related), max(related))} samples in each set.")
    if evidence == [KEPT_TOGETHER["copies"]] and any(own["kind"] == "genotypes" for own in pools):
        sentences.append(
            "There is no pedigree, and the markers are too few or too closely linked to show kinship, so relatives "
            "may remain. If you know the families, name their column with --group."
        )
    if any(related):
        sentences.append("--relatives ignore asks how well it calls relatives.")
    return " ".join(sentences)


def on_other_data(view: View) -> str:
    """The recommended model, on the external test set."""
    if (entries := on_test_set(view)).empty:
        return ""
    model = view.shown_model
    tests = [own["test"] for own in view.results.info["inputs"] if own["dataset"] in set(view.contexts["dataset"])]
    tested, left_out = (
        span(min(own[name] for own in tests), max(own[name] for own in tests)) for name in ("samples", "left_out")
    )
    sentences = [
        f"Each model also learnt from all the data, and scored the {tested} samples of the test set. "
        f"{left_out} more were in both, and left out."
    ]
    for noise in (own for own in dict.fromkeys([view.rates[0], view.rates[-1]]) if (own, model) in entries.index):
        own, usual = entries.loc[noise, model], view.entries.set_index(["noise", "model"]).loc[noise, model]
        if view.results.task == "binary":
            shares = (("finds", "tpr_mean", view.classes.positives), ("clears", "tnr_mean", view.classes.negatives))
            parts = [
                f"{verb} {percent(own[name])} of {whom} (in the study, {percent(usual[name])})"
                for verb, name, whom in shares
                if pd.notna(own[name])
            ]
        else:
            there, here = (figure(view.main, each[f"{view.main}_mean"]) for each in (own, usual))
            parts = [f"has a {NAMES[view.main]} of {there} (in the study, {here})"]
        sentences.append(f"With {view.words.noisy(noise)}, {model} {joined(parts)}.")
    return " ".join(sentences)


def on_test_set(view: View) -> pd.DataFrame:
    """The summary by rate and model. The mean of many contexts has no intervals."""
    external = replace(view, contexts=view.contexts.assign(scheme=EXTERNAL).drop_duplicates())
    entries = (
        external.own(view.results.summary)
        .pipe(with_results)
        .groupby(["noise", "model"], sort=False)
        .mean(numeric_only=True)
    )
    return (
        entries.assign(**dict.fromkeys(entries.filter(regex="_(low|high)$"), float("nan")))
        if external.pooled
        else entries
    )


def shuffled_negatives(results: RunTables) -> Iterator[Note]:
    table = on_real_negatives(results)
    if table.empty:
        return
    start = "These are made by shuffling the positives' own values, so a model can learn to spot shuffling alone."
    if table["real_tnr_mean"].isna().all():
        yield Note("Shuffled negatives", f"{start} No model was scored on real negatives, and any may fail on them.")
        return
    worst = table.loc[(table["tnr_mean"] - table["real_tnr_mean"]).dropna().groupby("negatives", sort=False).idxmax()]
    parts = [
        f"Trained against {negatives}, {model} clears {percent(own['tnr_mean'])} of those and "
        f"{percent(own['real_tnr_mean'])} of real negatives."
        for (negatives, model), own in worst.iterrows()
    ]
    advice = "Train against real negatives." if not results.real_negatives else "The findings above use real ones."
    yield Note("Shuffled negatives", " ".join([start, "The widest gaps:", *parts, advice]))


def on_real_negatives(results: RunTables) -> pd.DataFrame:
    """For each set of shuffled negatives and each model: its mean TNR on them, and on real ones, at the lowest rate."""
    if not results.shuffled_negatives:
        return pd.DataFrame(columns=["tnr_mean", "real_tnr_mean"])
    entries = results.summary[
        results.summary["negatives"].isin(results.shuffled_negatives) & (results.summary["scheme"] != EXTERNAL)
    ]
    entries = entries[
        (entries["noise"] == entries["noise"].min()) & (entries["remedy"] == baseline_remedy(results.summary))
    ]
    return entries.groupby(["negatives", "model"], sort=False)[["tnr_mean", "real_tnr_mean"]].mean()
