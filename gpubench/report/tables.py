"""The page's tables, as text."""

from dataclasses import dataclass

import pandas as pd

from gpubench.report.findings.models import breakdown_in_words
from gpubench.report.phrases import (
    NAMES,
    amount,
    capital,
    flipped,
    interval,
    joined,
    level,
    number,
    p_value,
    rate,
    setting_name,
    span,
)
from gpubench.report.views import CONTEXT, View
from gpubench.stats.comparisons import baseline_remedy
from gpubench.stats.factors import varying
from gpubench.stats.groups import GROUP_METRICS
from gpubench.stats.importance import TOP
from gpubench.stats.run_tables import RunTables
from gpubench.tasks.metrics import ERROR_RATES

MOST_GROUPS = 500


@dataclass(frozen=True)
class PageTable:
    caption: str
    cells: pd.DataFrame
    labels: int = 1  # how many columns, from the left, name the row
    folded: bool = False


def ranking_table(view: View) -> PageTable:
    noise = view.rates[0]
    ranking, names = (
        view.ranking(noise),
        {"balanced_accuracy": "Balanced accuracy", "tpr": "TPR", "tnr": "TNR", "auc": "AUC"},
    )
    names = {view.results.metric: capital(NAMES[view.results.metric])} | names
    columns = {"Model": ranking.index} | {
        title: map(interval, *(ranking[f"{name}_{end}"] for end in ("mean", "low", "high")))
        for name, title in names.items()
    }
    caption = (
        f"Models with {flipped(noise)}, in %{_scope(view)}{', with 95% intervals' * (not view.pooled)}. "
        f"TPR is the share of {view.classes.positives} found, and TNR that of {view.classes.negatives} cleared. "
        "AUC is the chance that a positive gets a higher score than a negative."
    )
    if view.pooled:
        beaten = view.times_beaten(noise)[ranking.index]
        columns["Beaten in"] = (f"{count:,} of {len(view.contexts):,}" for count in beaten)
        caption += " A model is beaten where another leads it by more than chance would explain."
    else:
        columns["Splits"] = ranking["balanced_accuracy_count"].astype(int)
        if len(ranking) > 1:
            columns["Behind the first"] = map(interval, ranking["difference"], ranking["low"], ranking["high"])
            columns["p"] = map(p_value, ranking["p"])
            caption += " p is how often chance would give such a gap, among this many models; under 0.05, it is clear."
    return PageTable(caption, pd.DataFrame({name: list(values) for name, values in columns.items()}))


def breakdown_table(view: View) -> PageTable:
    found = view.own(view.results.breakdown)
    verdicts = [capital(breakdown_in_words(own)) for _, own in found.iterrows()]
    cells = {"Model": found["model"], "Clean TPR, %": found["clean_tpr"].map(number), "Breakdown": verdicts}
    caption = "A model holds where its TPR is clearly over 80% of its clean TPR, and breaks where it is clearly under."
    return PageTable(caption, pd.DataFrame(cells))


def error_table(view: View) -> PageTable:
    means = view.cells.set_index(["model", "noise"])[[f"{name}_mean" for name in ERROR_RATES]]
    means = means.set_axis([name.upper() for name in ERROR_RATES], axis=1)
    caption = (
        "Wrong calls: among all samples (the total error rate, TER), among negatives (the false positive rate, FPR) "
        f"and among positives (the false negative rate, FNR), in %{_scope(view)}"
    )
    if len(view.rates) == 1:
        ranked = means.droplevel("noise").loc[view.ranking(view.rates[0]).index]
        return PageTable(f"{caption}.", ranked.map(number).reset_index(names="Model"))
    wide = means.stack().unstack("noise").reindex(pd.MultiIndex.from_product([means.index.unique("model"), means]))
    cells = wide.map(number).rename(columns=rate).reset_index(names=["Model", "Error"])
    return PageTable(f"{caption}, by the share of training labels flipped.", cells, labels=2, folded=len(cells) > 30)


def group_table(view: View, model: str) -> PageTable:
    groups = view.own(view.results.groups)
    groups = groups[(groups["model"] == model) & (groups["noise"] == view.rates[0])]
    cells = {"Group": groups["group"], "Samples tested": groups["samples"].map("{:,}".format)}
    cells |= {capital(NAMES[name]): groups[name].map(number) for name in GROUP_METRICS}
    caption = (
        f"Each of your groups, as {model} calls it with {flipped(view.rates[0])}, in %. groups.csv has every model."
    )
    return PageTable(caption, pd.DataFrame(cells).head(MOST_GROUPS), folded=len(groups) > 15)


