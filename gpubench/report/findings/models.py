"""Which model to use, by how much it leads, and how much noise it can take."""

import pandas as pd

from gpubench.learners import LEARNERS_BY_TASK
from gpubench.report.phrases import NAMES, bare, figure, gap, joined, percent, rate
from gpubench.report.views import View
from gpubench.stats import comparisons as verdicts
from gpubench.stats.importance import TOP, still_leading
from gpubench.stats.paired import ALPHA

FEW_SPLITS = 10


def recommendation(view: View) -> str:
    lowest, highest, best, metric = view.rates[0], view.rates[-1], view.recommended, view.results.metric
    clean, scope = view.ranking(lowest), f", as the {view.title}" * view.pooled
    if best is None:
        highest_main = _with_interval(view.main, clean.loc[clean[f"{view.main}_mean"].idxmax()])
        return (
            f"No model does clearly better than guessing, so none is recommended. The highest {NAMES[view.main]} "
            f"({_meaning_of_main(view)}) is {highest_main}{scope}."
        )
    own, only_shuffled = clean.loc[best], not view.results.real_negatives
    when = f"With {view.words.noisy(lowest)}{view.remedy.replace(', with', ' and')}"
    sentences = [
        f"{'Against shuffled negatives, the best is' if only_shuffled else 'Use'} {best}{_kind_of(view, best)}.",
        f"{when}, {_first_result(view, own)}{scope}.",
    ]
    meaning = (
        "the mean of those two, where guessing gives 50%" if view.results.task == "binary" else _meaning_of_main(view)
    )
    sentences.append(f"Its {NAMES[view.main]}, {meaning}, is {_with_interval(view.main, own)}")
    if metric != view.main:
        meaning = view.words.meanings[metric]
        sentences[-1] += (
            f". Models are ranked by {NAMES[metric]}, {meaning}: it has {figure(metric, own[f'{metric}_mean'])}"
        )
    sentences[-1] += f"{_standing(metric, clean, best)}."
    if highest > lowest and best in (noisy := view.ranking(highest)).index:
        then = figure(metric, noisy.loc[best, f"{metric}_mean"])
        sentences.append(f"With {view.words.noisy(highest)}, that is {then}{_standing(metric, noisy, best)}.")
        sentences += ["No model has a better mean over all the noise rates."] * (len(clean) > 1)
    if best != clean.index[0]:
        sentences.append("To predict with it, name it with --model.")
    return " ".join(sentences)


def _first_result(view: View, entry: pd.Series) -> str:
    if view.results.task == "binary":
        return (
            f"it finds {percent(entry['tpr_mean'])} of {view.classes.positives} (its true positive rate, TPR) and "
            f"clears {percent(entry['tnr_mean'])} of {view.classes.negatives} (its true negative rate, TNR)"
        )
    if view.results.task == "multiclass":
        return f"it calls {percent(entry['accuracy_mean'])} of all samples rightly"
    explained = f"it predicts {percent(max(entry['r2_mean'], 0))} of the trait's variance"
    if not view.comparable(("rmse",)):
        return explained
    error, spread = bare("rmse", entry["rmse_mean"]), bare("rmse", view.pool["sd"])
    return f"{explained}, with a typical error (RMSE) of {error} where the trait's standard deviation is {spread}"


def _meaning_of_main(view: View) -> str:
    if view.results.task == "regression":
        return "between predicted and observed values, where guessing gives 0 and perfect prediction 1"
    if view.results.task == "multiclass":
        guessing = f", where guessing gives {percent(1 / len(view.pool['classes']))}" * (not view.pooled)
        return f"the mean share of each class that is called rightly{guessing}"
    classes = view.classes
    return f"the mean share of {classes.positives} and of {classes.negatives} called rightly, where guessing gives 50%"


def _kind_of(view: View, model: str) -> str:
    learner = LEARNERS_BY_TASK[view.results.task].get(
        view.results.info["study"]["models"].get(model, {}).get("algorithm")
    )
    return f" ({learner.description})" if learner else ""


