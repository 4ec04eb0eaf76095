"""The page, and its short form for notebooks."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gpubench._utils.terminal import printable
from gpubench._utils.wording import counted
from gpubench.report import study_tables, tables
from gpubench.report.methods import methods, sources
from gpubench.report.painters import Painters
from gpubench.report.phrases import NAMES, TIMES, Note, simulated_note, subject
from gpubench.report.task_words import WORDS
from gpubench.report.views import views_of
from gpubench.stats.factors import varying
from gpubench.stats.run_tables import RunTables

if TYPE_CHECKING:
    from gpubench.report.figures.images import Images

PLURALS = {"remedy": "remedies", "relatives": "rules for relatives"}
FILES = {
    "summary.csv": "Each model's mean results, with intervals.",
    "results.csv": "The same for every single split.",
    "importance.csv": "The features that each model relies on.",
    "comparisons.csv": "The gap between each pair of models.",
    "breakdown.csv": "Where each model holds, and where it breaks.",
    "remedies.csv": "What each remedy gains.",
    "groups.csv": "Results for each of your own groups, if you named any.",
    "rank_sums.csv": "The order of each factor's levels.",
    "variance_shares.csv": "How much each factor matters.",
    "timings.csv": "Each engine's time.",
    "audit.csv": "How likely each label is to be wrong.",
    "audit-noise.csv": "How many labels of each class are wrong.",
}


def render_page(
    results: RunTables, findings: list[Note], distrust: list[Note], painters: Painters
) -> tuple[str, list["Images"]]:
    from gpubench.report.figures.images import images_of
    from gpubench.report.sections import drawings_in, sections_of

    sections, qc = sections_of(results), results.info["qc"]
    quality = [study_tables.sample_table(results), *([study_tables.feature_table(results)] if qc["features"] else [])]
    parts: dict[str, Any] = {
        "sections": sections,
        "quality": quality,
        "methods": methods(results),
        "sources": sources(results),
    }
    parts["files"] = {name: holds for name, holds in FILES.items() if (results.folder / name).exists()}
    images = images_of(drawings_in(sections), painters)
    return _render("page.html", results, findings=findings, distrust=distrust, images=images, **parts), [
        *images.values()
    ]


def render_notebook(results: RunTables, findings: list[Note], distrust: list[Note]) -> str:
    rankings = {view.title: tables.ranking_table(view) for view in views_of(results)}
    return _render("notebook.html", results, findings=findings, distrust=distrust, rankings=rankings)


def _render(template: str, results: RunTables, **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("gpubench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    facts = {"subject": subject(results.info), "simulated": simulated_note(results.info), "size": _size(results)}
    return environment.get_template(template).render(results=results, words=WORDS[results.task], **facts, **more)


def _size(results: RunTables) -> str:
    rows = results.rows
    factors = [
        f"{rows[name].nunique():,} {PLURALS.get(name, NAMES[name] + 's')}" for name in varying(rows) if name != "scheme"
    ]
    splits = counted(len(rows[["scheme", "repeat", "fold"]].drop_duplicates()), "split")
    return f"{f' {TIMES} '.join([*factors, splits])}: {counted(len(rows), 'result')}"
