"""The findings, in sentences for a reader with no training in machine learning."""

from collections.abc import Iterator

from gpubench.report.findings import calls, design, factors, models
from gpubench.report.phrases import NAMES, Note
from gpubench.report.views import CONTEXT, View, main_metric, telling, views_of
from gpubench.stats.run_tables import RunTables

ANSWERS = {
    "Recommendation": models.recommendation,
    "Which question this answers": design.question,
    "On the test set": design.on_other_data,
    "How the models compare": models.comparison,
    "Hardest classes": calls.hardest_classes,
    "Picking the best": calls.selection,
    "With wrong labels": models.under_noise,
    "Breakdown": models.breakdown,
    "What drives it": models.leading_features,
}
WITHOUT_A_WINNER = 3  # the first answers; the rest would rank guesses


def findings(results: RunTables) -> list[Note]:
    notes, views = [], views_of(results)
    for view in views:
        named = f" ({view.title})" * bool(view.title and (len(views) > 1 or not view.pooled))
        answers = list(ANSWERS.items())[: None if view.recommended else WITHOUT_A_WINNER]
        notes += [Note(topic + named, text) for topic, answer in answers if (text := answer(view))]
    if not notes:
        return [Note("No result", f"No fit gave a {NAMES[main_metric(results)]}, so there is nothing to compare.")]
    shuffled = list(design.shuffled_negatives(results))
    notes = [*notes, *shuffled] if results.real_negatives else [*shuffled, *notes]
    notes += _not_shown(results, views)
    if any(view.recommended for view in views):
        notes += [*factors.remedies(results), *factors.what_matters(results)]
    return notes


def _not_shown(results: RunTables, views: list[View]) -> Iterator[Note]:
    contexts = len(telling(results.summary, results).drop_duplicates(CONTEXT))
    if len(views) < contexts and not views[0].pooled:
        why = "Fits failed" if len(results.failed) else "Errors in different traits' units have no mean"
        shown = f"{why}, so only {len(views)} of {contexts:,} combinations are described"
        yield Note("Not shown", f"{shown}. summary.csv has them all.")
