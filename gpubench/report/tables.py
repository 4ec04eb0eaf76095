"""The page's tables of how the models did in one view, as text."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from gpubench.report.findings.models import breakdown_in_words
from gpubench.report.phrases import (
    MEANINGS,
    MISSING,
    NAMES,
    amount,
    bare,
    capital,
    interval,
    joined,
    number,
    p_value,
    rate,
    unit,
)
from gpubench.report.views import View
from gpubench.stats.calls import TOP_SHARE, confusion_matrix, recalls, trait_fit
from gpubench.stats.groups import GROUP_METRICS
from gpubench.stats.importance import TOP
from gpubench.tasks import TASKS

MOST_GROUPS = 500


@dataclass(frozen=True)
class PageTable:
    caption: str
    body: pd.DataFrame
    labels: int = 1  # how many columns, from the left, name the row
    folded: bool = False


def ranking_table(view: View) -> PageTable:
    noise = view.rates[0]
    ranking, metric = view.ranking(noise), view.results.metric
    columns: dict[str, Any] = {"Model": ranking.index, **_metric_columns(view, ranking)}
    caption = (
        f"Models with {view.words.noisy(noise)}{unit(metric, ', in %')}{_scope(view)}"
        f"{', with 95% intervals' * (not view.pooled)}. {_meanings(view)}"
    )
    if view.pooled:
        beaten = view.times_beaten(noise)[ranking.index]
        columns["Beaten in"] = (f"{count:,} of {len(view.contexts):,}" for count in beaten)
        caption += " A model is beaten where another leads it by more than chance would explain."
    else:
        columns["Splits"] = ranking[f"{view.main}_count"].astype(int)
        if len(ranking) > 1:
            columns["Behind the first"] = map(
                partial(interval, metric), ranking["difference"], ranking["low"], ranking["high"]
            )
            columns["p"] = map(p_value, ranking["p"])
            caption += " p is how often chance would give such a gap, among this many models; under 0.05, it is clear."
    return PageTable(caption, pd.DataFrame({name: list(values) for name, values in columns.items()}))


def _metric_columns(view: View, entries: pd.DataFrame) -> dict[str, list[str]]:
    return {
        capital(NAMES[name]): list(
            map(partial(interval, name), *(entries[f"{name}_{end}"] for end in ("mean", "low", "high")))
        )
        for name in view.comparable((view.results.metric, *view.words.tabled))
    }


def _meanings(view: View) -> str:
    if view.results.task == "binary":
        return (
            f"TPR is the share of {view.classes.positives} found, and TNR that of {view.classes.negatives} cleared. "
            f"AUC is {MEANINGS['auc']}."
        )
    meanings = view.words.meanings
    return " ".join(f"{capital(NAMES[name])} is {meanings[name]}." for name in view.comparable(view.words.tabled[2:]))


def recall_table(view: View) -> PageTable:
    classes, models = view.pool["classes"], view.ranking(view.rates[0]).index
    body = pd.DataFrame(
        {model: recalls(confusion_matrix(view.predictions_of(model), classes)) for model in models}
    ).map(number)
    body.insert(0, "Samples", [f"{size:,}" for size in view.pool["class_sizes"]], allow_duplicates=True)
    body.insert(0, "Class", classes, allow_duplicates=True)
    caption = (
        "Each class's recall, the share of its test samples called rightly, with "
        f"{view.words.noisy(view.rates[0])}, in %."
    )
    return PageTable(caption, body, folded=len(body) > 30)


def selection_table(view: View) -> PageTable:
    fits = {model: trait_fit(view.predictions_of(model)) for model in view.ranking(view.rates[0]).index}
    body = {
        "Model": list(fits),
        "Slope": [bare("r2", own.slope) for own in fits.values()],
        f"True top {TOP_SHARE:.0%} picked, %": [number(own.top_picked) for own in fits.values()],
    }
    caption = (
        f"With {view.words.noisy(view.rates[0])}: the slope of observed on predicted values, which should be 1; "
        f"and how many of each test part's highest {TOP_SHARE:.0%} are among the {TOP_SHARE:.0%} that are "
        "predicted highest."
    )
    return PageTable(caption, pd.DataFrame(body))


def breakdown_table(view: View) -> PageTable:
    found, metric = view.own(view.results.breakdown), TASKS[view.results.task].noise_metric
    verdicts, name = [capital(breakdown_in_words(own)) for _, own in found.iterrows()], NAMES[metric]
    clean = found[f"clean_{metric}"].map(partial(bare, metric))
    body = {"Model": found["model"], f"Clean {name}{unit(metric)}": clean, "Breakdown": verdicts}
    caption = (
        f"A model holds where its {name} is clearly over 80% of its clean {name}, and breaks where it is clearly under."
    )
    return PageTable(caption, pd.DataFrame(body))


def error_table(view: View) -> PageTable:
    metrics, caption = view.words.errors, view.words.errors_caption
    if not view.comparable(metrics):
        metrics, caption = ("r2",), capital(MEANINGS["r2"])
    means = view.entries.set_index(["model", "noise"])[[f"{name}_mean" for name in metrics]]
    means, written = means.set_axis([NAMES[name] for name in metrics], axis=1), partial(bare, metrics[0])
    caption += _scope(view)
    if len(view.rates) == 1:
        ranked = means.droplevel("noise").loc[view.ranking(view.rates[0]).index]
        return PageTable(f"{caption}.", ranked.map(written).reset_index(names="Model"))
    wide = means.stack().unstack("noise").reindex(pd.MultiIndex.from_product([means.index.unique("model"), means]))
    body = wide.map(written).rename(columns=rate).reset_index(names=["Model", "Error"])
    caption += f", by the share of training {view.words.labels} {view.words.spoilt}."
    return PageTable(caption, body, labels=2, folded=len(body) > 30)


def group_table(view: View, model: str) -> PageTable:
    groups = view.own(view.results.groups)
    groups = groups[(groups["model"] == model) & (groups["noise"] == view.rates[0])]
    body = {"Group": groups["group"], "Samples tested": groups["samples"].map("{:,}".format)}
    body |= {capital(NAMES[name]): groups[name].map(partial(bare, name)) for name in GROUP_METRICS[view.results.task]}
    caption = (
        f"Each of your groups, as {model} calls it with {view.words.noisy(view.rates[0])}{unit(view.main, ', in %')}. "
        "groups.csv has every model."
    )
    return PageTable(caption, pd.DataFrame(body).head(MOST_GROUPS), folded=len(groups) > 15)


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
        f"The leading features of {model}, with {view.words.noisy(view.rates[0])}. An effect is the change in "
        "score for one more copy or unit. A feature stands for any that nearly repeat it, which the model never saw."
    )
    return PageTable(caption, pd.DataFrame(columns).dropna(axis=1, how="all").astype(object).fillna(""))


def external_table(view: View, entries: pd.DataFrame) -> PageTable:
    columns = {
        "Model": entries.index.get_level_values("model"),
        "Noise": entries.index.get_level_values("noise").map(rate),
    }
    columns |= {title: own for title, own in _metric_columns(view, entries).items() if set(own) != {MISSING}}
    caption = (
        f"Trained on all of the study's data, and scored on the test set{unit(view.main, ', in %')}, with any 95% "
        "intervals."
    )
    return PageTable(caption, pd.DataFrame(columns), labels=2, folded=len(entries) > 30)


def _scope(view: View) -> str:
    return view.remedy + f", as the {view.title}" * view.pooled
