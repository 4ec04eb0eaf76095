"""The page's tables, as text."""

from dataclasses import dataclass

import pandas as pd

from gpubench.report.phrases import NAMES, amount, capital, flipped, interval, level, number, p_value, rate, span
from gpubench.report.views import View
from gpubench.stats.comparisons import BREAKS, LOW_TPR, NOT_SHOWN
from gpubench.stats.run_tables import RunTables

ERRORS = ("ter", "fpr", "fnr")


@dataclass(frozen=True)
class PageTable:
    caption: str
    cells: pd.DataFrame
    labels: int = 1  # how many columns, from the left, hold words
    folded: bool = False


def ranking_table(view: View) -> PageTable:
    noise = view.rates[0]
    ranking = view.ranking(noise)
    columns = {
        "Model": ranking.index,
        "Balanced accuracy": map(interval, *(ranking[f"balanced_accuracy_{end}"] for end in ("mean", "low", "high"))),
        **{name.upper(): map(number, ranking[f"{name}_mean"]) for name in ("tpr", "tnr", "auc")},
    }
    caption = f"Models with {flipped(noise)}, in %{_scope(view)}"
    if view.pooled:
        columns["Beaten in"] = (
            f"{count:,} of {len(view.contexts):,}" for count in view.times_beaten(noise)[ranking.index]
        )
        caption += ". A model is beaten where another is significantly better, after Holm's correction."
    else:
        columns["Splits"] = ranking["balanced_accuracy_count"].astype(int)
        if len(ranking) > 1:
            columns["Behind the first"] = map(interval, ranking["difference"], ranking["low"], ranking["high"])
            columns["p (Holm)"] = map(p_value, ranking["p_holm"])
        caption += ", with 95% intervals."
        caption += " Differences are paired; Holm's correction over all pairs applies to p alone." * (len(ranking) > 1)
    return PageTable(caption, pd.DataFrame({name: list(values) for name, values in columns.items()}))


def breakdown_table(view: View) -> PageTable:
    points = view.own(view.results.breakdown)
    words = {BREAKS: "{breakdown}", NOT_SHOWN: "none shown up to {highest}", LOW_TPR: f"undefined: {LOW_TPR}"}
    verdicts = [
        words.get(own.verdict, own.verdict).format(breakdown=rate(own.breakdown), highest=rate(own.highest_rate))
        for own in points.itertuples()
    ]
    cells = {"Model": points["model"], "Clean TPR, %": points["clean_tpr"].map(number), "Breakdown point": verdicts}
    caption = "Breakdown: the lowest rate from which the paired interval of TPR less 0.8 of clean TPR stays below 0."
    return PageTable(caption, pd.DataFrame(cells))


def error_table(view: View) -> PageTable:
    means = view.cells.set_index(["model", "noise"])[[f"{name}_mean" for name in ERRORS]]
    means = means.set_axis([name.upper() for name in ERRORS], axis=1)
    caption = f"Total error rate (TER), false positive rate (FPR) and false negative rate (FNR), in %{_scope(view)}"
    if len(view.rates) == 1:
        return PageTable(
            f"{caption}.",
            means.droplevel("noise").loc[view.ranking(view.rates[0]).index].map(number).reset_index(names="Model"),
        )
    wide = means.stack().unstack("noise").reindex(pd.MultiIndex.from_product([means.index.unique("model"), means]))
    cells = wide.map(number).rename(columns=rate).reset_index(names=["Model", "Error"])
    cells["Model"] = cells["Model"].mask(cells["Model"].duplicated(), "")
    return PageTable(f"{caption}, by the share of training labels flipped.", cells, labels=2, folded=len(cells) > 30)


def rank_table(ranks: pd.DataFrame) -> PageTable:
    cells = {
        "Factor": [capital(NAMES[factor]) for factor in ranks["factor"]],
        "Level": list(map(level, ranks["factor"], ranks["level"])),
        "Results": ranks["results"].map("{:,}".format),
        "Rank sum": ranks["rank_sum"].map("{:,.1f}".format),
        "Mean rank": ranks["mean_rank"].map("{:,.1f}".format),
    }
    return PageTable("The rank sums themselves.", pd.DataFrame(cells), labels=2, folded=True)


def timing_table(timings: pd.DataFrame) -> PageTable:
    cells = {
        "Engine": timings["engine"] + " on " + timings["device"],
        "Model": timings["model"],
        "Noise": timings["noise"].map(rate, na_action="ignore").astype(object).fillna("all"),
        "Fits": timings["fits"].map("{:,.0f}".format),
        "Warm, s": timings["warm_seconds"].map(amount) + timings["estimate"].map({True: "*", False: ""}),
        "Cold, s": timings["cold_seconds"].map(amount),
        "Speed-up": timings["speedup"].map(amount),
        "Host MB": timings["peak_host_mb"].map(amount),
        "GPU MB": timings["peak_gpu_mb"].map(amount),
        "Agreement, %": timings["agreement"].map(number),
        "Largest score gap": timings["max_score_difference"].map(amount),
    }
    caption = "Timings. Agreement is the share of predictions equal to the reference's; a star marks an estimate."
    return PageTable(caption, pd.DataFrame(cells), labels=2, folded=len(timings) > 20)


def sample_table(results: RunTables) -> PageTable:
    inputs, dropped = pd.DataFrame(results.info["inputs"]), results.info["qc"]["samples_dropped"]
    cells = _keys(inputs, ("dataset", "negatives")) | {
        "Positives": inputs["positives"].map("{:,}".format),
        "Negatives": (inputs["samples"] - inputs["positives"]).map("{:,}".format),
        "Features": inputs["features"].map("{:,}".format),
    }
    words = len(cells) - 3
    if (inputs["kind"] == "genotypes").any() and not results.info["study"]["positives"]:
        cells["Samples dropped"] = [f"{len(dropped.get(name, ())):,}" for name in inputs["dataset"]]
    return PageTable("The data, after quality control of samples.", pd.DataFrame(cells), words, len(inputs) > 10)


def feature_table(results: RunTables) -> PageTable:
    counts = pd.DataFrame(results.info["qc"]["features"])
    rules = {"low_call_rate": "Low call rate", "constant": "Constant", "collinear": "Collinear", "kept": "Kept"}
    cells = _keys(counts, ("dataset", "negatives", "feature_set"))
    cells |= {title: [span(*ends) for ends in counts[name]] for name, title in rules.items()}
    caption = "Features dropped and kept, judged on each split's training rows: the fewest to the most."
    return PageTable(caption, pd.DataFrame(cells), len(cells) - len(rules), len(counts) > 10)


def _scope(view: View) -> str:
    return view.remedy + f", as the {view.title}" * view.pooled


def _keys(table: pd.DataFrame, factors: tuple[str, ...]) -> dict[str, pd.Series]:
    """The dataset, and any other factor that is not at its default throughout."""
    shown = [name for name in factors if name == "dataset" or not table[name].isin(["given", "all"]).all()]
    return {capital(NAMES[name]): table[name] for name in shown}
