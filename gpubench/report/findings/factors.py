"""What remedies do, and which of the study's factors matter."""

from collections.abc import Iterator

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.report.classes import class_words
from gpubench.report.phrases import (
    NAMES,
    Note,
    capital,
    condition_name,
    gap,
    joined,
    level,
    percent,
    term_name,
)
from gpubench.report.task_words import WORDS
from gpubench.report.views import CONTEXT, factor_metric, telling
from gpubench.stats.factors import HIGHER_ORDER, SPLITS, varying
from gpubench.stats.intervals import FACTORS
from gpubench.stats.paired import ALPHA
from gpubench.stats.run_tables import RunTables
from gpubench.tasks.metrics import sign_of

REMEDY_MEANINGS = {
    "class-weights": "This makes the classes count equally in training.",
    "threshold": "This moves the score above which a sample is called positive.",
    "clean": "This drops the training samples whose labels look wrong.",
}
CHOICES = ("model", "remedy", "feature_set")  # a level of any other factor is a task, which is not good or bad


def remedies(results: RunTables) -> Iterator[Note]:
    for remedy, own in telling(results.remedies, results).groupby("remedy", sort=False):
        clear = own[own["p_holm"] < ALPHA]
        gain = sign_of(results.metric) * clear["difference"]
        effects = [
            f"clearly {verb} in {len(some):,} of {counted(len(own), 'comparison')} ({joined(some['model'].unique())})"
            for verb, some in (("helped", clear[gain > 0]), ("hurt", clear[gain < 0]))
            if len(some)
        ]
        verdict = f"It {joined(effects)}." if effects else "These data do not show that it helps or hurts any model."
        largest = own.loc[(clear if len(clear) else own)["difference"].abs().idxmax()]
        yield Note(f"Remedy {remedy}", f"{REMEDY_MEANINGS[remedy]} {verdict} {_trade(results, largest)}")


def _trade(results: RunTables, test: pd.Series) -> str:
    context, gain = (
        condition_name(test, [name for name in varying(results.summary) if name in CONTEXT]),
        test["difference"],
    )
    effect = (
        f"Its largest effect is on {test['model']} with {WORDS[results.task].noisy(test['noise'])}"
        f"{f' ({context})' * bool(context)}, where {NAMES[results.metric]} {'rises' if gain >= 0 else 'falls'} by "
        f"{gap(results.metric, abs(gain))}."
    )
    if results.task != "binary":
        return effect
    entries, where = results.summary.set_index(FACTORS), test[FACTORS].to_dict()
    after, before = (
        entries.loc[tuple((where | {"remedy": own}).values())] for own in (test["remedy"], test["against"])
    )
    classes = class_words(results.info, test.to_frame().T)
    ratio = after["fpr_mean"] / (before["fpr_mean"] or float("nan"))
    baseline = "without it" if test["against"] == "none" else f"with {test['against']}"
    return (
        f"{effect} That model then finds {percent(after['tpr_mean'])} of {classes.positives}, against "
        f"{percent(before['tpr_mean'])} {baseline}, and wrongly calls {percent(after['fpr_mean'])} of "
        f"{classes.negatives} positive, against {percent(before['fpr_mean'])}"
        f"{f': {ratio:,.0f} times as many' if ratio >= 2 else ''}."
    )


def what_matters(results: RunTables) -> Iterator[Note]:
    metric = factor_metric(results)
    shares, ranks = (table[table["metric"] == metric] for table in (results.variance_shares, results.rank_sums))
    if len(varying(results.summary)) < 2 or shares.empty:
        return
    shares = shares.set_index("term")["share"]
    largest = shares.drop([HIGHER_ORDER, SPLITS], errors="ignore").nlargest(3)
    yield Note(
        "What matters most",
        f"Of all the variation in {NAMES[metric]}, the largest shares come from "
        f"{joined(f'{term_name(term)} ({percent(share)})' for term, share in largest.items())}. "
        f"The luck of the split makes up {percent(shares[SPLITS])}.",
    )
    orders = [_order(factor, own) for factor, own in ranks.groupby("factor", sort=False) if factor != "noise"]
    if orders and set(varying(results.summary)) & set(CONTEXT):
        yield Note("Levels in order", " ".join(orders))


def _order(factor: str, ranks: pd.DataFrame) -> str:
    places = [" = ".join(level(factor, each) for each in own) for _, own in ranks.groupby("relative")["level"]]
    shown = places if len(places) <= 8 else [*places[:3], "...", *places[-3:]]
    direction = "best to worst" if factor in CHOICES else "easiest to hardest"
    return f"{capital(NAMES[factor])}, {direction}: {', '.join(shown)}."
