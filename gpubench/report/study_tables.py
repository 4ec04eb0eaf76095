"""The page's tables about the whole study, as text: its factors, its timings and its data."""

from functools import partial

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.report.phrases import (
    MISSING,
    NAMES,
    amount,
    bare,
    capital,
    condition_name,
    level,
    number,
    rate,
    span,
    unit,
)
from gpubench.report.tables import PageTable
from gpubench.report.task_words import WORDS
from gpubench.report.views import CONTEXT
from gpubench.stats.comparisons import baseline_remedy
from gpubench.stats.factors import varying
from gpubench.stats.run_tables import RunTables


def combination_table(results: RunTables, metric: str) -> PageTable:
    summary = results.summary
    named, lowest = [name for name in varying(summary) if name in CONTEXT], summary["noise"].min()
    entries = summary[(summary["noise"] == lowest) & (summary["remedy"] == baseline_remedy(summary))]
    entries = entries.sort_values("negatives", key=lambda own: own.isin(results.shuffled_negatives), kind="stable")
    means = (
        entries.pivot_table(f"{metric}_mean", named, "model", dropna=False, sort=False)
        .dropna(how="all")
        .map(partial(bare, metric))
    )
    names = [condition_name(own, named) for _, own in means.index.to_frame().iterrows()]
    means.insert(0, capital(", ".join(NAMES[name] for name in named)), names, allow_duplicates=True)
    caption = (
        f"{capital(NAMES[metric])} of every model in every combination, with "
        f"{WORDS[results.task].noisy(lowest)}{unit(metric, ', in %')}."
    )
    return PageTable(caption, means, folded=len(means) > 100)


def shuffled_table(means: pd.DataFrame) -> PageTable:
    body = (
        means.map(number)
        .set_axis(["TNR on shuffled", "TNR on real"], axis=1)
        .reset_index(names=["Trained against", "Model"])
    )
    caption = "Models that learnt from shuffled negatives: the share of those that they clear, and of real ones, in %."
    return PageTable(caption, body, labels=2)


def rank_table(ranks: pd.DataFrame) -> PageTable:
    body = {
        "Factor": [capital(NAMES[factor]) for factor in ranks["factor"]],
        "Level": list(map(level, ranks["factor"], ranks["level"])),
        "Results": ranks["results"].map("{:,}".format),
        "Rank sum": ranks["rank_sum"].map("{:,.1f}".format),
        "Mean rank": ranks["mean_rank"].map("{:,.1f}".format),
    }
    return PageTable("The rank sums themselves.", pd.DataFrame(body), labels=2, folded=True)


def timing_table(timings: pd.DataFrame) -> PageTable:
    body = {
        "Engine": timings["engine"] + " on " + timings["device"],
        "Model": timings["model"],
        "Noise": timings["noise"].map(rate, na_action="ignore").astype(object).fillna("all"),
        "Fits": timings["fits"].map("{:,.0f}".format),
        "Warm, s": timings["warm_seconds"].map(amount) + timings["estimate"].map({True: "*", False: ""}),
        "Its range": _range_over_runs(timings, "warm_seconds"),
        "CPU, s": timings["cpu_seconds"].map(amount),
        "Cold, s": timings["cold_seconds"].map(amount),
        "Speed-up": timings["speedup"].map(amount),
        "Speed-up's range": _range_over_runs(timings, "speedup"),
        "Host MB": timings["peak_host_mb"].map(amount),
        "GPU MB": timings["peak_gpu_mb"].map(amount),
        "Agreement, %": timings["agreement"].map(number),
        "Largest score gap": timings["max_score_difference"].map(amount),
    }
    caption = (
        f"{timing_conditions(timings)} Agreement is the share of predictions equal to the reference's, or for a "
        "trait within a tenth of their standard deviation. A star marks an estimate."
    )
    table = pd.DataFrame(body)
    return PageTable(caption, table.loc[:, (table != MISSING).any()], labels=2, folded=len(timings) > 20)


def timing_conditions(timings: pd.DataFrame) -> str:
    if timings["runs"].isna().all():
        return "Timings of one run."
    runs, processor, threads = timings[["runs", "processor", "threads"]].iloc[0]
    machine = " and ".join([*timings["gpu"].dropna().unique(), f"{counted(threads, 'thread')} of {processor}"])
    return f"Timings on {machine}: {f'the median of {runs} runs' if runs > 1 else 'one run'}."


def _range_over_runs(timings: pd.DataFrame, column: str) -> pd.Series:
    least, most = timings[f"{column}_min"], timings[f"{column}_max"]
    return (least.map(amount) + " to " + most.map(amount)).where(least < most, MISSING)


def sample_table(results: RunTables) -> PageTable:
    inputs = pd.DataFrame(results.info["inputs"]).drop_duplicates(["dataset", "negatives"])
    dropped = results.info["qc"]["samples_dropped"]
    body = _keys(inputs, ("dataset", "negatives"))
    words = len(body)
    if results.task == "binary":
        sizes = {"Positives": inputs["positives"], "Negatives": inputs["samples"] - inputs["positives"]}
    else:
        sizes = {"Samples": inputs["samples"]} | (
            {"Classes": inputs["classes"].map(len)} if "class_sizes" in inputs else {}
        )
    body |= {title: own.map("{:,}".format) for title, own in (sizes | {"Features": inputs["features"]}).items()}
    if results.task == "regression":
        body |= {title: inputs[title.lower()].map(partial(bare, "rmse")) for title in ("Mean", "SD")}
    if (inputs["kind"] == "genotypes").any() and not results.info["study"]["positives"]:
        body["Samples dropped"] = [f"{len(dropped.get(name, ())):,}" for name in inputs["dataset"]]
    return PageTable("The data, after quality control of samples.", pd.DataFrame(body), words, len(inputs) > 10)


def feature_table(results: RunTables) -> PageTable:
    counts = pd.DataFrame(results.info["qc"]["features"])
    rules = {"low_call_rate": "Low call rate", "constant": "Constant", "collinear": "Collinear", "kept": "Kept"}
    body = _keys(counts, ("dataset", "negatives", "feature_set"))
    body |= {title: [span(*ends) for ends in counts[name]] for name, title in rules.items()}
    caption = (
        "Features dropped for too many gaps, for never varying, or for nearly repeating another (collinear); and kept. "
        "Each split judges its own training samples, so the counts run from the fewest to the most."
    )
    return PageTable(caption, pd.DataFrame(body), len(body) - len(rules), len(counts) > 10)


def _keys(table: pd.DataFrame, factors: tuple[str, ...]) -> dict[str, pd.Series]:
    """The dataset, and any other factor that is not at its default throughout."""
    shown = [name for name in factors if name == "dataset" or not table[name].isin(["given", "all"]).all()]
    return {capital(NAMES[name]): table[name] for name in shown}
