"""What is printed when a run ends."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from gpubench._utils.terminal import plain_console, printable
from gpubench._utils.wording import counted
from gpubench.api.results import Results
from gpubench.report.files import PAGE
from gpubench.report.phrases import NAMES, bare, level, simulated_note, span, subject, unit
from gpubench.report.views import main_metric
from gpubench.stats.factors import varying

MOST_LINES = 40  # beyond this, a line for each level of each factor
GAP = 2  # spaces between columns


def print_closing(results: Results, folder: Path, *, page: bool = False) -> None:
    console, (what, means) = plain_console(), closing_means(results.summary, main_metric(results))
    simulated = simulated_note(results.info)
    console.print(
        printable(f"\n{what} on clean test labels: {subject(results.info)}" + f". {simulated}." * bool(simulated))
    )
    for models in _side_by_side(means, console.width):
        console.print(_table(means[models]), "")
    for line in (*_quality_lines(results), *_status_lines(results.rows)):
        console.print(printable(line), soft_wrap=True)
    print_answers(results, folder, page=page)


def print_answers(results: Results, folder: Path, *, page: bool) -> None:
    console, simulated = plain_console(), simulated_note(results.info)
    parts = {"Findings" + f". {simulated}." * bool(simulated): results.findings, "What to distrust": results.distrust}
    for heading, notes in ((heading, notes) for heading, notes in parts.items() if notes):
        console.print(f"\n{printable(heading)}", style="bold")
        for note in notes:
            line = Text.assemble("- ", (printable(note.topic), "bold"), ": ", printable(note.text))
            console.print(line, soft_wrap=not console.is_terminal)  # in a log, a line each
    console.print(printable(f"\nResults are in {folder}" + f"\nThe report is {folder / PAGE}" * page), soft_wrap=True)


def closing_means(summary: pd.DataFrame, main: str) -> tuple[str, pd.DataFrame]:
    """What the numbers are; and their text, with a column for each model."""
    factors = [name for name in varying(summary) if name != "model"] or ["noise"]
    title = f"Mean {NAMES[main]}{unit(main, ' (%)')}"
    if len(factors) < 3 and len(summary.drop_duplicates(factors)) <= MOST_LINES:
        if "tpr_mean" not in summary:
            return title, _means(summary, factors, main)
        tpr, tnr = (_means(summary, factors, metric) for metric in ("tpr", "tnr"))
        return "Mean TPR / TNR (%)", tpr + "/" + tnr.map("{:>4}".format)
    blocks = []
    for factor in factors:
        means = _means(summary, [factor], main)
        blocks += [pd.DataFrame("", [NAMES[factor]], means.columns), means.rename(index=" {}".format)]
    return title, pd.concat(blocks).rename_axis(index="")


def _means(summary: pd.DataFrame, factors: list[str], metric: str) -> pd.DataFrame:
    models = summary["model"].unique()
    lines = {
        ", ".join(map(level, factors, levels)): own.groupby("model")[f"{metric}_mean"].mean().reindex(models)
        for levels, own in summary.groupby(factors, sort=False)
    }
    means = pd.DataFrame(lines).T.map(lambda share: bare(metric, share).replace("100.0", "100"))
    return means.rename_axis(index=", ".join(factors))


def _side_by_side(means: pd.DataFrame, width: int) -> Iterator[list[str]]:
    """As many models at a time as fit with no name broken."""
    labels = _width([means.index.name, *means.index])
    models: list[str] = []
    for model in means:
        if models and labels + sum(GAP + _width([own, *means[own]]) for own in (*models, model)) > width:
            yield models
            models = []
        models.append(model)
    yield models


def _width(texts: list[str]) -> int:
    return max(cell_len(printable(text)) for text in texts)


def _table(means: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, GAP - 1))
    table.add_column(means.index.name, overflow="fold")
    for model in means:
        table.add_column(printable(model), justify="right", overflow="fold")
    for label, *values in means.itertuples():
        table.add_row(printable(label), *values)
    return table


def _quality_lines(results: Results) -> Iterator[str]:
    counts = results.rows.filter(like="features_").dropna()
    words = {"low_call_rate": "under the call rate", "constant": "constant", "collinear": "collinear", "kept": "kept"}
    spans = {word: (counts[f"features_{name}"].min(), counts[f"features_{name}"].max()) for name, word in words.items()}
    if len(counts):
        parts = [f"{span(low, high)} {word}" for word, (low, high) in spans.items() if high]
        yield f"Features in each split: {', '.join(parts)}."


def _status_lines(rows: pd.DataFrame) -> Iterator[str]:
    failed = rows[rows["status"] == "failed"]
    for (model, message), count in failed.groupby(["model", "message"], sort=False).size().head(10).items():
        yield f"Failed: {counted(count, 'cell')} of {model}: {message}"
    if len(failed):
        yield f"{counted(len(failed), 'cell')} failed. The same command tries them again."
