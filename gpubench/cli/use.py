"""`gpubench fit`, `predict` and `audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpubench._utils.errors import InputError
from gpubench.api.keywords import DeviceKeywords, FoldKeywords, LevelKeywords, ModelKeywords, TruthKeywords
from gpubench.cli.options import DATA, MACHINES, READING, LabelsFile, with_options
from gpubench.cli.run import Data, Out

if TYPE_CHECKING:
    import pandas as pd

    from gpubench.api.audit import Audit

SHOWN = 10


@with_options(LevelKeywords, DeviceKeywords)
def fit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: Annotated[Path, typer.Argument(metavar="MODEL_FILE", help="The file to write, such as herd.model.")],
    **options: Any,
) -> None:
    """Fit a run's best model on all its data, and save it."""
    from gpubench._utils.files import check_destination
    from gpubench._utils.terminal import printable
    from gpubench.api.predict import describe
    from gpubench.api.results import Results
    from gpubench.store.model_files import is_model_file

    check_destination(out, _files_of(folder), suffix=None)
    if out.exists() and not is_model_file(out):
        raise InputError(f"{out} exists and is no model file, so it is not overwritten. Name another file.")
    (model := Results(folder).fit(**options)).save(out)
    held = model.contents.scorer.samples_held
    privacy = (
        f"It holds the values of {held:,} training samples: share it as you would the data."
        if held
        else "It holds no training sample."
    )
    lines = (
        describe(model.contents),
        *model.contents.cautions,
        f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). {privacy}",
    )
    print(printable("\n".join(lines)))


@with_options(LevelKeywords, DeviceKeywords, TruthKeywords, LabelsFile, *READING)
def predict(
    run: Annotated[Path, typer.Argument(metavar="DIR|MODEL_FILE", help="A run folder, or a file from `fit`.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New genotypes, a table or hairpins.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The scores to write.")],
    **options: Any,
) -> None:
    """Score new samples with a run's best model, or with a saved one."""
    import pandas as pd

    from gpubench._utils.files import atomically, check_destination
    from gpubench._utils.spreadsheet import write_csv
    from gpubench._utils.terminal import printable
    from gpubench.api import predict

    inputs = [
        run,
        data,
        *(_files_of(run) if not run.is_file() else ()),
        *(own for own in options.values() if isinstance(own, Path)),
    ]
    for_metrics = out.with_name(f"{out.stem}-metrics.csv")
    for path in (out, for_metrics) if "label" in options else (out,):
        check_destination(path, inputs)
    calls = predict.predict(run, data, **options)
    tables = {out: calls} | ({for_metrics: pd.DataFrame([calls.attrs["metrics"]])} if "label" in options else {})
    for path, table in tables.items():
        with atomically(path) as draft:
            write_csv(table, draft)
    print(printable(f"Wrote {out}: {_tally(calls)}."))
    if "label" in options:
        known = (
            f"{name} {value:.4g}" if value % 1 else f"{name} {value:.0f}"
            for name, value in calls.attrs["metrics"].items()
            if pd.notna(value)
        )
        print(printable(f"Wrote {for_metrics}: {', '.join(known)}."))


def _tally(calls: "pd.DataFrame") -> str:
    predicted = calls["predicted"]
    if "class" not in calls:
        return (
            f"{predicted.count():,} of {len(calls):,} samples have a value, from {predicted.min():.4g} to "
            f"{predicted.max():.4g}"
        )
    if predicted.dtype == "Int8":
        return f"{predicted.sum():,} of {len(calls):,} samples are predicted positive"
    return f"{predicted.count():,} of {len(calls):,} samples are assigned, to {predicted.nunique():,} of the classes"


def _files_of(folder: Path) -> list[Path]:
    """A run's own files, and those that its study reads."""
    from gpubench.stats.run_tables import RunTables
    from gpubench.store.folder import RunFolder
    from gpubench.study.schema import files_named_in

    return [*files_named_in(RunTables(folder).info["study"]), *RunFolder(folder).own_files()]


@with_options(FoldKeywords, ModelKeywords, DeviceKeywords, *MACHINES, *DATA)
def audit(data: Data, out: Out = None, **options: Any) -> None:
    """Rank your samples by how likely their label is to be wrong."""
    from gpubench._utils.terminal import printable
    from gpubench.api import audit

    found = audit.audit(data, out=out, **options)
    lines = ["It cannot tell, so it names no suspect and gives no rate."] if found.cannot_tell else _verdicts(found)
    lines += [f"Failed: {message}" for message in found.results.failed["message"].unique()]
    print(printable("\n".join([*lines, f"Every sample is listed in {found.results.folder / 'audit.csv'}"])))
    if len(found.results.failed):
        raise typer.Exit(1)


def _verdicts(found: "Audit") -> list[str]:
    suspects = found.samples[found.samples["suspect"]]
    lines = [
        f"{name!r}: about {wrong:,.1f} of {labelled:,} labels are wrong; {rate:.1%} of the class is mislabelled "
        f"(95% interval {low:.1%} to {high:.1%})."
        for name, labelled, wrong, rate, low, high in found.noise.itertuples(index=False)
    ]
    if found.results.task != "binary":
        total, (*_, rate, low, high) = found.noise[["labelled", "expected_wrong"]].sum(), found.noise.iloc[0]
        wrong = "labels are wrong" if found.results.task == "multiclass" else "values belong to another sample"
        lines = [
            f"About {total['expected_wrong']:,.1f} of {total['labelled']:,.0f} {wrong}: {rate:.1%} "
            f"(95% interval {low:.1%} to {high:.1%})."
        ]
    lines.append(f"Labels more likely wrong than right: {len(suspects):,}.")
    lines += ["Check them before you relabel: a sample that the features cannot explain looks the same."] * bool(
        len(suspects)
    )
    return lines + [_suspect(row) for row in suspects.head(SHOWN).to_dict("records")]


def _suspect(row: dict[Any, Any]) -> str:
    label = (
        f"has {row['label']:.4g}, expected {row['expected']:.4g}" if "expected" in row else f"labelled {row['label']!r}"
    )
    likely = f", looks like {row['likely_class']!r}" if "likely_class" in row else ""
    return f"  {row['sample']}  {label}{likely}  {row['probability_wrong']:.1%}"
