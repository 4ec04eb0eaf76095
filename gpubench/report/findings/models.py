"""Which model to use, by how much it leads, and how much noise it can take."""

import pandas as pd

from gpubench.learners import LEARNERS
from gpubench.report.phrases import MEANINGS, NAMES, flipped, joined, number, percent, points, rate
from gpubench.report.views import MEAN, View
from gpubench.stats import comparisons as verdicts
from gpubench.stats.importance import TOP, still_leading
from gpubench.stats.paired import ALPHA

FEW_SPLITS = 10
BALANCED_ACCURACY = "the mean of those two, where guessing gives 50%"


def recommendation(view: View) -> str:
    lowest, highest, best = view.rates[0], view.rates[-1], view.recommended
    clean, scope = view.ranking(lowest), f", as the {view.title}" * view.pooled
    if best is None:
        return (
            f"No model does clearly better than guessing, so none is recommended. The highest balanced accuracy (the "
            f"mean share of {view.classes.positives} and of {view.classes.negatives} called rightly, where guessing "
            f"gives 50%) is {_with_interval(clean.iloc[0])}{scope}."
        )
    own, only_shuffled = clean.loc[best], not view.results.real_negatives
    sentences = [
        f"{'Against shuffled negatives, the best is' if only_shuffled else 'Use'} {best}{_kind_of(view, best)}.",
        f"With {flipped(lowest)}{view.remedy.replace(', with', ' and')}, it finds {percent(own['tpr_mean'])} of "
        f"{view.classes.positives} (its true positive rate, TPR) and clears {percent(own['tnr_mean'])} of "
        f"{view.classes.negatives} (its true negative rate, TNR){scope}.",
        f"Its balanced accuracy, {BALANCED_ACCURACY}, is {_with_interval(own)}",
    ]
    if (metric := view.results.metric) != "balanced_accuracy":
        sentences[-1] += (
            f". Models are ranked by {NAMES[metric]}, {MEANINGS[metric]}: it has {percent(own[f'{metric}_mean'])}"
        )
    sentences[-1] += f"{_standing(clean, best)}."
    if highest > lowest and best in (noisy := view.ranking(highest)).index:
        sentences.append(
            f"With {flipped(highest)}, that is {percent(noisy.loc[best, f'{metric}_mean'])}{_standing(noisy, best)}."
        )
        sentences += ["No model has a better mean over all the noise rates."] * (len(clean) > 1)
    if best != clean.index[0]:
        sentences.append("To predict with it, name it with --model.")
    return " ".join(sentences)


def _kind_of(view: View, model: str) -> str:
    learner = LEARNERS.get(view.results.info["study"]["models"].get(model, {}).get("algorithm"))
    return f" ({learner.description})" if learner else ""


def _with_interval(cell: pd.Series) -> str:
    low, high = cell["balanced_accuracy_low"], cell["balanced_accuracy_high"]
    likely = f" (95% interval, within which the true value very likely lies: {number(low)} to {percent(high)})"
    return percent(cell[MEAN]) + likely * pd.notna(low)


def _standing(ranking: pd.DataFrame, model: str) -> str:
    if len(ranking) == 1:
        return ""
    rival = ranking.index.drop(model)[0]
    lead = ranking.loc[model, "merit"] - ranking.loc[rival, "merit"]
    if round(lead, 3) == 0:
        return f", level with {rival}"
    return f", {points(abs(lead))} {'ahead of the next,' if lead > 0 else 'behind the best,'} {rival}"


def comparison(view: View) -> str:
    return _gaps(view, view.rates[0])


def _gaps(view: View, noise: float) -> str:
    ranking = view.ranking(noise)
    if len(ranking) == 1:
        return ""
    if view.tests(noise)["p_holm"].isna().all():
        return "One shared split cannot show whether the models differ."
    best, others = ranking.index[0], ranking.iloc[1:]
    if view.pooled:
        return _record(view, noise, ranking)

    def with_gaps(models: pd.DataFrame, word: str) -> str:
        return joined(
            (f"{name} ({points(ranking['merit'].iloc[0] - own)})" for name, own in models["merit"].items()), word=word
        )

    is_clear = (others["p"] < ALPHA) & (others["difference"] > 0)
    sentences = [f"With {flipped(noise)}, {best} has the best {NAMES[view.results.metric]}."]
    if is_clear.any():
        sentences.append(f"It is clearly ahead of {with_gaps(others[is_clear], 'and')}.")
    if not is_clear.all():
        sentences.append(f"Chance could explain its lead over {with_gaps(others[~is_clear], 'or')}.")
        if (splits := int(ranking["balanced_accuracy_count"].max())) < FEW_SPLITS and noise == view.rates[0]:
            sentences.append(f"With {splits} splits into training and test samples the test is weak: raise --repeats.")
    return " ".join(sentences)


