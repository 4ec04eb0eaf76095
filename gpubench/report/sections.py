"""Which figures and tables a study gets, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpubench.report import study_tables, tables
from gpubench.report.figures import calibration, calls, curves, factors, importance, noise, timing
from gpubench.report.figures.canvas import Canvas, Drawing
from gpubench.report.findings.design import on_real_negatives, on_test_set
from gpubench.report.phrases import simulated_note, subject
from gpubench.report.tables import PageTable
from gpubench.report.task_words import WORDS
from gpubench.report.views import CONTEXT, View, factor_metric, views_of
from gpubench.stats.factors import varying
from gpubench.stats.run_tables import RunTables, portable

Block = Drawing | PageTable | str  # a string is a subheading


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def sections_of(results: RunTables) -> list[Section]:
    """Those that have something to show."""
    results = portable(results)
    canvas, views = Canvas(results.rows["model"].unique().tolist(), _heading(results)), views_of(results)
    by_view = {
        "Models": _models,
        "Label noise": _noise,
        "Test set": _test_set,
        "Features": _features,
        "Remedies": _remedies,
    }
    sections = [Section(title, []) for title in by_view]
    for view in views:
        own = replace(canvas, subject=_heading(results, view.title))
        for section, make in zip(sections, by_view.values(), strict=True):
            if blocks := list(make(own, view)):
                section.blocks.extend([view.title] * (len(views) > 1) + blocks)
    if views:
        sections.append(Section("Factors", list(_factors(canvas, results, views[0]))))
        sections.append(Section("Time", list(_time(canvas, results))))
    return [section for section in sections if section.blocks]


def drawings_in(sections: list[Section]) -> list[Drawing]:
    return [block for section in sections for block in section.blocks if isinstance(block, Drawing)]


def _heading(results: RunTables, part: str = "") -> str:
    data = "" if part and "dataset" in varying(results.summary) else subject(results.info)
    return " \N{MIDDLE DOT} ".join(filter(None, (simulated_note(results.info), data, part)))


def _models(canvas: Canvas, view: View) -> Iterator[Block]:
    yield tables.ranking_table(view)
    if not view.pooled:
        yield canvas.draw(noise.models_chart, view)
        if len(view.predictions):
            yield from _calls(canvas, view)
        if len(view.own(view.results.groups)):
            yield tables.group_table(view, view.shown_model)
    if len(view.rates) == 1:
        yield tables.error_table(view)


def _calls(canvas: Canvas, view: View) -> Iterator[Block]:
    if view.results.task == "multiclass":
        yield canvas.draw(calls.confusion_chart, view)
        yield tables.recall_table(view)
    elif view.results.task == "regression":
        yield canvas.draw(calls.trait_chart, view)
        yield tables.selection_table(view)
    elif not canvas.crowded:
        yield canvas.draw(curves.curves_chart, view)
        yield canvas.draw(calibration.calibration_chart, view)


def _noise(canvas: Canvas, view: View) -> Iterator[Block]:
    if len(view.rates) > 1:
        yield canvas.draw(noise.noise_chart, view)
        if not view.pooled and len(view.own(view.results.breakdown)):
            yield tables.breakdown_table(view)
        yield tables.error_table(view)


def _test_set(canvas: Canvas, view: View) -> Iterator[Block]:
    if len(entries := on_test_set(view)):
        yield tables.external_table(view, entries)


def _features(canvas: Canvas, view: View) -> Iterator[Block]:
    if (model := view.explained_model) is None:
        return
    yield canvas.draw(importance.importance_chart, view, view.importance)
    yield tables.importance_table(view, model)
    if len(view.rates) > 1:
        yield canvas.draw(importance.stability_chart, view, view.importance, model)


def _remedies(canvas: Canvas, view: View) -> Iterator[Block]:
    if len(view.within(view.results.remedies)):
        yield canvas.draw(noise.remedies_chart, view)


def _factors(canvas: Canvas, results: RunTables, first: View) -> Iterator[Block]:
    metric = factor_metric(results)
    rows = results.rows.dropna(subset=metric)
    ranks, shares = (table[table["metric"] == metric] for table in (results.rank_sums, results.variance_shares))
    if set(varying(rows)) & set(CONTEXT):
        yield study_tables.combination_table(results, metric)
    if (real := on_real_negatives(results))["real_tnr_mean"].notna().any():
        yield study_tables.shuffled_table(real)
    if len(varying(rows)) > 1 and len(ranks):
        yield canvas.draw(factors.rank_chart, ranks)
        yield study_tables.rank_table(ranks)
    if len(ranks):
        yield canvas.draw(factors.box_chart, factors.boxes_by_factor(rows, ranks["factor"].unique(), metric), metric)
    if first.recommended and len(varying(own := rows[rows["model"] == first.recommended])) > 1:
        yield canvas.draw(factors.one_model_chart, own, first.recommended, metric)
    if len(varying(rows)) > 1 and len(shares):
        yield canvas.draw(factors.variance_chart, shares)


def _time(canvas: Canvas, results: RunTables) -> Iterator[Block]:
    yield canvas.draw(timing.time_chart, results.rows)
    if results.timings is None or results.timings.empty:
        return
    # The study may have grown or shrunk since it was timed.
    canvas = replace(canvas, models=list(dict.fromkeys([*canvas.models, *results.timings["model"]])))
    timed = results.timings.dropna(subset="warm_seconds")
    by_rate, whole = timed[timed["noise"].notna()], timed[timed["noise"].isna()].dropna(subset="speedup")
    if by_rate["noise"].nunique() > 1:
        yield canvas.draw(timing.rate_chart, by_rate, WORDS[results.task].noise_axis)
    if (whole["speedup"] != 1).any():
        yield canvas.draw(timing.speedup_chart, whole)
    yield study_tables.timing_table(results.timings)