def _with_interval(metric: str, entry: pd.Series) -> str:
    mean, low, high = (entry[f"{metric}_{end}"] for end in ("mean", "low", "high"))
    likely = (
        f" (95% interval, within which the true value very likely lies: {bare(metric, low)} to {figure(metric, high)})"
    )
    return figure(metric, mean) + likely * pd.notna(low)


def _standing(metric: str, ranking: pd.DataFrame, model: str) -> str:
    if len(ranking) == 1:
        return ""
    rival = ranking.index.drop(model)[0]
    lead = ranking.loc[model, "merit"] - ranking.loc[rival, "merit"]
    if bare(metric, abs(lead)) == bare(metric, 0):
        return f", level with {rival}"
    return f", {gap(metric, abs(lead))} {'ahead of the next,' if lead > 0 else 'behind the best,'} {rival}"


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
            (
                f"{name} ({gap(view.results.metric, ranking['merit'].iloc[0] - own)})"
                for name, own in models["merit"].items()
            ),
            word=word,
        )

    is_clear = (others["p"] < ALPHA) & (others["difference"] > 0)
    sentences = [f"With {view.words.noisy(noise)}, {best} has the best {NAMES[view.results.metric]}."]
    if is_clear.any():
        sentences.append(f"It is clearly ahead of {with_gaps(others[is_clear], 'and')}.")
    if not is_clear.all():
        sentences.append(f"Chance could explain its lead over {with_gaps(others[~is_clear], 'or')}.")
        if (splits := int(ranking[f"{view.main}_count"].max())) < FEW_SPLITS and noise == view.rates[0]:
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

    return f"With {view.words.noisy(noise)}, {best} and {second} have the best means. {record(best)} {record(second)}"


def under_noise(view: View) -> str:
    if len(view.rates) == 1:
        return ""
    (lowest, *_, highest), best = view.rates, view.recommended
    before, after = view.ranking(lowest), view.ranking(highest)
    if best not in after.index:
        return f"At {rate(highest)} noise, {best} has no result."
    start, end = before.loc[best], after.loc[best]
    if view.results.task == "binary":
        change = (
            f"the share of {view.classes.positives} that {best} finds goes from {percent(start['tpr_mean'])} to "
            f"{percent(end['tpr_mean'])}, and that of {view.classes.negatives} that it clears from "
            f"{percent(start['tnr_mean'])} to {percent(end['tnr_mean'])}"
        )
    else:
        first, last = (figure(view.main, own[f"{view.main}_mean"]) for own in (start, end))
        change = f"the {NAMES[view.main]} of {best} goes from {first} to {last}"
    rates = f"From {rate(lowest)} to {rate(highest)} noise"
    return f"{view.words.noise_told} {rates}, {change}. {_gaps(view, highest)}".strip()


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
        text += (
            f" With {view.words.noisy(view.rates[-1])}, {share:.0%} of its leading {TOP} features are still among them."
        )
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
        if len(weak := found[found["verdict"].isin(verdicts.TOO_WEAK.values())]):
            sentences.append(f"{joined(weak['model'])}: no answer, since {view.words.too_weak} even with clean labels.")
    meaning = f"A model breaks when its {NAMES[view.main]} is under 80% of what it is with clean labels."
    if view.results.task == "binary":
        meaning = (
            f"A model breaks when it finds under 80% as many {view.classes.positives} as it does with clean labels."
        )
    return " ".join([meaning, *sentences]) * bool(sentences)


def breakdown_in_words(entry: pd.Series) -> str:
    """For a row of the breakdown table: where it holds, where it breaks, and otherwise that the data cannot tell."""
    holds = [f"holds up to {rate(entry['holds_to'])} noise"] if pd.notna(entry["holds_to"]) else []
    if entry["verdict"] == verdicts.BREAKS:
        return ", and ".join([*holds, f"breaks by {rate(entry['breakdown'])}{' noise' * (not holds)}"])
    if entry["verdict"] == verdicts.CANNOT_TELL:
        return f"{holds[0]}; beyond that the data cannot tell" if holds else "the data cannot tell"
    return holds[0] if holds else str(entry["verdict"])