def _record(view: View, noise: float, ranking: pd.DataFrame) -> str:
    (best, second), beaten, total = (
        ranking.index[:2],
        view.times_beaten(noise),
        f"the {len(view.contexts):,} combinations",
    )

    def record(model: str) -> str:
        if not beaten[model]:
            return f"No model clearly beats {model} in any of {total}."
        return f"Another model clearly beats {model} in {beaten[model]:,} of {total}."

    return f"With {flipped(noise)}, {best} and {second} have the best means. {record(best)} {record(second)}"


def under_noise(view: View) -> str:
    if len(view.rates) == 1:
        return ""
    (lowest, *_, highest), best = view.rates, view.recommended
    before, after = view.ranking(lowest), view.ranking(highest)
    if best not in after.index:
        return f"At {rate(highest)} noise, {best} has no result."
    start, end = before.loc[best], after.loc[best]
    return (
        f"Training labels were flipped on purpose; the share flipped is the noise rate. From {rate(lowest)} to "
        f"{rate(highest)} noise, the share of {view.classes.positives} that {best} finds goes from "
        f"{percent(start['tpr_mean'])} to {percent(end['tpr_mean'])}, and that of {view.classes.negatives} that it "
        f"clears from {percent(start['tnr_mean'])} to {percent(end['tnr_mean'])}. {_gaps(view, highest)}"
    ).strip()


def leading_features(view: View) -> str:
    if (model := view.explained_model) is None:
        return ""
    table = view.importance[view.importance["model"] == model]
    top = table[table["noise"] == view.rates[0]].head(3)
    names = (
        own.feature + f" (chromosome {own.chromosome}, {own.position / 1e6:.1f} Mb)"
        if pd.notna(own.position)
        else own.feature
        for own in top.itertuples()
    )
    text = f"{model} relies most on {joined(names)}. That shows association, not cause."
    if len(view.rates) > 1:
        share = still_leading(table, view.rates).iloc[0, -1]
        text += f" With {flipped(view.rates[-1])}, {share:.0%} of its leading {TOP} features are still among them."
    return text


def breakdown(view: View) -> str:
    found = view.own(view.results.breakdown)
    judged = found[found["verdict"].isin([verdicts.BREAKS, verdicts.HOLDS, verdicts.CANNOT_TELL])]
    if view.pooled:
        counts = judged.groupby("model", sort=False)["verdict"].value_counts().unstack(fill_value=0)
        sentences = [
            f"{model}: {joined(f'{verdict} in {count:,}' for verdict, count in own.items() if count)} combinations."
            for model, own in counts.iterrows()
        ]
    else:
        words = judged.assign(words=[breakdown_in_words(own) for _, own in judged.iterrows()])
        sentences = [
            f"{joined(models, most=12)}: {text}." for text, models in words.groupby("words", sort=False)["model"]
        ]
        if len(weak := found[found["verdict"] == verdicts.LOW_TPR]):
            sentences.append(f"{joined(weak['model'])}: no answer, since TPR is under 20% even with clean labels.")
    meaning = f"A model breaks when it finds under 80% as many {view.classes.positives} as it does with clean labels."
    return " ".join([meaning, *sentences]) * bool(sentences)


def breakdown_in_words(cell: pd.Series) -> str:
    """For a row of the breakdown table: where it holds, where it breaks, and otherwise that the data cannot tell."""
    holds = [f"holds up to {rate(cell['holds_to'])} noise"] if pd.notna(cell["holds_to"]) else []
    if cell["verdict"] == verdicts.BREAKS:
        return ", and ".join([*holds, f"breaks by {rate(cell['breakdown'])}{' noise' * (not holds)}"])
    if cell["verdict"] == verdicts.CANNOT_TELL:
        return f"{holds[0]}; beyond that the data cannot tell" if holds else "the data cannot tell"
    return holds[0] if holds else str(cell["verdict"])
