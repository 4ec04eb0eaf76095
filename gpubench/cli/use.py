"""`gpubench predict` and `gpubench audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpubench.api.keywords import DeviceKeywords, FoldKeywords, LevelKeywords, ModelKeywords
from gpubench.cli.options import DATA, MACHINES, READING, with_options
from gpubench.cli.run import Data, Out

if TYPE_CHECKING:
    from gpubench.api.audit import Audit

SHOWN = 10


@with_options(LevelKeywords, DeviceKeywords, *READING)
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New genotypes, a table or hairpins.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The scores to write.")],
    **options: Any,
) -> None:
    """Refit a run's best model on all its data, and score new samples."""
    from gpubench._utils.files import atomically, check_destination
    from gpubench._utils.spreadsheet import write_csv
    from gpubench._utils.terminal import printable
    from gpubench.api import predict
    from gpubench.api.results import Results
    from gpubench.store.folder import RunFolder
    from gpubench.study.schema import files_named_in

    results = Results(folder)
    own = [*files_named_in(results.info["study"]), *RunFolder(folder).own_files()]
    check_destination(out, [data, *own, *(value for value in options.values() if isinstance(value, Path))])
    scores = predict.predict(results, data, **options)
    with atomically(out) as draft:
        write_csv(scores, draft)
    print(printable(f"Wrote {out}: {scores['predicted'].sum():,} of {len(scores):,} samples are predicted positive."))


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
    lines.append(f"Labels more likely wrong than right: {len(suspects):,}.")
    lines += ["Check them before you relabel: a sample that the features cannot explain looks the same."] * bool(
        len(suspects)
    )
    shown = suspects.head(SHOWN).itertuples()
    return lines + [f"  {row.sample}  labelled {row.label!r}  {row.probability_wrong:.1%}" for row in shown]
