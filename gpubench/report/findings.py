"""The findings, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from gpubench._utils.wording import counted
from gpubench.report.phrases import NAMES, Note, capital, flipped, joined, number, percent, rate, term_name
from gpubench.report.views import CONTEXT, MEAN, View, factor_metric, views_of
from gpubench.stats import comparisons as verdicts
from gpubench.stats.factors import HIGHER_ORDER, SPLITS, varying
from gpubench.stats.paired import ALPHA
from gpubench.stats.run_tables import RunTables

FEW_SPLITS = 10


def findings(results: RunTables) -> list[Note]:
    notes, views = [], views_of(results)
    for view in views:
        answers = {"Which model": _leader, "How sure": _certainty, "What noise costs": _cost, "Breakdown": _breakdown}
        named = f" ({view.title})" * bool(view.title and not view.pooled)
        notes += [Note(topic + named, text) for topic, answer in answers.items() if (text := answer(view))]
    if not notes:
        return [Note("No result", "No fit gave a balanced accuracy, so there is nothing to compare.")]
    return [*notes, *_not_shown(results, views), *_remedies(results.remedies), *_factors(results)]


def _not_shown(results: RunTables, views: list[View]) -> Iterator[Note]:
    contexts = len(results.summary.drop_duplicates(CONTEXT))
    if len(views) < contexts and not views[0].pooled:
        shown = f"Fits failed, so only {len(views)} of {contexts:,} combinations are described"
        yield Note("Not shown", f"{shown}. summary.csv has them all.")


def _leader(view: View) -> str:
    ranking = view.ranking(view.rates[0])
    best = ranking.iloc[0]
    leaders = ranking.index[ranking[MEAN].round(12) == round(best[MEAN], 12)]
    claim = f"{'has' if len(leaders) == 1 else 'share'} the highest balanced accuracy,"
    conditions = flipped(view.rates[0]) + view.remedy.replace(", with", " and")
    return (
        f"With {conditions}, {joined(leaders)} {claim if len(ranking) > 1 else 'has a balanced accuracy of'} "
        f"{percent(best[MEAN])}{f', as the {view.title}' if view.pooled else _interval(best)}. "
        f"{'It' if len(leaders) == 1 else best.name} finds {percent(best['tpr_mean'])} of positives (TPR) "
        f"and {percent(best['tnr_mean'])} of negatives (TNR)."
    )


def _interval(cell: pd.Series) -> str:
    low, high = cell["balanced_accuracy_low"], cell["balanced_accuracy_high"]
    if pd.isna(low):
        return ""
    return " in every split" if high - low < 1e-12 else f" (95% interval {number(low)} to {percent(high)})"


def _certainty(view: View) -> str:
    ranking = view.ranking(view.rates[0])
    if len(ranking) == 1:
        return ""
    if view.tests(view.rates[0])["p_holm"].isna().all():
        return "One shared split cannot show whether the models differ."
    if view.pooled:
        return _record(view, ranking)
    best, others, splits = ranking.index[0], ranking.iloc[1:], int(ranking["balanced_accuracy_count"].max())
    behind = others.index[(others["p_holm"] < ALPHA) & (others["difference"] > 0)]
    sentences = [f"{best} is significantly better than {joined(behind)}."] * bool(len(behind))
    if len(close := others.index.difference(behind, sort=False)):
        sentences.append(f"These splits do not show that {best} is better than {joined(close, word='or')}.")
        sentences += [f"With {splits} splits the test is weak: raise --repeats."] * (splits < FEW_SPLITS)
    return " ".join(sentences)


def _record(view: View, ranking: pd.DataFrame) -> str:
    (best, second), beaten = ranking.index[:2], view.times_beaten(view.rates[0])
    times = {model: f"{beaten[model]:,}" if beaten[model] else "none" for model in (best, second)}
    return (
        f"Another model is significantly better than {best} in {times[best]} of the {len(view.contexts):,} "
        f"combinations, and than the runner-up, {second} ({percent(ranking[MEAN].iloc[1])}), in {times[second]}."
    )


def _cost(view: View) -> str:
    if len(view.rates) == 1:
        return ""
    lowest, highest = view.rates[0], view.rates[-1]
    before, after = view.ranking(lowest), view.ranking(highest)
    best, last = before.index[0], after.index[0]
    if best not in after.index:
        return f"At {rate(highest)} noise, {best} has no result."
    start, end = before.loc[best], after.loc[best]
    leads = (
        " No model scores higher there."
        if end[MEAN] == after[MEAN].iloc[0]
        else (f" There {last} scores highest, at {percent(after[MEAN].iloc[0])}.")
    )
    return (
        f"From {rate(lowest)} to {rate(highest)} of training labels flipped, the TPR of {best} goes from "
        f"{percent(start['tpr_mean'])} to {percent(end['tpr_mean'])}, and its balanced accuracy from "
        f"{percent(start[MEAN])} to {percent(end[MEAN])}.{leads * (len(after) > 1)}"
    )


def _breakdown(view: View) -> str:
    points = view.own(view.results.breakdown)
    broken, held, weak = (
        points[points["verdict"] == own] for own in (verdicts.BREAKS, verdicts.NOT_SHOWN, verdicts.LOW_TPR)
    )
    lead = "TPR stays clearly under 80% of its clean value"
    if view.pooled:
        tested, counts = pd.concat([broken, held])["model"].value_counts(), broken["model"].value_counts()
        parts = [f"for {model} in {counts.get(model, 0):,} of {total:,}" for model, total in tested.items()]
        return f"Of the combinations that can be judged, {lead} from some rate on {joined(parts)}." * bool(parts)
    parts = [f"from {rate(noise)} noise for {joined(own)}" for noise, own in broken.groupby("breakdown")["model"]]
    sentences = [f"{lead} {'; '.join(parts)}."] * bool(parts)
    for noise, own in held.groupby("highest_rate")["model"]:
        names = joined(own, word="or")
        sentences.append(f"Up to {rate(noise)}, these splits do not show TPR under 80% of its clean value for {names}.")
    if len(weak):
        sentences.append(f"There is no breakdown point for {joined(weak['model'])}, whose clean TPR is under 20%.")
    return " ".join(sentences)


def _remedies(table: pd.DataFrame) -> Iterator[Note]:
    for (remedy, baseline), own in table.groupby(["remedy", "against"], sort=False):
        clear = own[own["p_holm"] < ALPHA]
        effects = [
            f"{verb} significantly in {len(some):,} of {counted(len(own), 'comparison')} "
            f"({joined(some['model'].unique())})"
            for verb, some in (("helped", clear[clear["difference"] > 0]), ("hurt", clear[clear["difference"] < 0]))
            if len(some)
        ]
        verdict = f"It {joined(effects)}." if effects else "These splits do not show that it helps or hurts any model."
        yield Note(
            f"Remedy {remedy}",
            f"{verdict} Against {'no remedy' if baseline == 'none' else baseline}, it changed balanced accuracy "
            f"by {number(own['difference'].mean(), '+')} points on average.",
        )


def _factors(results: RunTables) -> Iterator[Note]:
    metric = factor_metric(results)
    shares, ranks = (table[table["metric"] == metric] for table in (results.variance_shares, results.rank_sums))
    if len(varying(results.summary)) < 2 or shares.empty:
        return
    shares = shares.set_index("term")["share"]
    largest = shares.drop([HIGHER_ORDER, SPLITS], errors="ignore").nlargest(3)
    yield Note(
        "What matters most",
        f"The largest shares of the variance in {NAMES[metric]} are those of "
        f"{joined(f'{term_name(term)} ({percent(share)})' for term, share in largest.items())}. "
        f"Variation from split to split makes up {percent(shares[SPLITS])}.",
    )
    if set(varying(results.summary)) & set(CONTEXT):
        orders = (_order(factor, own) for factor, own in ranks.groupby("factor", sort=False) if factor != "noise")
        yield Note("Best to worst, by rank sum", " ".join(orders))


def _order(factor: str, ranks: pd.DataFrame) -> str:
    places = [" = ".join(own) for _, own in ranks.groupby("relative")["level"]]
    shown = places if len(places) <= 8 else [*places[:3], "...", *places[-3:]]
    return f"{capital(NAMES[factor])}: {', '.join(shown)}."
