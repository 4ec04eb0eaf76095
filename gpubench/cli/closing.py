"""What is printed when a run ends."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from rich import box
from rich.table import Table

from gpubench.io.wording import counted
from gpubench.protocol.intervals import FACTORS
from gpubench.results import Results
from gpubench.terminal import plain_console, printable

MOST_LINES = 40  # beyond this, a line for each level of each factor
MOST_MODELS = 5  # side by side in 80 columns


def print_closing(results: Results, folder: Path) -> None:
    console, rows = plain_console(), results.rows
    models = list(rows["model"].unique())
    for first in range(0, len(models), MOST_MODELS if len(models) > 6 else 6):
        console.print(rates_table(rows, models[first : first + (MOST_MODELS if len(models) > 6 else 6)]))
    for line in (*_quality_lines(results), *_status_lines(rows), f"Results are in {folder}"):
        console.print(printable(line), soft_wrap=True)


def rates_table(rows: pd.DataFrame, models: list[str]) -> Table:
    factors = [name for name in FACTORS[:-1] if rows[name].nunique() > 1] or ["noise"]
    whole = len(rows.drop_duplicates(factors)) <= MOST_LINES and len(factors) < 3
    data = rows["dataset"].iloc[0] if rows["dataset"].nunique() == 1 else "each level"
    title = printable(f"Mean TPR / TNR (%) on clean test labels: {data}")
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(", ".join(factors) if whole else "level", overflow="fold")
    for model in models:
        table.add_column(printable(model), justify="right", overflow="fold")
    for keys in [factors] if whole else [[name] for name in factors]:
        for levels, own in rows.groupby(keys, sort=False):
            means = own.groupby("model")[["tpr", "tnr"]].mean().reindex(models)
            label = ", ".join(
                f"{100 * level:g}%" if key == "noise" else level for key, level in zip(keys, levels, strict=True)
            )
            table.add_row(printable(label), *(f"{_percent(tpr)}/{_percent(tnr):>4}" for tpr, tnr in means.to_numpy()))
        table.add_section()
    return table


def _percent(share: float) -> str:
    return "-" if pd.isna(share) else f"{100 * share:.1f}".replace("100.0", "100")


def _quality_lines(results: Results) -> Iterator[str]:
    counts = results.rows.filter(like="features_").dropna()
    words = {"low_call_rate": "under the call rate", "constant": "constant", "collinear": "collinear", "kept": "kept"}
    spans = {word: (counts[f"features_{name}"].min(), counts[f"features_{name}"].max()) for name, word in words.items()}
    if len(counts):
        parts = [
            f"{low:,}{f' to {high:,}' * (high != low).item()} {word}" for word, (low, high) in spans.items() if high
        ]
        yield f"Features in each split: {', '.join(parts)}."


def _status_lines(rows: pd.DataFrame) -> Iterator[str]:
    failed = rows[rows["status"] == "failed"]
    for (model, message), count in failed.groupby(["model", "message"], sort=False).size().head(10).items():
        yield f"Failed: {counted(count, 'cell')} of {model}: {message}"
    if len(failed):
        yield f"{counted(len(failed), 'cell')} failed. The same command tries them again."