def importance_table(view: View, model: str) -> PageTable:
    table = view.importance
    top = table[(table["model"] == model) & (table["noise"] == view.rates[0])].head(TOP)
    columns = {
        "Feature": top["feature"],
        "Chromosome": top["chromosome"],
        "Position": top["position"].astype(object).map("{:,}".format, na_action="ignore"),
        "Importance": top["importance"].map(amount),
        "Effect": top["effect"].map("{:+.3g}".format, na_action="ignore"),
        "Of allele": top["allele"],
        "Splits that use it, %": top["chosen"].map(number),
        "Stands for": top["stands_for"].map(lambda names: joined(names.split(";"), 3), na_action="ignore"),
    }
    caption = (
        f"The leading features of {model}, with {flipped(view.rates[0])}. An effect is the change in score for one "
        "more copy or unit. A feature stands for any that nearly repeat it, which the model never saw."
    )
    return PageTable(caption, pd.DataFrame(columns).dropna(axis=1, how="all").astype(object).fillna(""))


def external_table(cells: pd.DataFrame, metric: str) -> PageTable:
    shown = [
        name
        for name in dict.fromkeys((metric, "balanced_accuracy", "tpr", "tnr", "auc"))
        if cells[f"{name}_mean"].notna().any()
    ]
    columns = {"Model": cells.index.get_level_values("model"), "Noise": cells.index.get_level_values("noise").map(rate)}
    for name in shown:
        columns[capital(NAMES[name])] = list(
            map(interval, *(cells[f"{name}_{end}"] for end in ("mean", "low", "high")))
        )
    caption = "Trained on all of the study's data, and scored on the test set, in %, with any 95% intervals."
    return PageTable(caption, pd.DataFrame(columns), labels=2, folded=len(cells) > 30)


def combination_table(results: RunTables, metric: str) -> PageTable:
    summary = results.summary
    named, lowest = [name for name in varying(summary) if name in CONTEXT], summary["noise"].min()
    cells = summary[(summary["noise"] == lowest) & (summary["remedy"] == baseline_remedy(summary))]
    cells = cells.sort_values("negatives", key=lambda own: own.isin(results.shuffled_negatives), kind="stable")
    means = cells.pivot_table(f"{metric}_mean", named, "model", dropna=False, sort=False).dropna(how="all").map(number)
    names = [setting_name(own, named) for _, own in means.index.to_frame().iterrows()]
    means.insert(0, capital(", ".join(NAMES[name] for name in named)), names, allow_duplicates=True)
    caption = f"{capital(NAMES[metric])} of every model in every combination, with {flipped(lowest)}, in %."
    return PageTable(caption, means, folded=len(means) > 100)


def shuffled_table(means: pd.DataFrame) -> PageTable:
    cells = (
        means.map(number)
        .set_axis(["TNR on shuffled", "TNR on real"], axis=1)
        .reset_index(names=["Trained against", "Model"])
    )
    caption = "Models that learnt from shuffled negatives: the share of those that they clear, and of real ones, in %."
    return PageTable(caption, cells, labels=2)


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
    inputs = pd.DataFrame(results.info["inputs"]).drop_duplicates(["dataset", "negatives"])
    dropped = results.info["qc"]["samples_dropped"]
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
    caption = (
        "Features dropped for too many gaps, for never varying, or for nearly repeating another (collinear); and kept. "
        "Each split judges its own training samples, so the counts run from the fewest to the most."
    )
    return PageTable(caption, pd.DataFrame(cells), len(cells) - len(rules), len(counts) > 10)


def _scope(view: View) -> str:
    return view.remedy + f", as the {view.title}" * view.pooled


def _keys(table: pd.DataFrame, factors: tuple[str, ...]) -> dict[str, pd.Series]:
    """The dataset, and any other factor that is not at its default throughout."""
    shown = [name for name in factors if name == "dataset" or not table[name].isin(["given", "all"]).all()]
    return {capital(NAMES[name]): table[name] for name in shown}
