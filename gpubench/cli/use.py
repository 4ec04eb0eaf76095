"""`gpubench predict` and `gpubench audit`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gpubench.cli.data_options import DATA_OPTIONS, READING_OPTIONS
from gpubench.cli.options import with_options
from gpubench.cli.run import Data, Out
from gpubench.cli.study_options import ClusterOptions, DeviceOptions, EngineOptions, ModelOptions

SHOWN = 10
level_option = partial(typer.Option, metavar="NAME", rich_help_panel="Which model")


class LevelOptions:
    model: Annotated[str | None, level_option(help="By default, the highest balanced accuracy at noise 0.")]
    dataset: Annotated[str | None, level_option(help="Needed if the run has several.")]
    negatives: Annotated[str | None, level_option(help="Needed if the run has several.")]
    feature_set: Annotated[str | None, level_option(help="Needed if the run has several.")]
    remedy: Annotated[str | None, level_option(help="One of the run's remedies (none).")]


class FoldOptions:
    folds: Annotated[int | None, typer.Option(metavar="K", help="Of the cross-validation (5).")]
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Rounds of it (3).")]
    negatives: Annotated[str | None, typer.Option(metavar="FILE", help="Where DATA holds the positives alone.")]


@with_options(LevelOptions, DeviceOptions, *READING_OPTIONS)
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New genotypes, a table or hairpins.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The scores to write.")],
    **options: Any,
) -> None:
    """Refit a run's best model on all its data, and score new samples."""
    from gpubench.destination import atomically, check_destination
    from gpubench.results import Results
    from gpubench.runner.folder import RunFolder
    from gpubench.spreadsheet import write_csv
    from gpubench.study.schema import files_named_in
    from gpubench.terminal import printable
    from gpubench.use import predict

    results = Results(folder)
    own = [*files_named_in(results.info["study"]), *RunFolder(folder).own_files()]
    check_destination(out, [data, *own, *(value for value in options.values() if isinstance(value, Path))])
    scores = predict.predict(results, data, **options)
    with atomically(out) as draft:
        write_csv(scores, draft)
    print(printable(f"Wrote {out}: {scores['predicted'].sum():,} of {len(scores):,} samples are predicted positive."))


@with_options(FoldOptions, ModelOptions, DeviceOptions, EngineOptions, ClusterOptions, *DATA_OPTIONS)
def audit(data: Data, out: Out = None, **options: Any) -> None:
    """Rank your samples by how likely their label is to be wrong."""
    from gpubench.terminal import printable
    from gpubench.use import audit

    found = audit.audit(data, out=out, **options)
    suspects = found.samples[found.samples["suspect"]]
    lines = [
        f"{name!r}: about {wrong:,.1f} of {labelled:,} labels are wrong; {rate:.1%} of the class is mislabelled."
        for name, labelled, wrong, rate in found.noise.itertuples(index=False)
    ]
    lines.append(f"Labels more likely wrong than right: {len(suspects):,}.")
    lines += [
        f"  {row.sample}  labelled {row.label!r}  {row.probability_wrong:.1%}"
        for row in suspects.head(SHOWN).itertuples()
    ]
    lines += [f"Failed: {message}" for message in found.results.failed["message"].unique()]
    print(printable("\n".join([*lines, f"Every sample is ranked in {found.results.folder / 'audit.csv'}"])))
    if len(found.results.failed):
        raise typer.Exit(1)
